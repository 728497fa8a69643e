"""Binaries that Specular did not build, fuzzed from their paths."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from campaigns import status, stop
from conftest import BINARY, ROOT, wait_until

NATIVE = ROOT / "tests" / "fixtures" / "loop" / "native.c"
TARGET = """[target]
version = 5.4
language = lua
protocol = loop
binary = ../bin/lua5.4

[run]
environment = LUA_CPATH={root}/lib/lua/?.so
"""


@pytest.fixture(autouse=True)
def own_cache(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")


def install(specular, *flags):
    """Makes the target `engine`: Debian's Lua in a prefix, with a module. Returns the module."""
    for folder in ("bin", "lib/lua", "engine"):
        (specular.folder / folder).mkdir(parents=True)
    shutil.copy("/usr/bin/lua5.4", specular.folder / "bin")
    (specular.folder / "engine" / "target.ini").write_text(TARGET)
    module = specular.folder / "lib" / "lua" / "native.so"
    subprocess.run(["clang", "-g", "-O1", "-fomit-frame-pointer", "-shared", "-fPIC", *flags,
                    "-Wl,--build-id", "-I/usr/include/lua5.4", NATIVE, "-o", module], check=True)
    specular.environment["SPECULAR_PATH"] = str(specular.folder)
    return module


def write_calls(specular, *functions):
    for name in functions:
        (specular.folder / f"{name}.lua").write_text(f"require('native').{name}()\n")
    return [f"{name}.lua" for name in functions]


def crashes_by_function(specular, *functions):
    crashes = specular.json("repro", "engine", *write_calls(specular, *functions))["crashes"]
    return {Path(file).stem: crash for crash in crashes for file in crash["files"]}


def fuzz(specular, target, programs):
    process = specular.start("run", target, "--jobs", 1, "--http", "127.0.0.1:0")
    wait_until(lambda: process.poll() is not None or status(specular).get("corpus", 0) > programs,
               "a corpus")
    stop(process)
    return process


# Python has _json in a file of its own.
@pytest.mark.parametrize("path, name", [("/usr/bin/ruby", "Comparable"), ("/usr/bin/php", "strlen"),
                                        ("/usr/bin/python3", "_json")])
def test_a_packaged_interpreter_is_fuzzed_from_a_snapshot_with_coverage(specular, path, name):
    process = fuzz(specular, path, 50)
    figures = status(specular)
    assert 1000 < figures["edges"] < figures["edges_total"]
    assert figures["valid_rate"] > 0.5 and "reset by" not in process.output()
    specular("export", "knowledge", "knowledge")
    attributes = json.loads((specular.folder / "knowledge" / "attributes.json").read_text())
    assert name in {attribute["name"] for attribute in attributes}


def test_reopening_a_standard_stream_is_no_crash(specular):
    scripts = {"in.rb": "STDIN.reopen('/dev/null')", "out.rb": "STDOUT.reopen('a', 'w')"}
    for name, script in scripts.items():
        (specular.folder / name).write_text(script)
    assert specular.json("repro", "/usr/bin/ruby", *scripts)["no_crash"] == list(scripts)


def test_a_changed_module_of_the_prefix_gives_a_new_build(specular):
    module = install(specular)
    before = specular("target", "build", "engine").stdout
    assert specular("target", "build", "engine").stdout == before
    subprocess.run(["strip", module], check=True)
    assert specular("target", "build", "engine").stdout != before


