"""Imports run one way, and each heavy library stays behind one module."""

import re
from fnmatch import fnmatch

import pytest

from conftest import ROOT

# What each folder may include beside itself. A file belongs to the longest folder that holds it.
MAY_INCLUDE = {
    "common": [],
    "proto": ["common"],
    "master": ["proto", "common"],
    "worker/driver": [],
    "worker/program": ["proto", "common"],
    "worker/target": ["proto", "common"],
    "worker/exec": ["worker/target", "worker/driver", "proto", "common"],
    "worker/fuzz": ["worker/program", "worker/exec", "worker/target", "proto", "common"],
    "worker/seed": ["worker/fuzz", "worker/program", "worker/exec", "worker/target", "proto",
                    "common"],
    "worker": ["worker/seed", "worker/fuzz", "worker/program", "worker/exec", "worker/target",
               "proto", "common"],
    "deploy/targets": ["worker/driver"],
    "cli": ["master", "worker", "worker/fuzz", "worker/program", "worker/exec", "worker/target",
            "worker/seed", "proto", "common"],
}
OWNERS = {"sqlite3.h": "master/store*", "nng/*": "proto/*",
          "tree_sitter/*": "worker/language/parser.c"}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def layer_of(path):
    return max((name for name in MAY_INCLUDE if path.startswith(name + "/")), key=len, default=None)


def is_allowed(file, header):
    for library, owner in OWNERS.items():
        if fnmatch(header, library):
            return fnmatch(file, owner)
    if ".." in header.split("/") or header.startswith("tests/"):
        return False
    return layer_of(header) in (None, layer_of(file), *MAY_INCLUDE[layer_of(file)])


def test_every_include_points_down():
    files = {path for layer in MAY_INCLUDE for path in (ROOT / layer).rglob("*.[ch]")}
    includes = [(str(path.relative_to(ROOT)), header)
                for path in sorted(files) for header in INCLUDE.findall(path.read_text())]
    assert ("cli/main.c", "cli/command.h") in includes
    assert [include for include in includes if not is_allowed(*include)] == []


@pytest.mark.parametrize("file, header", [
    ("master/a.c", "worker/target/build.h"),
    ("worker/a.c", "master/store.h"),
    ("common/a.c", "proto/records.h"),
    ("worker/program/a.c", "worker/fuzz/fuzzer.h"),
    ("worker/driver/a.c", "common/buffer.h"),
    ("master/a.c", "../worker/a.h"),
    ("master/http.c", "sqlite3.h"),
    ("worker/a.c", "nng/nng.h"),
])
def test_an_include_against_the_grain_is_noticed(file, header):
    assert not is_allowed(file, header)
