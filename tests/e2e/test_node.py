"""The node's binary, in a root that holds nothing else but join.conf, /proc and /dev."""

import json
import re
import resource
import subprocess
from pathlib import Path

import pytest

from campaigns import await_output, await_progress, listed
from conftest import BINARY, ROOT, wait_until
from nodes import NODE, start_bare_worker, start_logged, start_tls_master

ENGINE = """#include <lauxlib.h>
#include <lualib.h>
int luaopen_native(lua_State *);
int main(int count, char **words) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    luaL_requiref(lua, "native", luaopen_native, 1);
    return luaL_dofile(lua, words[count - 1]);
}
"""

pytestmark = pytest.mark.skipif(not NODE.exists(), reason="this system has no static libraries")


def run(specular, *words):
    return subprocess.run(words, cwd=specular.folder, env=specular.environment, check=True,
                          capture_output=True, text=True).stdout


def test_a_bare_node_fuzzes_a_compiled_target(specular, mruby):
    start_tls_master(specular, mruby)
    start_bare_worker(specular)
    assert await_progress(specular)["edges"] > 1000
    assert {path.name for path in (specular.folder / "root").iterdir()} == {
        "specular", "join.conf", "proc", "dev", ".cache"}


def test_a_bare_node_gets_the_standard_library_of_the_systems_python(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    start_tls_master(specular, "/usr/bin/python3")
    start_bare_worker(specular)
    assert await_progress(specular)["edges"] > 1000
    # With another time, Python would compile its library anew at each start.
    [fetched] = specular.folder.glob("root/.cache/specular/fetched/*/root/lib/python3.*/os.py")
    installed = Path("/usr/lib", fetched.parent.name, "os.py")
    assert fetched.stat().st_mtime == int(installed.stat().st_mtime)


def test_a_bare_node_names_a_crash_by_the_debug_file_that_only_the_master_has(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    (specular.folder / "main.c").write_text(ENGINE)
    run(specular, "clang", "-g", "-w", "-O1", "-Wl,--build-id=0x0123456789abcdef", "main.c",
        "-I/usr/include/lua5.4", ROOT / "tests/fixtures/loop/native.c", "-llua5.4", "-o", "engine")
    (specular.folder / "debug/.build-id/01").mkdir(parents=True)
    run(specular, "objcopy", "--only-keep-debug", "engine",
        "debug/.build-id/01/23456789abcdef.debug")
    run(specular, "strip", "engine")
    with_debug_file = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                       'mount --bind debug /usr/lib/debug && exec "$@"', "sh", BINARY]
    master = start_logged(specular, "master", *with_debug_file, "master", "./engine",
                          "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
    await_output(master, "add workers with")
    worker = start_bare_worker(specular)

    crash = wait_until(lambda: next((each for each in listed(specular).values()
                                     if each["frames"][:1] == ["read_null"]), None), "the crash")
    worker.kill()
    assert re.search(r"#0 read_null \S*native\.c:\d+", crash["report"])
    (specular.folder / "crash.lua").write_text(crash["script"])
    [again] = json.loads(
        run(specular, *with_debug_file, "repro", "./engine", "crash.lua", "--json"))["crashes"]
    assert again["id"] == crash["id"]


def test_the_nodes_binary_says_where_the_other_commands_are():
    result = subprocess.run([NODE, "run", "mruby"], capture_output=True, text=True)
    assert result.returncode == 2 and "only the commands of a node" in result.stderr


def test_the_nodes_doctor_asks_for_no_compiler_but_for_asans_address_space(specular):
    without_clang = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                     'mount --bind /dev/null /usr/bin/clang && exec "$@"', "sh"]
    result = subprocess.run(
        [*without_clang, NODE, "doctor", "--json"], cwd=specular.folder, env=specular.environment,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, [8 << 30] * 2))
    found = {each["check"]: each for each in json.loads(result.stdout)["checks"]}
    assert found["compiler"]["status"] == "skipped" and "dir" not in found
    assert result.returncode == 1 and found["asan"]["remedy"] == "ulimit -v unlimited"
