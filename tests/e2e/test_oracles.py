"""The bugs that do not crash, in an engine that has one for each oracle."""

import re
import shutil
import subprocess

import pytest

from campaigns import fuzz_until, listed, status
from conftest import BUILD_PATIENCE, ROOT, Specular

FIXTURES = ROOT / "tests" / "fixtures"
# Lua is linked in, so that its allocations can be refused too.
BUILD = "cc -o engine main.c native.c {} -l:liblua5.4.a -lm"
PLANTED = {
    ("ubsan", "signed-integer-overflow", "overflows"),
    ("ubsan", "invalid-shift-exponent", "overflows"),
    ("leak", "memory-leak", "loses"),
    ("fill", "uninitialized-heap", "guesses"),
    ("allocation", "SEGV", "trusts"),
    ("collection", "heap-use-after-free", "forgets"),
}


def add(specular, name, source, flags=""):
    specular("target", "add", name, "--source", source, "--build", BUILD.format(flags),
             "--binary", "engine", "--language", "lua")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Specular(tmp_path_factory.mktemp("oracles"))
    home.environment["XDG_CACHE_HOME"] = str(home.folder / "cache")
    home.source = shutil.copytree(FIXTURES / "oracles", home.folder / "source")
    shutil.copy(FIXTURES / "engine" / "main.c", home.source)
    add(home, "mine", home.source)
    return home


@pytest.fixture
def engine(specular, home):
    specular.environment = home.environment
    return "mine"


def seen(crashes):
    return {(crash["oracle"], crash["kind"], crash["frames"][0]) for crash in crashes}


def repro(specular, target, *scripts, extension="lua"):
    names = [f"{number}.{extension}" for number in range(len(scripts))]
    for name, script in zip(names, scripts):
        (specular.folder / name).write_text(script + "\n")
    return specular.json("repro", target, *names, timeout=BUILD_PATIENCE)["crashes"]


def inherit(specular, name, settings):
    folder = specular.folder / "mine" / name
    folder.mkdir(parents=True)
    (folder / "target.ini").write_text(settings)
    specular.environment["SPECULAR_PATH"] = str(folder.parent)
    return folder


def edit_settings(specular, name, more):
    [settings] = (specular.folder / "cache").rglob(f"{name}/target.ini")
    settings.write_text(settings.read_text() + more)


def test_fuzzing_finds_each_planted_bug_and_a_retarget_sees_which_is_fixed(specular, home, engine):
    fuzz_until(specular, lambda: seen(listed(specular).values()) >= PLANTED, engine,
               "--focus", "native.c", "--seed", 1)
    crashes = {crash["id"]: crash for crash in listed(specular).values()
               if crash["oracle"] != "crash" and "native." in crash["script"]}
    assert seen(crashes.values()) == PLANTED
    assert all(crash["script"].count("native") <= 2 for crash in crashes.values())
    oracles = {oracle["name"]: oracle for oracle in status(specular)["oracles"]}
    # `allocation` looks for leaks too, and has the credit if it comes first.
    assert all(oracles[name]["bugs"] > 0 for name, _, _ in PLANTED if name != "leak")
    assert oracles["leak"]["bugs"] + oracles["allocation"]["bugs"] >= 2
    assert sum(oracle["share"] for oracle in oracles.values()) == pytest.approx(1, abs=0.01)

    fixed = shutil.copytree(home.source, specular.folder / "fixed") / "native.c"
    fixed.write_text(fixed.read_text().replace("largest + 1", "largest")
                     .replace("1U << width", "width").replace("last = malloc(SIZE)", "last = 0")
                     .replace("int trusts(", "int relies(").replace(", trusts}", ", relies}"))
    add(specular, "mended", fixed.parent)
    specular("retarget", "mended", "--campaign", engine, timeout=BUILD_PATIENCE)
    after = listed(specular)
    assert {crash["oracle"] for id, crash in crashes.items()
            if after[id]["state"] == "fixed"} == {"ubsan", "leak"}


def test_a_retarget_sees_a_removed_allocation_and_a_renamed_caller(specular, home, engine):
    wanted = {bug for bug in PLANTED if bug[0] in ("allocation", "collection")}
    fuzz_until(specular, lambda: seen(listed(specular).values()) >= wanted, engine,
               "--focus", "native.c", "--seed", 1)
    changed = shutil.copytree(home.source, specular.folder / "changed") / "native.c"
    changed.write_text(changed.read_text().replace("volatile bytes = malloc(SIZE)", "bytes = 0")
                       .replace("*(volatile char *)bytes = 1;", "")
                       .replace("int forgets(", "int drops(").replace(", forgets}", ", drops}"))
    add(specular, "changed", changed.parent)
    specular("retarget", "changed", "--campaign", engine, timeout=BUILD_PATIENCE)
    after = {crash["oracle"]: crash for crash in listed(specular).values()
             if seen([crash]) <= wanted}
    assert (after["allocation"]["state"], after["allocation"]["retest"]) == ("fixed", None)
    assert after["collection"]["state"] == "new"
    assert after["collection"]["retest"].endswith("heap-use-after-free in drops")


def test_memory_that_is_still_in_use_is_no_leak(specular, engine):
    assert repro(specular, engine, "native.caches()", "native.remembers()",
                 "string.kept = string.kept or {} table.insert(string.kept, {})") == []


def test_repro_blames_no_script_for_what_any_script_trips(specular, mruby):
    scripts = "begin; Integer('x'); rescue; end", "[1, 2].map { |x| x * 2 }"
    assert repro(specular, mruby, *scripts, extension="rb") == []


