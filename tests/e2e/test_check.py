"""`target check`, on the shipped targets and on copies of Lua's with one mistake each."""

import os
import re
import shutil

import pytest

from conftest import BUILD_PATIENCE, ROOT
from targets import copy_shipped

PARTS = ["language", "start", "prelude", "syntax", "coverage", "reflection", "error line",
         "type error", "hang", "crash"]
ALL_TARGETS = sorted(path.name for path in (ROOT / "deploy" / "targets").iterdir())
QUICK_TARGETS = ["jsc", "lua@5.4.4", "micropython@1.25.0", "mruby@3.1.0", "mujs", "quickjs", "v8"]
TARGETS = ALL_TARGETS if os.environ.get("SPECULAR_TEST_ALL") else QUICK_TARGETS
LANGUAGE = "languages/lua/language.ini"
PRELUDE = "languages/lua/prelude.lua"
DRIVER = "targets/lua/driver.c"


def check(specular, target="lua", status=0):
    """Returns each part's verdict and text."""
    output = specular("target", "check", target, status=status, timeout=BUILD_PATIENCE).stdout
    rows = re.findall(r"^(\w+) +(.{10})  (.*(?:\n .*)*)", output, re.MULTILINE)
    return {part.strip(): f"{verdict}: {text}" for verdict, part, text in rows}


@pytest.fixture
def mine(specular):
    """A folder on $SPECULAR_PATH with Lua's files. The interpreter is not compiled again."""
    folder = specular.folder / "mine"
    copy_shipped("lua", folder / "targets/lua")
    shutil.copytree(ROOT / "worker/languages/lua", folder / "languages/lua")
    specular.environment["SPECULAR_PATH"] = str(folder)
    return folder


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("target", TARGETS)
def test_a_shipped_target_passes(specular, target):
    del specular.environment["SPECULAR_PATH"]
    assert list(check(specular, target)) == PARTS


def test_all_of_lua_parses_and_nothing_is_missing(specular):
    verdicts = check(specular)
    assert [text for text in verdicts.values() if not text.startswith("ok")] == []
    globals_, types, attributes = map(int, re.findall(r"\d+", verdicts["reflection"]))
    assert globals_ > 30 and types > 10 and attributes > 100


@pytest.mark.parametrize("file, old, new, part, message", [
    (LANGUAGE, "\ngroup =", "\ngruop =", "language",
     r"mine/languages/lua/language.ini:\d+: unknown key 'gruop' in .glue.; did you mean 'group'"),
    (LANGUAGE, "\nunary = - ", "\nunary = -\t", "language", r"ini:\d+: '-.*' is no operator"),
    (PRELUDE, "local global_names", "error('oops') local global_names", "start", "line 1.*oops"),
    ("targets/lua/target.ini", "[deny]", "[stock]\nargument = -z\n[deny]", "start",
     "stock binary .* status 1: .*unrecognized option"),
    (LANGUAGE, "Specular.types", "Specular.tipes", "prelude", "'types' .*tipes"),
    (LANGUAGE, "= SyntaxError:", "= ParseError:", "syntax", "no 'syntax' pattern.*SyntaxError"),
    (PRELUDE, '}, "\\t")', '}, " ")', "reflection", "'globals' gives no attribute line"),
    (DRIVER, "blame(failed_line)", "blame(1)", "error line", "blamed on line 1$"),
    (LANGUAGE, "while true", "while false", "hang", "'endless' .* ran to its end"),
])
def test_the_part_that_is_wrong_is_named(specular, mine, file, old, new, part, message):
    replace(mine / file, old, new)
    verdicts = check(specular, status=1)
    assert next(name for name in verdicts if verdicts[name].startswith("FAILED")) == part
    assert re.search(message, verdicts[part], re.DOTALL)


def test_mistakes_that_do_not_rest_on_each_other_are_all_named(specular, mine):
    path = mine / LANGUAGE
    path.write_text(re.sub(r"(?m)^type = ", "type = never said ", path.read_text()))
    replace(mine / DRIVER, "#include <stdlib.h>", "#include <signal.h>\n#include <stdlib.h>")
    replace(mine / DRIVER, "    return evaluate(source, size, false);",
            "    signal(SIGSEGV, _Exit);\n    return evaluate(source, size, false);")
    verdicts = check(specular, status=1)
    assert re.match("FAILED: no 'type' pattern .*bad argument", verdicts["type error"])
    assert re.match("FAILED: .* should crash.*status 11", verdicts["crash"])
    assert verdicts["hang"].startswith("ok")


def test_what_fuzzing_can_do_without_is_only_noted(specular, mine):
    replace(mine / LANGUAGE, "[forms]", "[forms]\nexpression = {0} +++ {1}")
    replace(mine / LANGUAGE, "endless =", "# endless =")
    replace(mine / DRIVER, "blame(failed_line)", "blame(0)")
    verdicts = check(specular)
    assert [part for part in PARTS if verdicts[part].startswith("note")] == [
        "syntax", "error line", "hang"]
    assert re.search(r"1 dropped:\s+expression = \{0\} \+\+\+ \{1\}$", verdicts["syntax"])


def test_an_outline_stands_in_for_a_description_that_ends_the_interpreter(specular, mine):
    replace(mine / LANGUAGE, "describe = ", "describe = os.exit(1, {0})\noutline = ")
    assert check(specular)["reflection"].startswith("ok")


def test_files_as_people_save_them_read_alike(specular, mine):
    expected = check(specular)
    for path in (mine / LANGUAGE, mine / "targets/lua/target.ini"):
        text = re.sub(r"(?m)^(\[.*\]$|[\w ]+(?= =))", lambda word: "\n  " + word[0].upper(),
                      path.read_text())
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    (mine / PRELUDE).write_text((mine / PRELUDE).read_text(), encoding="utf-8-sig", newline="\r\n")
    verdicts = check(specular)
    for part in ("syntax", "reflection", "type error"):
        assert verdicts[part] == expected[part]


def test_a_campaign_does_not_begin_with_a_mistake_in_its_language(specular, mine):
    replace(mine / LANGUAGE, "\ngroup =", "\ngruop =")
    assert f"{mine / LANGUAGE}:" in specular("run", "lua", "--time", 1, status=1).stderr
    replace(mine / LANGUAGE, "\ngruop =", "\ngroup =")
    specular("run", "lua", "--jobs", 1, "--time", 1)


def test_an_unknown_target_is_wrong_usage(specular):
    assert "did you mean 'lua'" in specular("target", "check", "lau", status=2).stderr
