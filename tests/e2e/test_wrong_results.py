"""Wrong results: an interpreter against itself, and against others."""

import shutil

import pytest

from campaigns import fuzz_until, listed, stop
from conftest import BUILD_PATIENCE, ROOT, Specular, wait_until
from history import BUILD, History, slow
from nodes import Node, start_tls_master

# Upstream has fixed this since.
CROWDED = """\
local names = {}
for i = 1, 300 do names[i] = ("'c%d'"):format(i) end
local got = load("local _ = {" .. table.concat(names, ",") .. "} return 8 | (4 or 1)")()
"""
# C for the engine of history.py, which runs it as it starts.
WRONG_UPPER = 'luaL_dostring(lua, "string.upper = string.lower string.reverse = nil");'
LAX_UPPER = ('luaL_dostring(lua, "local upper = string.upper function string.upper(word) "'
             '"return select(2, pcall(upper, word)) end");')
UPPER = 'local word = "Ab"\nlocal loud = word:upper()\nlocal size = #loud\n'
NOISE = {
    "lua": ("lua", "t = {}\na = tostring(t)\n", "a = math.random(1000000)\n", "a = os.clock()\n"),
    "mruby": ("rb", "a = Object.new.inspect\n", "a = rand(1000000)\n", "a = Time.now.usec + 1\n"),
}


def repro(specular, target, *scripts, extension="lua", against=()):
    names = [f"{number}.{extension}" for number in range(len(scripts))]
    for name, script in zip(names, scripts):
        (specular.folder / name).write_text(script)
    flags = [word for other in against for word in ("--against", other)]
    return specular.json("repro", target, *names, *flags, timeout=BUILD_PATIENCE)["crashes"]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """`right` and `also` are the first commit, and `mine` has gone wrong since."""
    history = History(Specular(tmp_path_factory.mktemp("wrong")))
    history.add_target()
    for name in ("right", "also"):
        source = shutil.copytree(history.folder, history.folder.with_name(name),
                                 ignore=shutil.ignore_patterns(".git"))
        history.specular("target", "add", name, "--source", source, "--build", BUILD, "--binary",
                         "engine", "--language", "lua")
    history.cause = history.change("Speed up upper", trouble=WRONG_UPPER)
    history.change("Tidy up", trouble=WRONG_UPPER + ";")
    history.add_target()
    return history


@pytest.fixture
def engines(specular, history):
    specular.environment = history.specular.environment


def test_a_constant_is_compared_with_a_variable(specular):
    [crash] = repro(specular, "lua", CROWDED)
    assert (crash["class"], crash["kind"], crash["oracle"]) == (
        "wrong-result", "wrong-value", "self")
    assert crash["report"].startswith("Expected: 12\nGot:      4\n")
    assert crash["script"] == CROWDED + "print(got)\n"
    assert crash["steps"]["test"] == CROWDED + "assert(got == 12)\n"
    assert [again["id"] for again in repro(specular, "lua", crash["script"])] == [crash["id"]]


def test_a_small_function_is_compared_with_a_large_one(specular):
    [crash] = repro(specular, "lua", "a = 8 | (4 or 1)\nb = a + 1\n")
    assert crash["script"] == "a = 8 | (4 or 1)\nprint(a)\n"
    assert "with many constants" in crash["report"] and '"k300"' in crash["steps"]["file"]


@pytest.mark.parametrize("target, switch", [
    ("lua", "statement = string.upper = string.lower"),
    ("/usr/bin/lua5.4", "argument = -estring.upper=string.lower")])
def test_a_run_is_compared_with_one_that_turns_the_optimizer_off(specular, target, switch):
    language = shutil.copytree(ROOT / "worker/languages/lua", specular.folder / "mine/lua")
    with (language / "language.ini").open("a") as settings:
        settings.write(f"\n[unoptimized]\n{switch}\n")
    specular.environment["SPECULAR_PATH"] = str(language.parent)
    [crash] = repro(specular, target, UPPER, 'local back = ("ab"):reverse()\n')
    assert (crash["frames"], crash["files"]) == (["string:upper()"], ["0.lua"])
    assert 'Expected: "ab"\nGot:      "AB"' in crash["report"]
    assert "without the optimizer" in crash["report"]


def test_an_internal_error_of_the_compiler_is_a_finding(specular):
    [crash] = repro(specular, "quickjs", "function* f() { for (var a of yield) a; }\n",
                    extension="js")
    assert (crash["class"], crash["kind"]) == ("wrong-result", "internal-error")


def test_an_array_prints_alike_however_it_is_held(specular):
    assert repro(specular, "mujs", "var a = [0];\n", extension="js", against=["quickjs"]) == []


@pytest.mark.parametrize("target", NOISE)
def test_addresses_chance_and_time_are_no_results(specular, target):
    extension, *scripts = NOISE[target]
    assert repro(specular, target, *scripts, extension=extension, against=[target]) == []


def test_a_script_may_use_any_name_and_redefine_any_method(specular):
    assert repro(specular, "lua", "held = 3\nlocal a = 1 + 2\n", 'type = 0\nlocal a = "b"\n',
                 "function same(a, b) return a == b end\nlocal a = 1 + 2\n") == []
    assert repro(specular, "mruby", "class Array; def +(other) 1 end end\na = [1, 2]\n",
                 extension="rb") == []


