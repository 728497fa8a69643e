"""Moving a campaign to another build: from Lua to a copy with planted bugs, and back."""

import json
import os
import re
import shutil
import signal

import pytest

from campaigns import await_output, fuzz_until, listed, start_master, status, stop
from conftest import BUILD_PATIENCE, Specular, wait_until
from stores import home, sql
from targets import copy_shipped
from webhooks import mock

INTERRUPTIONS = 10
PROGRAMS = 10000
FAULT = "*(volatile int *)8 = 1;"
# A new function, one that is gone, a check that is missing, and two regressions. Only ASan sees
# the second of those.
PLANTS = rf"""
sed -i 's/^static const luaL_Reg base_funcs.*/static int luaB_novel(lua_State *L) {{ {FAULT} }}\
& {{"novel", luaB_novel}},/' src/lbaselib.c
sed -i '/{{"len", utflen}}/d' src/lutf8lib.c
sed -i 's/luaL_argcheck(L, 1 <= i, 1, .*/if (i < 1) {FAULT}/' src/lbaselib.c
sed -i 's/^static int str_reverse.*/& {FAULT}/' src/lstrlib.c
sed -i 's/^static int math_ult.*/& volatile char *volatile p = malloc(1); free((char *)p); *p;/' \
    src/lmathlib.c
"""


def copy_target(folder, base, name):
    return copy_shipped(base, folder / "targets" / name)


def edit(path, change):
    path.write_text(change(path.read_text()))


def by_function(specular):
    return {crash["frames"][0]: crash for crash in listed(specular).values()}


def attributes(specular, *words):
    specular("export", "knowledge", "knowledge", *words)
    rows = json.loads((specular.folder / "knowledge" / "attributes.json").read_text())
    return {(row["owner"], row["kind"], row["name"]): row for row in rows}


def resume(specular, fixture):
    """Copies a fixture's stopped campaign for a test. Like `scp -r`, it follows links."""
    specular.environment.update(fixture.environment)
    shutil.copytree(fixture.folder / "specular-out", specular.folder / "specular-out")


@pytest.fixture(scope="module")
def on_lua(tmp_path_factory):
    specular = Specular(tmp_path_factory.mktemp("lua"))
    recipe = copy_target(specular.folder / "path", "lua", "planted") / "recipe.sh"
    edit(recipe, lambda text: PLANTS + text)
    specular.environment["SPECULAR_PATH"] = str(specular.folder / "path")
    specular("target", "build", "planted", timeout=BUILD_PATIENCE)
    # Fuzzing may first reach a function by another name, and then keeps no plain call of it.
    for name, call in ("reverse", "string.reverse('ab')"), ("ult", "math.ult(1, 2)"):
        (specular.folder / f"{name}.lua").write_text(f"x = {call}\n")
    specular("import", "lua", "reverse.lua", "ult.lua", timeout=BUILD_PATIENCE)
    try:
        fuzz_until(specular, lambda: status(specular)["execs"] > PROGRAMS, "lua")
    finally:
        specular.stop_all()
    return specular


@pytest.fixture(scope="module")
def on_planted(tmp_path_factory, on_lua):
    specular = Specular(tmp_path_factory.mktemp("planted"))
    resume(specular, on_lua)
    specular("retarget", "planted")
    try:
        fuzz_until(specular, lambda: {"luaB_novel", "luaB_select"} <= set(by_function(specular)),
                   "lua")
    finally:
        specular.stop_all()
    return specular


def test_the_new_build_is_reflected_anew(specular, on_lua):
    resume(specular, on_lua)
    before, figures = attributes(specular), status(specular)
    output = specular("retarget", "planted").stdout
    after, now = attributes(specular), status(specular)
    assert {name for _, _, name in after.keys() - before.keys()} == {"novel"}
    assert {(owner, name) for owner, _, name in before.keys() - after.keys()} == {
        ("Module#utf8", "len")}
    assert all(after[key] == before[key] for key in before.keys() & after.keys())
    assert (now["attributes"], now["target"]) == (len(after), "planted")
    assert 0 < now["edges"] < now["edges_total"] != figures["edges_total"]
    assert [now[name] for name in ("name", "corpus", "execs")] == [
        figures[name] for name in ("name", "corpus", "execs")]
    assert [path.name for path in specular.folder.glob("*/builds/*")] == [now["build"]]
    new, gone = len(after.keys() - before.keys()), len(before.keys() - after.keys())
    assert f"of which {new} are new; {gone} gone" in output


def test_a_program_that_always_raised_is_not_said_to_have_stopped_running(specular, on_lua):
    resume(specular, on_lua)
    sql(home(specular) / "lua.db", "UPDATE programs SET raises = 1")
    assert "of which 0 no longer run to their end" in specular("retarget", "planted").stdout


def test_a_new_function_is_fuzzed_and_one_that_is_gone_is_not(on_planted):
    assert by_function(on_planted)["luaB_novel"]["script"].endswith("novel()\n")
    assert ("Module#utf8", "static_method", "len") not in attributes(on_planted)


def test_a_program_that_crashes_the_new_build_is_listed_and_posted(specular, on_lua):
    resume(specular, on_lua)
    earlier = listed(specular).keys()  # This release has bugs of its own, which are no news.
    output = specular("retarget", "planted").stdout
    crashes = by_function(specular)
    for function, kind in [("str_reverse", "SEGV"), ("math_ult", "heap-use-after-free")]:
        crash = crashes[function]
        assert (crash["kind"], crash["reproduced"], crash["target"]) == (kind, 3, "planted")
        assert len(crash["script"].splitlines()) <= 2
        assert re.search(f"^{crash['id']} +new ", output, re.M)

    specular.environment["no_proxy"] = "*"
    with mock() as webhook:
        start_master(specular, "lua", "--notify", f"http://127.0.0.1:{webhook.server_port}/")
        wait_until(lambda: {notice["id"] for notice in webhook.posts} >=
                   {crash["id"] for crash in crashes.values()} - earlier, "the notices")


