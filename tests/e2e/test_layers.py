"""Includes run one way, folder by folder, and each heavy library stays behind one module."""

import re
from fnmatch import fnmatch
from posixpath import dirname

import pytest

from conftest import ROOT


def within(parent, names):
    return [f"{parent}/{name}".rstrip("/.") for name in names.split()]


SHARED = ["common", *within("proto", ". transport")]
MASTER = within("master", "store ingest campaign backup api .")
DRIVER = within("worker/driver", ". preload")
WORKER = within("worker", """target program language model
    exec/sandbox/init exec/sandbox exec/coverage exec/protocol exec report minimize corpus
    generate mutate learn outcome oracle triage/cause triage stage stage/protocol fuzz
    retarget bisect check add seed sync .""")
CLI = within("cli", "output node doctor . ci commands")
# A folder may include those that come before it in one of these lists.
ORDERS = [SHARED + MASTER + CLI, SHARED + WORKER + CLI, DRIVER,
          ["worker/driver", "worker/exec/coverage"], ["worker/driver", "worker/exec/protocol"],
          ["worker/driver", "worker/driver/preload", "worker/target"]]
TOPS = ["cli", "common", "master", "proto", "worker"]
OWNERS = {"sqlite3.h": "master/store*", "nng/*": "proto/*",
          "tree_sitter/*": "worker/language/parser.c"}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def is_allowed(file, header):
    for library, owner in OWNERS.items():
        if fnmatch(header, library):
            return fnmatch(file, owner)
    if ".." in header.split("/") or header.startswith("tests/"):
        return False
    folder, included = dirname(file), dirname(header)
    if file.startswith("deploy/targets/"):
        return not (ROOT / header).exists() or header == "worker/driver/driver.h"
    is_ours = header.startswith(tuple(f"{top}/" for top in TOPS)) and header.endswith(".h")
    if not is_ours or folder == included:
        return True
    return any(folder in order and included in order[:order.index(folder)] for order in ORDERS)


def test_every_include_points_down():
    files = {path for top in [*TOPS, "deploy/targets"] for path in (ROOT / top).rglob("*.[ch]")}
    includes = [(str(path.relative_to(ROOT)), header)
                for path in sorted(files) for header in INCLUDE.findall(path.read_text())]
    assert ("cli/main.c", "cli/command.h") in includes
    assert [include for include in includes if not is_allowed(*include)] == []


def test_unit_tests_lie_in_folders_that_the_source_has():
    tests = ROOT / "tests/unit"
    folders = {path.parent.relative_to(tests) for path in tests.rglob("*_test.c")}
    assert folders and [folder for folder in folders if not (ROOT / folder).is_dir()] == []


@pytest.mark.parametrize("file, header", [
    ("master/a.c", "worker/target/build.h"),
    ("worker/a.c", "master/store/store.h"),
    ("master/store/a.c", "master/ingest/ingest.h"),
    ("worker/corpus/a.c", "worker/learn/learn.h"),
    ("worker/exec/sandbox/a.c", "worker/exec/executor.h"),
    ("worker/unlisted/a.c", "common/buffer.h"),
    ("common/a.c", "proto/records.h"),
    ("worker/program/a.c", "worker/fuzz/fuzzer.h"),
    ("worker/driver/a.c", "common/buffer.h"),
    ("master/a.c", "../worker/a.h"),
    ("master/http.c", "sqlite3.h"),
    ("worker/a.c", "nng/nng.h"),
])
def test_an_include_against_the_grain_is_noticed(file, header):
    assert not is_allowed(file, header)
