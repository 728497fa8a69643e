"""A made-up history of the engine in tests/fixtures, in which bugs come and go."""

import os
import shutil

import pytest

from conftest import ROOT
from repositories import Repository

# Each is a function of the engine's library, and what it does while it has its bug.
FAULTS = {
    "alpha": "*(volatile int *)8 = 1;",
    "bravo": "volatile char *volatile p = malloc(8); p[8] = 1; free((void *)p);",
    "charlie": "volatile char *volatile p = malloc(8); free((void *)p); *p;",
    "delta": "lua_pushinteger(lua, *(volatile int *)16);",
    "echo": "volatile char *volatile p = malloc(24); p[-1] = 1; free((void *)p);",
    "flaky": "unsigned char dice; getentropy(&dice, 1); if (dice < 64) *(volatile int *)8 = 1;",
}
INCLUDES = "#include <lua5.4/lauxlib.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
BUILD = "cc -o engine main.c native.c -llua5.4"
slow = pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="builds many commits")


class History(Repository):
    def __init__(self, specular, bugs=()):
        super().__init__(specular.folder / "upstream")
        self.specular = specular
        self.cache = specular.folder / "cache" / "specular"
        specular.environment.update(XDG_CACHE_HOME=str(self.cache.parent), no_proxy="*")
        shutil.copy(ROOT / "tests/fixtures/engine/main.c", self.folder)
        self.bugs, self.removed = set(bugs), set()
        self.first = self.change("Begin")

    def source(self, trouble):
        names = [name for name in FAULTS if name not in self.removed]
        functions = "".join(f"static int {name}(lua_State *lua)\n"
                            f"{{ {FAULTS[name] * (name in self.bugs)} return 0; }}\n"
                            for name in names)
        table = "".join(f'{{"{name}", {name}}}, ' for name in names)
        return (f"{INCLUDES}{functions}int luaopen_native(lua_State *lua) {{\n{trouble}\n"
                f"static const luaL_Reg all[] = {{{table}{{0}}}};\n"
                "luaL_newlib(lua, all); return 1; }\n")

    def change(self, subject, add=(), fix=(), trouble=""):
        """`trouble` is C that runs at the start, in this commit alone."""
        self.bugs = (self.bugs | set(add)) - set(fix)
        return self.commit(subject, {"native.c": self.source(trouble)})

    def pass_time(self, count):
        return [self.change("Tidy up") for _ in range(count)][-1]

    def add_target(self, *words):
        self.specular("target", "add", "mine", "--source", self.folder, "--build", BUILD,
                      "--binary", "engine", "--language", "lua", *words)

    def script(self, name):
        (self.specular.folder / f"{name}.lua").write_text(f"native.{name}()\n")
        return f"{name}.lua"