def test_operators_that_are_miscompiled_alike_are_one_bug(specular):
    [bug] = repro(specular, "lua", "a = 8 | (4 or 1)\n", "a = 8 ~ (4 or 1)\n")
    assert bug["files"] == ["0.lua", "1.lua"]


def test_another_interpreter_says_what_is_expected(specular, engines):
    lacking = 'local back = ("ab"):reverse()\n'
    [crash] = repro(specular, "mine", UPPER, lacking, against=["right", "also"])
    assert (crash["frames"], crash["files"]) == (["string:upper()"], ["0.lua"])
    assert crash["script"] == 'local word = "Ab"\nlocal loud = word:upper()\nprint(loud)\n'
    assert 'Expected: "AB"\nGot:      "ab"' in crash["report"]
    assert "Expected by: right 7.1 and also 7.1" in crash["report"]


def test_with_three_only_the_odd_one_out_is_blamed(specular, engines):
    assert len(repro(specular, "right", UPPER, against=["mine"])) == 1
    assert repro(specular, "right", UPPER, against=["mine", "also"]) == []


def test_a_reference_that_cannot_serve_is_refused(specular, mruby):
    (specular.folder / "a.rb").write_text("1\n")
    for command in (["repro", mruby, "a.rb"], ["master", mruby, "--http", "127.0.0.1:0"]):
        assert "did you mean 'lua'" in specular(*command, "--against", "lau", status=2).stderr
        refusal = specular(*command, "--against", "lua", status=1, timeout=BUILD_PATIENCE)
        assert "its language is lua" in refusal.stderr


def test_bisect_finds_the_commit_that_changed_a_result(specular, history, engines):
    (specular.folder / "a.lua").write_text(UPPER)
    found = specular.json("bisect", "mine", "a.lua", "--against", "right")
    assert (found["direction"], found["commit"]) == ("introduced", history.cause)


def wrong_upper(specular):
    return [crash for crash in listed(specular).values()
            if crash["kind"] == "wrong-value" and "upper" in crash["title"]]


@slow
def test_a_remote_worker_fetches_the_reference(specular, history, engines):
    master = start_tls_master(specular, "mine", "--against", "right", "--focus", "upper")
    worker = Node(specular, "node").work("--seed", 1)
    crash = wait_until(lambda: wrong_upper(specular), "the wrong result", 600)[0]
    stop(worker)
    stop(master)
    kinds = [each["kind"] for each in listed(specular).values() if each["class"] == "wrong-result"]
    assert kinds == sorted(kinds, key=lambda kind: kind != "wrong-value")
    assert "assert(" in specular("crashes", "show", crash["id"], "--as-test").stdout
    assert specular.json("bisect", crash["id"])["commit"] == history.cause
    specular("retarget", "mine")
    assert listed(specular)[crash["id"]]["state"] == "new"
    specular("retarget", "right", "--campaign", "mine")
    assert listed(specular, "--all")[crash["id"]]["state"] == "fixed"


@slow
def test_a_followed_campaign_closes_only_what_a_witness_agrees_with(specular):
    history = History(specular)
    copy = shutil.copytree(history.folder, history.folder.with_name("right"),
                           ignore=shutil.ignore_patterns(".git"))
    specular("target", "add", "right", "--source", copy, "--build", BUILD, "--binary", "engine",
             "--language", "lua")
    came = history.change("Let upper take anything", trouble=LAX_UPPER)
    history.add_target("--ref", "main")

    def lax():
        return [crash for crash in listed(specular).values() if crash["kind"] == "missing-error"]

    def serve(reference, *words):
        return start_tls_master(specular, "mine", "--against", reference, "--without", "seeds",
                                *words)
    master = serve("right", "--focus", "upper", "--follow", "--every", "1s")
    worker = Node(specular, "node").work("--seed", 1)
    bug = wait_until(lax, "the missing error", 600)[0]["id"]
    stop(worker)
    wait_until(lambda: listed(specular)[bug]["introduced"] == came, "the cause", 600)
    stop(master)

    # The mistake is no difference from an interpreter that shares it.
    stop(serve("mine"))
    specular("retarget", "mine")
    assert listed(specular)[bug]["state"] == "new"
    assert "found against right" in listed(specular)[bug]["retest"]

    master = serve("right", "--follow", "--every", "1s")
    went = history.change("Mend upper")
    wait_until(lambda: listed(specular)[bug]["fixed_by"] == went, "the fix", 600)
    stop(master)
    assert (listed(specular)[bug]["state"], listed(specular)[bug]["retest"]) == ("fixed", None)


@slow
def test_a_change_that_brings_a_wrong_result_fails(specular, history, engines):
    verdict = specular.json("ci", "right", "--source", history.folder, "--base", history.first,
                            "--against", "also", "--jobs", 1, "--seed", 1, "--time", "2m",
                            status=3, timeout=600)
    assert all(crash["class"] == "wrong-result" for crash in verdict["crashes"])
    assert any("upper" in crash["title"] for crash in verdict["crashes"])


@slow
def test_a_default_campaign_finds_the_fault_in_large_functions(specular):
    def found():
        return [crash for crash in listed(specular).values() if crash["class"] == "wrong-result"]
    fuzz_until(specular, found, "lua", "--seed", 1)
    assert all("among many constants" in crash["title"] for crash in found())
