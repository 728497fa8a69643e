"""NAME@VERSION, and targets that inherit from others."""

import shutil

import pytest

from targets import folder_of
from tiny import Tiny, output_of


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