def test_a_kept_program_is_minimized_against_its_own_new_blocks(specular):
    fuzz(specular, "/usr/bin/lua5.4", 500)
    specular("export", "corpus", "corpus")
    scripts = [path.read_text(errors="replace") for path in (specular.folder / "corpus").iterdir()]
    # Lua's functions of mathematics need one line, and a mutant brings its parent's along.
    lengths = sorted(script.count("\n") for script in scripts
                     if re.search(r"\.(a?(sin|cos|tan)|exp|sqrt|deg|rad)\(", script))
    assert len(lengths) >= 5 and lengths[len(lengths) // 2] <= 4


def test_heap_errors_in_a_module_get_their_lines_without_asan(specular):
    install(specular)
    kinds = {"read_freed": "heap-use-after-free", "read_beyond": "heap-buffer-overflow",
             "write_beyond": "heap-buffer-overflow", "free_twice": "double-free",
             "read_null": "SEGV"}
    crashes = crashes_by_function(specular, *kinds)
    assert {name: crash["kind"] for name, crash in crashes.items()} == kinds
    for name, crash in crashes.items():
        assert crash["frames"][0] == name and crash["reproduced"] == 3
        assert re.search(rf"#0 {name} \S*native\.c:\d+", crash["report"])
        assert "lua_pcallk" in crash["stack"]
    assert crashes["read_null"]["needs"] == []
    assert crashes["read_freed"]["needs"] == ["a checking malloc, as of ASan or valgrind"]
    assert "The binary alone goes on" in crashes["free_twice"]["report"]


def test_a_stripped_module_gets_offsets_and_a_bucket_for_each_function(specular):
    install(specular, "-s")
    crashes = crashes_by_function(specular, "read_beyond", "write_beyond", "read_null")
    assert len({crash["id"] for crash in crashes.values()}) == 3
    for crash in crashes.values():
        assert re.fullmatch(r"native\.so\+0x[0-9a-f]+", crash["frames"][0])
        assert "lua_pcallk" in crash["stack"]


def test_a_stripped_module_gets_its_lines_from_an_installed_debug_file(specular):
    module = install(specular)
    notes = subprocess.run(["readelf", "-n", module], capture_output=True, text=True, check=True)
    build_id = re.search(r"Build ID: (\w+)", notes.stdout)[1]
    debug_file = specular.folder / "debug" / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", module, debug_file], check=True)
    subprocess.run(["strip", module], check=True)
    # Only this command sees the file installed.
    result = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c",
         'mount --bind debug /usr/lib/debug && exec "$@"', "sh", BINARY, "repro", "engine",
         *write_calls(specular, "read_null")],
        cwd=specular.folder, env=specular.environment, capture_output=True, text=True)
    assert re.search(r"#0 read_null \S*native\.c:\d+", result.stdout), result.stderr


def compile_lua(specular, *flags):
    """A Lua command of the user's own, with Debian's library linked in."""
    (specular.folder / "main.c").write_text(
        "#include <lauxlib.h>\n#include <lualib.h>\nint luaopen_native(lua_State *);\n"
        "int main(int count, char **words) {\n"
        "    lua_State *lua = luaL_newstate();\n"
        "    luaL_openlibs(lua);\n"
        '    luaL_requiref(lua, "native", luaopen_native, 0);\n'
        "    return luaL_dofile(lua, words[count - 1]);\n"
        "}\n"
        "#ifdef OWN_PRINTF\n"
        "int vsnprintf(char *to, size_t size, const char *format, va_list rest) { return 0; }\n"
        "#endif\n")
    subprocess.run(["clang", "-g", "-w", "-rdynamic", *flags, "-I/usr/include/lua5.4", "main.c",
                    NATIVE, "-l:liblua5.4.a", "-lm", "-o", "my-lua"],
                   cwd=specular.folder, check=True)
    return "./my-lua"


def test_a_stack_is_printed_though_the_interpreter_replaces_a_function_of_libc(specular):
    path = compile_lua(specular, "-DOWN_PRINTF")
    [crash] = specular.json("repro", path, *write_calls(specular, "read_freed"))["crashes"]
    assert (crash["kind"], crash["frames"][0]) == ("heap-use-after-free", "read_freed")


def test_a_binary_with_asan_has_coverage_and_keeps_asans_reports(specular):
    path = compile_lua(specular, "-fsanitize=address")
    [crash] = specular.json("repro", path, *write_calls(specular, "read_freed"))["crashes"]
    assert "AddressSanitizer" in crash["report"] and crash["frames"][0] == "read_freed"
    assert "reset by a fork" in fuzz(specular, path, 20).output()
    assert status(specular)["edges"] > 100
