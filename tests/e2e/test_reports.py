"""What a maintainer gets: a script that a person would write, in a report that can be followed."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from campaigns import fuzz_until, listed
from conftest import BUILD_PATIENCE, ROOT, Specular

FIXTURES = ROOT / "tests" / "fixtures"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "specular"

CLUTTERED = {
    "stream.py": ('''import os as os1
vfsposix2 = os1.VfsPosix
v3 = "B57600"
print(v3, file=type(vfsposix2())())
''', '''import os
print(file=os.VfsPosix())
'''),
    "sort.py": ('''list1 = [0, 1, 2, 3, 4, 5, 6, 7]
def function2(v3=None, v4=None, *rest, **keywords):
    list1.clear()
list1[1] = (type("Hook", (), {"__hash__": lambda self: 0, "__lt__": function2})())
list1.sort()
''', '''list1 = list(range(6))
class A:
    def __lt__(self, other):
        list1.clear()
list1[1] = A()
list1.sort()
'''),
}


def repro(specular, target, *words):
    return specular.json("repro", target, *words, timeout=BUILD_PATIENCE)["crashes"]


def test_minimizing_leaves_what_a_person_would_write_and_the_same_crash(specular):
    for name, (before, _) in CLUTTERED.items():
        (specular.folder / name).write_text(before)
    found = {crash["files"][0]: crash for crash in repro(specular, "micropython", *CLUTTERED)}
    minimized = repro(specular, "micropython", *CLUTTERED, "--minimize")
    assert {crash["files"][0]: (crash["id"], crash["script"], crash["needs"])
            for crash in minimized} == {
        name: (found[name]["id"], after, []) for name, (_, after) in CLUTTERED.items()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Has the target `mine`, whose build command takes no flags from outside."""
    home = Specular(tmp_path_factory.mktemp("reports"))
    home.environment["XDG_CACHE_HOME"] = str(home.folder / "cache")
    home.source = shutil.copytree(FIXTURES / "needs", home.folder / "my source")
    shutil.copy(FIXTURES / "engine" / "main.c", home.source)
    home("target", "add", "mine", "--source", home.source, "--binary", "my bin/engine", "--build",
         "mkdir 'my bin' && cd 'my bin' && gcc -DNDEBUG -o engine ../*.c -l:liblua5.4.a -lm",
         "--language", "lua")
    [home.settings] = (home.folder / "cache").rglob("mine/target.ini")
    home.settings.write_text(home.settings.read_text() + """
[sanitized]
environment = STRICT=1
[crashes]
needs = strictness
needs_off = STRICT=0
needs_setup = |sed -i 's/^#define IS_STRICT.*/#define IS_STRICT 1/' native.c
refused = script:native.none|native.writes class:memory-* !frame:main_loop  # it *asks* for it
""")
    return home


@pytest.fixture
def engine(specular, home):
    specular.environment = home.environment
    return "mine"


def save(specular, *calls):
    for call in calls:
        (specular.folder / f"{call}.lua").write_text(f"native.{call}()\n")
    return [f"{call}.lua" for call in calls]


def follow(specular, page, folder, path=os.environ["PATH"]):
    """Builds as the report says, and runs its script on that build, in the sandbox."""
    script, build, run = re.findall(r"^```(\w+)\n(.*?)^```$", page, re.M | re.S)[:3]
    program = next(word for word in run[1].split() if "=" not in word)
    built = subprocess.run(["bash", "-ec", f"{build[1]}command -v {program}"], cwd=folder,
                           env={"PATH": path, "HOME": folder}, check=True, text=True,
                           stdout=subprocess.PIPE, timeout=BUILD_PATIENCE).stdout.splitlines()[-1]
    assert built.startswith(str(folder))
    (folder / f"crash.{script[0]}").write_text(script[1])
    [crash] = repro(specular, built, folder / f"crash.{script[0]}")
    return crash


def test_needs_are_those_of_the_crash_and_no_more(specular, engine):
    crashes = repro(specular, engine, *save(specular, "insists", "insists_strictly", "strays"))
    assertions = ["assertions (no -DNDEBUG)", "-DLUAI_ASSERT"]
    assert {crash["files"][0]: crash["needs"] for crash in crashes} == {
        "insists.lua": assertions, "insists_strictly.lua": [*assertions, "strictness"],
        "strays.lua": ["strictness"]}


