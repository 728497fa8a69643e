#!/usr/bin/python3
"""Runs `specular ci` on made-up changes to Lua 5.4.4: ten that plant a bug, and ten harmless ones.

The base has three planted bugs of its own. Each run starts from an empty corpus.
Example: tests/bench/pull_requests.py --time 2m --harmless-time 20s
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from campaigns import HERE, SPECULAR, specular

sys.path.append(str(HERE.parent / "e2e"))
from repositories import Repository  # noqa: E402

TARGET = "lua@5.4.4"

# An edit is a file in src/, the first text of its kind there, and what takes its place. "@" stands
# for that text.
Edit = tuple[str, str, str]

OLD_READ = "if (l > 8) p[0] = s[l + 9];"
OLD_WRITE = "if (a == b) *(volatile int *)8 = 0;"
OLD_BUGS: list[Edit] = [
    ("lstrlib.c", "p[i] = s[l - i - 1];", f"@\n  {OLD_READ}"),
    ("lmathlib.c", "lua_pushboolean(L, (lua_Unsigned)a <", f"{OLD_WRITE}\n  @"),
    ("lutf8lib.c", "while (posi <= posj) {",
     "if (lax) { volatile char *gone = malloc(8); free((void *)gone); n = *gone; }\n  @"),
]


def trim(checks_start: str) -> list[Edit]:
    function = f"""static int str_trim (lua_State *L) {{
  size_t size, start = 0;
  const char *text = luaL_checklstring(L, 1, &size);
  while (start < size && isspace(uchar(text[start]))) start++;
  while ({checks_start} && isspace(uchar(text[size - 1]))) size--;
  if (size > start) lua_pushlstring(L, text + start, size - start);
  else if (size == start) lua_pushliteral(L, "");
  else lua_pushlstring(L, text + size, start * 4 + 16);
  return 1;
}}
"""
    return [("lstrlib.c", "static int str_lower", f"{function}\n\n@"),
            ("lstrlib.c", '{"lower"', '{"trim", str_trim},\n  @')]


PLANTED: dict[str, list[Edit]] = {
    "A bound that is too wide": [
        ("lstrlib.c", "if (pos > (lua_Integer)len)", "if (pos > (lua_Integer)len + 8)")],
    "A copy into a small stack buffer": [
        ("loslib.c", "lua_pushstring(L, getenv(luaL_checkstring(L, 1)));",
         "char name[64];\n  lua_pushstring(L, getenv(strcpy(name, luaL_checkstring(L, 1))));")],
    "A type check that is deleted": [
        ("lcorolib.c", '  luaL_argexpected(L, co, 1, "thread");\n', "")],
    "The least integer modulo -1": [
        ("lvm.c", "lua_Integer n) {\n  if (l_unlikely(l_castS2U(n) + 1u <= 1u)) {  "
         "/* special cases: -1 or 0 */\n    if (n == 0)\n      luaG_runerror(L, \"attempt to p",
         "lua_Integer n) {\n  if (n == 0) {\n    if (n == 0)\n"
         "      luaG_runerror(L, \"attempt to p")],
    "A size that overflows": [
        ("lstrlib.c", "l + lsep > MAXSIZE / n", "(l + lsep) * (size_t)n > MAXSIZE")],
    "A pointer that is held across a callback": [
        ("ltablib.c", '#include "lualib.h"', '@\n#include "lobject.h"'),
        ("ltablib.c", "auxsort(L, 1, (IdxT)n, 0);",
         "volatile TValue *first =\n"
         "      lua_istable(L, 1) ? ((const Table *)lua_topointer(L, 1))->array : NULL;\n"
         "    @\n    if (first && first->tt_ == LUA_VNIL) lua_settop(L, 2);")],
    "A double free on an error path": [
        ("loslib.c", "if (stm == NULL)",
         "char *volatile copy = strdup(s);\n  if (stm == NULL) free(copy);\n  free(copy);\n  @")],
    "No room on Lua's stack": [
        ("lstrlib.c", 'luaL_checkstack(L, n, "string slice too long");', "(void)n;")],
    "An off-by-one in a header's macro": [("lauxlib.h", "(B)->n < (B)", "(B)->n <= (B)")],
    "A new method with a wrong length": trim("size > 0"),
}

HARMLESS: dict[str, list[Edit]] = {
    "Only the README": [("../README", "Lua", "The language Lua")],
    "Only an unused makefile": [("Makefile", "CC=", "# A comment.\n@")],
    "Comments that move every old bug": [
        (file, "#define LUA_LIB", "/*\n" + "** A line.\n" * 20 + "*/\n@")
        for file in ("lstrlib.c", "lmathlib.c", "lutf8lib.c")],
    "An old bug's function is renamed": [
        ("lstrlib.c", "int str_reverse ", "int str_mirror "),
        ("lstrlib.c", "str_reverse}", "str_mirror}")],
    "An old bug moves into a helper": [
        ("lmathlib.c", OLD_WRITE, "compare(a, b);"),
        ("lmathlib.c", "static int math_ult",
         "__attribute__((noinline)) static void compare (lua_Integer a, lua_Integer b) {\n"
         f"  {OLD_WRITE}\n}}\n\n@")],
    "An old bug gets a second name": [("lstrlib.c", '{"lower"', '{"mirror", str_reverse},\n  @')],
    "An old bug's own line is reworded": [("lstrlib.c", OLD_READ, "if (l >= 9) *p = s[9 + l];")],
    "A new method": trim("size > start"),
    "A macro is reworded": [("lutf8lib.c", "((*(p) & 0xC0) == 0x80)", "((*(p) >> 6 & 3) == 2)")],
    "A shortcut is deleted": [
        ("lutf8lib.c", "if (n == 1)  /* optimize common case of single char */\n"
                       "    pushutfchar(L, 1);\n  else ", "")],
}


def commit(repository: Repository, subject: str, edits: list[Edit]) -> None:
    for name, old, new in edits:
        path = repository.folder / "src" / name
        text = path.read_text()
        assert old in text, (subject, name, old)
        path.write_text(text.replace(old, new.replace("@", old), 1))
    repository.commit(subject)


def make_base(folder: Path) -> Repository:
    specular("target", "build", TARGET)
    settings = (HERE.parents[1] / "deploy/targets" / TARGET / "target.ini").read_text()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "specular"
    tarball = cache / "downloads" / re.findall(r"sha256 = (\w+)", settings)[0] / "tarball"
    repository = Repository(folder)
    subprocess.run(["tar", "xf", tarball, "--strip-components=1", "-C", folder], check=True)
    commit(repository, "The base", OLD_BUGS)
    return repository


def guard(repository: Repository, name: str, edits: list[Edit], time: str, seed: int) -> int:
    repository.git("checkout", "--quiet", "--detach", "main")
    commit(repository, name, edits)
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run(
            [SPECULAR, "ci", TARGET, "--source", repository.folder, "--base", "main", "--time",
             time, "--jobs", "1", "--seed", str(seed), "--json"],
            cwd=folder, text=True, capture_output=True)
    assert result.returncode in (0, 3), result.stderr
    verdict = json.loads(result.stdout)
    titles = ", ".join(crash["title"] for crash in verdict["crashes"])
    print(f"| {name} | {result.returncode} | {verdict['fuzzed_seconds']} "
          f"| {verdict['old_crashes']} | {titles} |", flush=True)
    return result.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", default="2m")
    parser.add_argument("--harmless-time", default="2m")
    parser.add_argument("--only", default="", help="a regular expression for the changes' names")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        repository = make_base(Path(folder))
        for changes, time in ((PLANTED, options.time), (HARMLESS, options.harmless_time)):
            print("| Change | Status | Seconds | Old bugs met | New |\n|---|---|---|---|---|")
            statuses = [guard(repository, name, edits, time, options.seed)
                        for name, edits in changes.items() if re.search(options.only, name)]
            print(f"\n{statuses.count(3)} of {len(statuses)} failed.\n")


if __name__ == "__main__":
    main()