def test_repro_fails_an_allocation_that_has_a_short_stack(specular, mruby):
    script = "begin; 'a' * 1000; rescue NoMemoryError; Addrinfo.allocate.unix_path; end"
    assert seen(repro(specular, mruby, script, extension="rb")) == {
        ("allocation", "SEGV", "mrb_addrinfo_unix_path")}


def test_one_undefined_operation_hides_no_other(specular, engine):
    crashes = repro(specular, engine, "native.overflows()")
    assert seen(crashes) == {bug for bug in PLANTED if bug[0] == "ubsan"}
    assert all(crash["needs"] == ["-fsanitize=undefined"] for crash in crashes)
    assert not any(crash["cause"] for crash in crashes)


def test_a_leak_has_the_stack_of_its_allocation(specular, engine):
    [crash] = repro(specular, engine, "native.loses()")
    assert crash["class"] == "leak" and "40 bytes in 1 allocation" in crash["report"]
    assert re.search(r"#\d loses native.c:\d+", crash["report"])


def test_the_shim_of_a_report_fails_the_allocation(specular, home, engine):
    [crash] = repro(specular, engine, "native.trusts()")
    steps = crash["steps"]
    (specular.folder / steps["file_name"]).write_text(steps["file"])
    (specular.folder / "crash.lua").write_text("native.trusts()\n")
    subprocess.run(["clang", "-g", "-fsanitize=address", "-o", "engine", steps["file_name"],
                    *home.source.glob("*.c"), "-llua5.4"], cwd=specular.folder, check=True)
    said = subprocess.run(["bash", "-c", f"PATH=.:$PATH\n{steps['command']}"], cwd=specular.folder,
                          text=True, capture_output=True, timeout=BUILD_PATIENCE).stdout
    assert "SEGV" in said and "in trusts" in said


def test_a_stress_build_is_fuzzed_and_one_that_fails_is_only_a_note(specular, home):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    add(specular, "mine", home.source)
    edit_settings(specular, "mine", "[stress]\nenabled = yes\nflags = -DSTRESS\n"
                                    "[ubsan]\nflags = -include no-such-header.h\n")
    assert "does without the ubsan variant" in specular("target", "build", "mine").stderr
    [crash] = repro(specular, "mine", "native.forgets()")
    assert (crash["oracle"], crash["needs"][0]) == ("stress", "-DSTRESS")

    # A crash keeps the oracle that found it, so `collection` must not be able to come first.
    add(specular, "strict", home.source, "-DNO_EMERGENCY_COLLECTION")
    edit_settings(specular, "strict", "[stress]\nenabled = yes\nflags = -DSTRESS\n")
    fuzz_until(specular, lambda: seen([crash]) <= seen(listed(specular).values()),
               "strict", "--focus", "forgets", "--seed", 1)


def lua_driver_with(name, body):
    driver = (ROOT / "deploy/targets/lua/driver.c").read_text()
    head, opening = f"static int {name}(lua_State *state)", "luaL_openlibs(lua);"
    return (driver.replace("int main(", f"{head};\nint main(")
            .replace(opening, f'{opening} lua_register(lua, "{name}", {name});')
            + f'#line 1 "planted.c"\n{head} {{\n{body}\n}}\n')


def test_a_script_keeps_the_call_whose_allocation_compiling_makes_too(specular):
    folder = inherit(specular, "lua", "[target]\ninherits = lua\n")
    compiling = "int status = luaL_loadbuffer"
    driver = lua_driver_with("evals", "prepare(); return 0;")
    (folder / "driver.c").write_text(f"""static void prepare(void);
        {driver.replace(compiling, f"prepare(); {compiling}")}
        static void scratch(void) {{
            char *volatile bytes = malloc(40); *(volatile char *)bytes = 1; free(bytes); }}
        static void reserve(void) {{ scratch(); }}
        static void prepare(void) {{ reserve(); }}
        """)
    (specular.folder / "long.lua").write_text("x = 1\nevals()\n")
    [crash] = specular.json("repro", "lua", "long.lua", "--minimize",
                            timeout=BUILD_PATIENCE)["crashes"]
    assert (crash["oracle"], crash["script"]) == ("allocation", "evals()\n")


def test_msan_sees_unwritten_bytes_but_not_those_that_libc_has_written(specular):
    folder = inherit(specular, "lua", "[target]\ninherits = lua\n[msan]\nenabled = yes\n")
    body = "char *text = malloc(8); lua_pushlstring(state, text, 8); free(text); return 1;"
    (folder / "driver.c").write_text(lua_driver_with("guesses", body))
    crashes = repro(specular, "lua", "guesses()", "io.tmpfile():read()")
    [crash] = [each for each in crashes if each["oracle"] == "msan"]
    assert crash["files"] == ["0.lua"] and "guesses planted.c" in crash["report"]
    fuzz_until(specular, lambda: crash["id"] in listed(specular), "lua",
               "--focus", "guesses", "--seed", 1)


@pytest.mark.parametrize("target, file, kind, function", [
    ("mruby@3.1.0", "mruby/6948_integer_min_radix.rb", "undefined-behaviour",
     "mrb_str_len_to_integer"),
    ("quickjs", "quickjs/441_typed_filter_leak.js", "leak", "js_typed_array_create"),
    ("quickjs", "quickjs/471_toreversed_gc_in_getter.js", "uninitialized-read",
     "js_allocate_fast_array"),
])
def test_repro_sees_a_public_bug_that_does_not_crash(specular, target, file, kind, function):
    crashes = specular.json("repro", target, FIXTURES / "known-crashes" / file,
                            timeout=BUILD_PATIENCE)["crashes"]
    assert function in next(crash["report"] for crash in crashes if crash["class"] == kind)