def test_a_stock_crash_in_another_call_gives_both_stacks(specular, engine):
    (specular.folder / "a.lua").write_text("native.insists()\nnative.reads()\n")
    [crash] = repro(specular, engine, "a.lua")
    first, stock = crash["report"].split("A build with ASan alone")
    assert (crash["needs"], "insists" in first, " reads " in stock) == ([], True, True)
    [crash] = repro(specular, engine, "a.lua", "--minimize")
    assert crash["script"] == "native.insists()\n" and crash["needs"]


@pytest.mark.parametrize("call", ["insists_strictly", "reads"])
def test_the_report_of_an_added_target_can_be_followed(specular, home, engine, call):
    page = specular("repro", engine, *save(specular, call)).stdout
    assert "**Expected:** The script ends or raises" in page and str(home.folder) not in page
    crash = follow(specular, page, shutil.copytree(home.source, specular.folder / "reader"))
    assert call in crash["stack"] and crash["needs"] == []


def test_the_build_for_a_failed_allocation_names_no_frame_of_the_loop(specular, engine):
    [crash] = repro(specular, engine, *save(specular, "trusts"))
    assert re.findall(r'memmem.*"(\w+)"', crash["build_commands"]) == ["trusts"]


def test_a_refused_kind_says_so_and_comes_last(specular, engine):
    files = save(specular, "writes", "reads")
    crashes = repro(specular, engine, *files)
    assert [(crash["class"], crash["refused"]) for crash in crashes] == [
        ("memory-read", None), ("memory-write", "it *asks* for it")]
    assert r"the project refuses: it \*asks\* for it." in specular("repro", engine, files[0]).stdout

    def has_both():
        return {"reads", "writes"} <= {crash["frames"][0] for crash in listed(specular).values()}
    fuzz_until(specular, has_both, engine, "--focus", "native.c", "--without", "oracles",
               "--seed", 1)
    refused = [bool(crash["refused"]) for crash in specular.json("crashes")["crashes"]]
    assert refused == sorted(refused) and set(refused) == {False, True}
    assert specular("crashes").stdout.endswith("(of a refused kind)\n")


@pytest.mark.parametrize("line, complaint", [
    ("script:a", "say what is refused"), ("scrip:a  # why", "'scrip:a' is not 'script:'"),
    ("class:leaks  # why", "there is no class 'leaks'")])
def test_a_mistake_in_a_refused_kind_is_explained(specular, line, complaint):
    folder = specular.folder / "path" / "mine"
    folder.mkdir(parents=True)
    (folder / "target.ini").write_text(f"[target]\ninherits = lua\n[crashes]\nrefused = {line}\n")
    specular.environment["SPECULAR_PATH"] = str(folder.parent)
    assert f"target.ini:4: {complaint}" in specular("target", "build", "mine", status=1).stderr


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="compiles each once more")
@pytest.mark.parametrize("target, script", [
    ("mruby", "ary_rotate_bang.rb"), ("micropython", "17941_lt_clears_list.py"),
    ("mujs", None), ("quickjs", None)])
def test_the_report_of_a_shipped_target_can_be_followed(specular, target, script):
    known = FIXTURES / "known-crashes" / target
    path = known / script if script else min(known.iterdir())
    page = specular("repro", target, path, timeout=BUILD_PATIENCE).stdout
    settings = "".join(file.read_text() for file in
                       sorted((ROOT / "deploy" / "targets").glob(f"{target}*/target.ini")))
    tarball = CACHE / "downloads" / re.findall(r"sha256 = (\w+)", settings)[-1]
    folder = specular.folder / "reader"
    folder.mkdir()
    if "curl" in page:
        (specular.folder / "curl").write_text(f"#!/bin/sh\ncp '{tarball}'/* \"$2\"\n")
        (specular.folder / "curl").chmod(0o755)
    else:
        subprocess.run(["tar", "-xf", *tarball.iterdir(), "--strip-components=1"], cwd=folder,
                       check=True)
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    crash = follow(specular, page, folder, f"{specular.folder}:{os.environ['PATH']}")
    assert crash["needs"] == [] and f" {crash['frames'][0]} " in page
