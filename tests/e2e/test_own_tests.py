"""A campaign imports the tests in its target's source by itself."""

import shutil
import time

import pytest

from campaigns import await_output, files_in, start_master, status, stop
from conftest import ROOT
from stores import home, sql

STARTED = "importing the source's tests"
# Ten of the master's looks at its campaigns.
QUIET_SECONDS = 0.5


def set_age(specular, name, seconds):
    sql(home(specular) / f"{name}.db", "INSERT OR REPLACE INTO figures VALUES ('microseconds', ?)",
        seconds * 10**6)


def make_campaign(specular, name, seconds):
    stop(start_master(specular, name))
    set_age(specular, name, seconds)


def assert_imports_nothing(specular, *words):
    master = start_master(specular, *words)
    time.sleep(QUIET_SECONDS)
    stop(master)
    assert "source's tests" not in master.output()


@pytest.fixture
def few_tests(specular, mruby):
    """In this copy of the language, the source has two files of tests."""
    specular.imports_seeds = True
    language = shutil.copytree(ROOT / "worker/languages/ruby", specular.folder / "mine/ruby")
    text = (language / "seeds.ini").read_text()
    (language / "seeds.ini").write_text(
        text.replace("files = test/t/*.rb mrbgems/*/test/*.rb", "files = test/t/{true,false}.rb"))
    specular.environment["SPECULAR_PATH"] = str(language.parent)
    return mruby


def test_they_are_imported_once_after_the_first_minute(specular, few_tests):
    make_campaign(specular, "mruby", 59)
    assert_imports_nothing(specular, "mruby")
    set_age(specular, "mruby", 60)
    assert_imports_nothing(specular, "mruby", "--without", "seeds")
    assert status(specular)["corpus"] == 0

    master = start_master(specular, "mruby")
    await_output(master, r"imported \d+ programs from the source's tests")
    stop(master)
    specular("export", "corpus", "corpus")
    assert any(b"TrueClass" in script for script in files_in(specular.folder / "corpus").values())
    assert_imports_nothing(specular, "mruby")


def test_an_import_that_a_run_leaves_unfinished_is_taken_up_again(specular, mruby):
    specular.imports_seeds = True
    make_campaign(specular, "mruby", 60)
    for _ in range(2):
        process = specular.start("run", "mruby", "--jobs", 1)
        await_output(process, STARTED)
        stop(process)
        assert "goes on without" not in process.output()


def test_a_grammar_that_cannot_be_had_costs_a_warning(specular, few_tests):
    seeds = specular.folder / "mine/ruby/seeds.ini"
    seeds.write_text(seeds.read_text().replace("sha256 = ", "sha256 = not-"))
    make_campaign(specular, "mruby", 60)
    master = start_master(specular, "mruby")
    await_output(master, "fuzzing goes on without the source's tests")
    stop(master)


def test_a_master_leaves_out_nothing_else(specular):
    assert "only 'seeds'" in specular("master", "lua", "--without", "hooks", status=2).stderr