def test_only_a_script_that_reaches_its_call_is_fixed(specular, on_planted):
    resume(specular, on_planted)
    output = specular("retarget", "lua").stdout
    crashes = by_function(specular)
    assert crashes["luaB_select"]["state"] == "fixed", "the call itself now raises"
    novel = crashes["luaB_novel"]
    assert (novel["state"], novel["target"]) == ("new", "planted")
    assert novel["retest"].startswith("On lua 5.4.4 the script raises, and was not seen to reach")
    assert "attempt to call a nil value" in novel["retest"]
    assert re.search(f"^{novel['id']} +unknown ", output, re.M)
    assert f"The script of {novel['id']} raises" in output

    specular("retarget", "planted")
    crashes = by_function(specular)
    assert crashes["luaB_select"]["came_back"] and crashes["luaB_novel"]["retest"] is None
    assert "fixed, but came back" in specular("crashes").stdout


def test_a_crash_comes_back_only_on_another_build(specular, on_planted):
    resume(specular, on_planted)
    novel = by_function(specular)["luaB_novel"]
    specular("crashes", "mark", novel["id"], "fixed")
    fuzz_until(specular, lambda: listed(specular)[novel["id"]]["hits"] > novel["hits"], "lua",
               "--focus", "novel")
    assert "came back" not in specular("retarget", "planted").stdout.split("Campaign")[0]
    assert not listed(specular)[novel["id"]]["came_back"]

    path = shutil.copytree(specular.environment["SPECULAR_PATH"], specular.folder / "path")
    edit(path / "targets" / "planted" / "target.ini",
         lambda text: text + "[deny]\nnames = print  # noisy\n")
    specular.environment["SPECULAR_PATH"] = str(path)
    specular("retarget", "planted")
    assert listed(specular)[novel["id"]]["came_back"]


def test_a_retarget_that_is_killed_changes_nothing(specular, on_planted):
    for _ in range(INTERRUPTIONS):
        shutil.rmtree(specular.folder / "specular-out", ignore_errors=True)
        resume(specular, on_planted)
        process = specular.start("retarget", "lua")
        await_output(process, "running the corpus")
        process.send_signal(signal.SIGKILL)
        if process.wait() != 0 and status(specular)["target"] == "planted":
            assert (status(specular), listed(specular)) == (status(on_planted), listed(on_planted))
            return
    pytest.fail("retarget always ended before it could be interrupted")


def test_a_campaign_is_not_retargeted_to_another_language_or_while_it_runs(specular, on_lua):
    resume(specular, on_lua)
    refusal = specular("retarget", "mujs", status=1, timeout=BUILD_PATIENCE).stderr
    assert "its programs are .lua scripts, and the language of mujs is javascript" in refusal
    assert status(specular) == status(on_lua)
    start_master(specular, "lua")
    assert "it is running" in specular("retarget", "lua", status=1).stderr


def test_a_broken_target_is_named_and_its_mended_build_is_taken(specular):
    definition = copy_target(specular.folder / "path", "lua", "lua") / "target.ini"
    specular.environment["SPECULAR_PATH"] = str(specular.folder / "path")
    sound = definition.read_text()
    definition.write_text(sound + "[stock]\nargument = --no-such-option\n")
    (specular.folder / "a.lua").write_text("print(1)\n")
    run = ("run", "lua", "--jobs", 1, "--http", "127.0.0.1:0")
    for words in (run, ("repro", "lua", "a.lua")):
        complaint = specular(*words, status=1, timeout=BUILD_PATIENCE).stderr
        assert "the target is broken" in complaint and "its stock binary cannot run" in complaint
        assert "unrecognized option '--no-such-option'" in complaint

    definition.write_text(sound)
    assert "takes the target's new build" in fuzz_until(specular, lambda: True, "lua").output()
    build = status(specular)["build"]
    assert [path.name for path in specular.folder.glob("*/builds/*")] == [build]
    assert "changed" not in specular(*run, "--time", 1).stderr

    definition.write_text(sound + "[deny]\nnames = print  # noisy\n")
    master = start_master(specular, "lua")
    assert "the target has changed" in master.output()
    assert "specular retarget lua --campaign lua" in master.output()
    stop(master)
    assert status(specular)["build"] == build


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="compiles a second mruby")
def test_a_newer_mruby_has_more_to_fuzz_and_fixes_the_papers_crashes(specular):
    del specular.environment["SPECULAR_PATH"]
    papers = {"mrb_addrinfo_unix_path", "mrb_ary_rotate_bang"}
    fuzz_until(specular, lambda: papers <= set(by_function(specular)), "mruby@3.1.0")

    specular("retarget", "mruby", timeout=BUILD_PATIENCE)
    assert {by_function(specular)[function]["state"] for function in papers} == {"fixed"}
    assert {"Set", "Dir", "Data"} <= {name for _, _, name in attributes(specular)}

    known = []
    for folder in ("specular-out", "fresh"):
        specular("run", "mruby", "--jobs", 1, "--time", 30, "--http", "127.0.0.1:0",
                 "--dir", folder)
        known.append(attributes(specular, "--dir", folder).keys())
    moved, fresh = known
    assert len(moved & fresh) >= 0.98 * len(fresh)
