"""NAME@VERSION, and targets that inherit from others."""

import shutil

import pytest

from campaigns import start_master, status, stop
from conftest import BUILD_PATIENCE, ROOT
from targets import copy_shipped, folder_of
from tiny import Tiny, output_of

CRASH = ROOT / "tests/fixtures/known-crashes/mruby/6051_addrinfo_unix_path.rb"


@pytest.fixture
def tiny(specular):
    tiny = Tiny(specular)
    tiny.drop_driver()
    return tiny


def add_heir(tiny, name, text):
    folder = tiny.folder.with_name(name)
    folder.mkdir()
    (folder / "target.ini").write_text(text)
    return folder


def test_an_old_release_has_its_own_source_and_the_rest_of_the_newest(tiny):
    old = add_heir(tiny, "tiny@0.9", "[target]\ninherits = tiny  # the newest\nversion = 0.9\n"
                                     "[source]\npath = old\n")
    main = shutil.copytree(tiny.source, old / "old") / "main.c"
    main.write_text(main.read_text().replace("vowels", "of old"))
    result = tiny.specular("target", "build", "tiny@0.9")
    assert result.stdout.startswith("tiny 0.9: ") and "specular run tiny@0.9" in result.stderr
    assert output_of(folder_of(result) / "interpreter", "a") == "1 of old\n"
    assert tiny.listed("tiny@0.9")[1:4] == ["0.9", "tiny", "yes"]
    assert tiny.build("tiny@1.0") == tiny.build("tiny")
    message = tiny.specular("target", "build", "tiny@2", status=2).stderr
    assert "no pinned version '2'; there are tiny@1.0, tiny@0.9" in message


def test_a_second_name_keeps_its_release_when_the_first_moves_on(tiny):
    before = tiny.build("tiny", "--as", "second")
    add_heir(tiny, "tiny@1.0", "[target]\ninherits = tiny\nversion = 1.0\n")
    tiny.replace("target.ini", "version = 1.0", "version = 2.0")
    assert tiny.listed("second")[1] == "2.0"
    result = tiny.specular("target", "build", "second@1.0")
    assert folder_of(result) == before and "specular run second@1.0" in result.stderr


def test_an_heir_that_changes_only_how_it_runs_compiles_nothing(tiny):
    add_heir(tiny, "loud", "[target]\ninherits = tiny\n[run]\nargument = --loud\n")
    tiny.build()
    assert "argument = --loud" in (tiny.build("loud") / "build.ini").read_text()
    assert len(tiny.entries("compiled")) == 1


@pytest.mark.parametrize("base, message", [
    ("nobody", "one/target.ini:2: there is no other target 'nobody'"),
    ("one", "one/target.ini:2: there is no other target 'one'"),
    ("two", "two/target.ini:2: 'one' inherits from this target in turn"),
])
def test_a_wrong_base_is_blamed_on_its_line(tiny, base, message):
    add_heir(tiny, "one", f"[target]\ninherits = {base}\n")
    add_heir(tiny, "two", "[target]\ninherits = one\n")
    assert message in tiny.specular("target", "build", "one", status=1).stderr


@pytest.mark.parametrize("settings, newer", [
    ("inherits = mruby@3.1.0", "3.3.0"),
    ("inherits = mruby@3.1.0\nversion = 3.1.0-12-gabc1234", None),
    ("inherits = mruby@3.1.0\nversion = 3.0.0", None),  # nothing says that this is an mruby
    ("inherits = mruby@3.1.0\nversion = v3.2.10\nrelease_of = mruby", "3.3.0"),
    ("inherits = mruby@3.1.0\nversion = 3.10.0\nrelease_of = mruby", None),
    ("inherits = mruby@3.1.0\nversion = 0.9.0\nrelease_of = quickjs", None),
])
def test_only_an_earlier_release_of_the_same_interpreter_is_old(specular, mruby, settings, newer):
    (specular.folder / "mine").mkdir()
    (specular.folder / "mine" / "target.ini").write_text(f"[target]\n{settings}\n")
    specular.environment["SPECULAR_PATH"] = str(specular.folder)
    [crash] = specular.json("repro", "mine", CRASH)["crashes"]
    assert crash["newer_version"] == newer


def test_a_report_on_an_old_release_says_so_under_its_title(specular, mruby):
    title, note, *_ = specular("repro", "mruby@3.1.0", CRASH).stdout.split("\n\n")
    assert title.startswith("# ")
    assert note.startswith("> mruby 3.1.0 is not the newest release") and "3.3.0" in note


def test_a_campaign_stays_on_its_release_when_the_name_moves_on(specular):
    copy_shipped("lua", specular.folder / "lua", has_optional_variants=True)
    specular.environment["SPECULAR_PATH"] = str(specular.folder)
    specular("run", "lua", "--jobs", 1, "--time", 1, timeout=BUILD_PATIENCE)
    before = status(specular)
    del specular.environment["SPECULAR_PATH"]
    master = start_master(specular, "lua")
    stop(master)
    assert "5.4.4 is not the newest release, so its bugs may be fixed in 5.5.1" in master.output()
    assert "changed" not in master.output() and status(specular)["build"] == before["build"]


def test_a_campaign_on_the_newest_release_is_told_nothing(specular):
    specular("target", "build", "mujs", timeout=BUILD_PATIENCE)
    master = start_master(specular, "mujs")
    stop(master)
    assert "new campaign" in master.output() and "newest" not in master.output()
