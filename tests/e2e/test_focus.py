"""--focus, and the recent changes of a git source."""

import json
import shutil

import pytest

from browsers import Browser
from campaigns import await_output, fuzz_until, get, start_master, status, stop
from conftest import ROOT, Specular, wait_until
from nodes import Node, start_tls_master
from repositories import Repository

PROGRAMS = 20000
SOURCE = """#include <lua5.4/lauxlib.h>
#include "sizes.h"

static int clamp(lua_State *lua)
{
    lua_Integer number = luaL_checkinteger(lua, 1);
    lua_pushinteger(lua, number > LARGEST ? luaL_len(lua, 2) : number);
    return 1;
}

static int first(lua_State *lua)
{
    lua_settop(lua, 3);
    lua_settop(lua, 1);
    return 1;
}

static int
spare(lua_State *lua)
{
    return lua_gettop(lua);
}

int hidden(lua_State *lua)
{
    return lua_type(lua, 1) + 1;
}

static const luaL_Reg FUNCTIONS[] = {
    {"clamp", clamp},
    {"first", first},
    {0},
};

int luaopen_native(lua_State *lua)
{
    luaL_newlib(lua, FUNCTIONS);
    return 1;
}
"""


def chosen(specular):
    """How often each method has been called, by its name."""
    specular("export", "knowledge", "knowledge")
    counts = {}
    for row in json.loads((specular.folder / "knowledge/attributes.json").read_text()):
        counts[row["name"]] = counts.get(row["name"], 0) + row["chosen"]
    return counts


def share_of(counts, *names):
    return sum(counts.get(name, 0) for name in names) / sum(counts.values())


@pytest.mark.parametrize("pattern, names", [
    ("src/lutf8lib.c", ["char", "codepoint", "codes", "len", "offset"]),
    ("tconcat", ["concat"]),
    ("math.ult", ["ult"]),
])
def test_many_calls_go_to_the_methods_that_reach_the_focus(specular, pattern, names):
    fuzz_until(specular, lambda: status(specular)["execs"] > 2 * PROGRAMS, "lua",
               "--focus", pattern, "--seed", 1)
    # Without a focus, they have under 0.03.
    assert share_of(chosen(specular), *names) > 0.1


def test_the_focus_reaches_a_remote_worker(specular):
    master = start_tls_master(specular, "lua", "--focus", "math.ult")
    worker = Node(specular, "node").work()
    wait_until(lambda: status(specular)["execs"] > 2 * PROGRAMS, "the worker's programs")
    stop(worker)
    stop(master)
    assert share_of(chosen(specular), "ult") > 0.1


def test_patterns_are_read_as_people_write_them(specular, mruby):
    patterns = ["Array#rotate!", "Array#each_slice", "File.open", "Math::sqrt", "Integer#/",
                "Array#[]", "String#*case", "mrb_ary_push()", "mrbgems/mruby-pack/", "*.y",
                "./src/hash.c", "/home/me/mruby/src/gc.c", "src/array.c:100-200"]
    master = start_master(specular, mruby, *(f"--focus={pattern}" for pattern in patterns))
    assert [text for text in patterns if f"at '{text}', which" not in master.output()] == []


@pytest.mark.parametrize("target, pattern, complaint", [
    ("lua", "src/lstrlb.c", "did you mean 'src/lstrlib.c'"),
    ("lua", "lstrlib.c:90000", "has edges only from line"),
    ("lua", "string.fromat", "nearest: the method 'string.format'"),
    ("lua", "str_fromat", "nearest: the function 'str_format'"),
    ("/usr/bin/lua5.4", "lstrlib.c", "without the lines of its source; name a method"),
])
def test_a_pattern_that_names_nothing_is_refused(specular, target, pattern, complaint):
    if "/" in target:
        specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    result = specular("run", target, "--focus", pattern, "--http", "127.0.0.1:0", status=1)
    assert f"--focus '{pattern}' matches nothing" in result.stderr and complaint in result.stderr
    assert not list(specular.folder.glob("specular-out/*"))


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """Serves a campaign on a checkout with a history, and a change that is not committed."""
    home = Specular(tmp_path_factory.mktemp("changed"))
    home.environment["XDG_CACHE_HOME"] = str(home.folder / "cache")
    project = Repository(shutil.copytree(ROOT / "tests/fixtures/engine", home.folder / "my src"))
    sizes = "#define BITS {}\n#define LARGEST \\\n    (1 << BITS)\n"
    text = SOURCE
    with pytest.MonkeyPatch.context() as patch:
        def commit(date, files):
            patch.setenv("GIT_COMMITTER_DATE", f"{date}T12:00:00Z")
            project.commit("A change", files)
        commit("2020-01-01", {"parts/native.c": text, "sizes.h": sizes.format(4)})
        commit("2020-02-01", {"main.c": (project.folder / "main.c").read_text() + "/* Old. */\n"})
        commit("2020-11-01", {"sizes.h": sizes.format(5)})
        text = text.replace("    lua_settop(lua, 3);\n", "")
        commit("2020-12-15", {"parts/native.c": text})
        text = text.replace("    {0},", '    {"spare", spare},\n    {0},')
        commit("2020-12-31", {"parts/native.c": text})
    (project.folder / "parts/native.c").write_text(text.replace("1) + 1;", "1) + 2; /* <b> */"))
    home("target", "add", "mine", "--source", project.folder, "--build", "make -f plain.mk",
         "--binary", "engine")
    try:
        fuzz_until(home, lambda: status(home)["execs"] > PROGRAMS, "mine", "--seed", 1)
        server = home.start("dashboard", "--http", "127.0.0.1:0")
        home.url = await_output(server, r"http://[\d.:]+/")[0]
        yield home
    finally:
        home.stop_all()


def test_recent_changes_lead_to_their_code_and_get_more_calls(changed):
    url = f"{changed.url}api/v1/campaigns/mine/coverage/changes"
    assert get(url)[0] == 401
    token = (changed.folder / "specular-out/http-token").read_text()
    changes = get(url, token)[1]["changes"]
    assert [(row["days"], row["kind"], row["function"], row["function_reached"])
            for row in changes if row["function"] not in (None, "luaopen_native")] == [
        (1, "use", "spare", True), (1, "edit", "hidden", False), (30, "deletion", "first", True),
        (90, "use", "clamp", True)]
    assert get(f"{url}?offset=1&limit=2", token)[1]["changes"] == changes[1:3]
    assert {row["file"] for row in changes} == {"parts/native.c", "sizes.h"}
    assert share_of(chosen(changed), "spare", "first", "clamp") > 0.05


def test_the_dashboard_shows_which_changed_lines_are_reached(changed, tmp_path):
    page = Browser(tmp_path)
    try:
        page.driver.get(changed("dashboard", "--url", changed.url, "--token-file",
                                "specular-out/http-token").stdout.strip())
        page.await_text("header", "Sign out")
        page.go("#/mine/coverage")
        page.click("a", "Changed lines")
        page.await_text(".source", "#define BITS 5")
        page.go("#/mine/changes?unreached=true&q=hidden")
        wait_until(lambda: len(page.texts(".source")) == 1, "the filter")
        assert "+ 2; /* <b> */" in page.texts(".source")[0] and page.find("td .badge.bad")
        assert page.complaints() == []
    finally:
        page.driver.quit()
