"""An extension module as the thing under test: a tiny one with a planted bug, for Debian's Lua."""

import json
import re
import shutil
import subprocess

import pytest

from campaigns import fuzz_until, listed, status
from conftest import PATIENCE, ROOT

LUA = "/usr/bin/lua5.4"
BUILD = "cc -g -shared -fPIC -I/usr/include/lua5.4 ring.c -o ring.so"
NAMES = {"new", "push", "resize", "limit", "most"}


@pytest.fixture
def source(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    return shutil.copytree(ROOT / "tests/fixtures/extension", specular.folder / "source")


def compile_in(source, command=BUILD):
    subprocess.run(["clang", *command.split()[1:]], cwd=source, check=True, timeout=PATIENCE)


def add(specular, module, *words, **options):
    return specular("target", "add", "ring", "--binary", LUA, "--extension", module, *words,
                    **options)


def planted(specular):
    return [crash for crash in listed(specular).values()
            if any("ring_" in frame for frame in crash["frames"])]


def exported(specular, name):
    return json.loads((specular.folder / "maps" / f"{name}.json").read_text())


def test_the_time_goes_to_a_compiled_module_and_finds_its_bug(specular, source):
    compile_in(source)
    add(specular, "source/ring.so")
    fuzz_until(specular, lambda: status(specular)["execs"] > 20_000 and planted(specular), "ring")
    assert planted(specular)[0]["command"] == "LUA_CPATH=./ring.so lua5.4 -lring"
    assert 0 < status(specular)["edges_total"] < 100

    specular("export", "knowledge", "maps")
    claimed = {hint["name"] for hint in exported(specular, "hints") if hint["hint"] == "extension"}
    assert NAMES <= claimed and len(claimed) < 2 * len(NAMES)
    calls = [each for each in exported(specular, "attributes")
             if each["kind"] in ("function", "method", "static_method")]
    own = sum(each["chosen"] for each in calls if each["name"] in NAMES)
    assert own > sum(each["chosen"] for each in calls) / 2


def test_a_module_is_compiled_with_asan_for_an_installed_interpreter(specular, source):
    add(specular, "ring.so", "--source", source, "--build", BUILD)
    verdicts = specular("target", "check", "ring").stdout
    assert re.search(r"ok +coverage +\d+ edges, all in ring.so", verdicts)
    (specular.folder / "crash.lua").write_text(
        "r = ring.Ring.new(2)\nr:push(1)\nr:resize(1)\nr:push(1)\n")
    [crash] = specular.json("repro", "ring", "crash.lua")["crashes"]
    assert (crash["kind"], crash["needs"]) == ("heap-buffer-overflow", [])
    assert re.search(r"#0 ring_push ring\.c:\d+", crash["report"])


def test_a_module_that_cannot_work_is_refused(specular, source):
    def error(module, *words):
        return add(specular, module, *words, status=1).stderr

    assert "cannot read" in error("gone.so")
    assert "is no shared library" in error("source/ring.c")
    assert "made no gone.so; its shared libraries are: ring.so" in error(
        "gone.so", "--source", source, "--build", BUILD)
    compile_in(source, f"{BUILD} -Dluaopen_ring=other")
    assert "exports no function luaopen_" in error("source/ring.so")
    compile_in(source, f"{BUILD} -DluaL_setmetatable=gone")
    assert "undefined symbol: gone" in error("source/ring.so")
