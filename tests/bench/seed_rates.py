#!/usr/bin/env python3
"""Of the tests that run cleanly on their own, how many does `specular import` take whole?

    tests/bench/seed_rates.py TARGET FILE...

A test counts as taken if every program made from it ran to its end. Both runs are in the sandbox.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

BINARY = Path(__file__).resolve().parents[2] / "build" / "specular"
# What SpiderMonkey's copy of test262 expects of its shell.
SHELL = b"function reportCompare() {}\nfunction createIsHTMLDDA() { return {}; }\n"


def on_its_own(test):
    """The extension and the text of a script that needs no runner."""
    text = test.read_bytes()
    if test.suffix == ".phpt":
        section = re.search(rb"^--FILE\w*--\r?\n(.*?)^--[A-Z_]+--", text, re.M | re.S)
        return ".php", section[1] if section else b"<?php throw new Error;"
    if test.suffix == ".js":
        shells = [folder / "shell.js" for folder in reversed(test.parents)]
        strict = b"'use strict';\n" if test.stem.endswith("-strict") else b""
        return ".js", strict + SHELL + b"".join(s.read_bytes() for s in shells if s.exists()) + text
    return test.suffix, text


def specular(*words):
    return subprocess.run([BINARY, *words], capture_output=True, text=True, errors="replace")


def find_clean(target, tests, scratch):
    copies = {}
    for number, test in enumerate(tests):
        extension, text = on_its_own(test)
        copy = scratch / f"{number}{extension}"
        copy.write_bytes(text)
        copies[str(copy)] = test
    log = specular("repro", target, *copies, "--timeout", "2").stderr
    return [copies[path] for path in re.findall(r"^(\S+): no crash$", log, re.M)]


def main(target, *names):
    with tempfile.TemporaryDirectory() as scratch:
        clean = find_clean(target, [Path(name).resolve() for name in names], Path(scratch))
        result = specular("import", target, *clean, "--verbose", "--dir", Path(scratch) / "out")
    if result.returncode != 0:
        sys.exit(result.stderr)
    skipped = set(re.findall(r"^  (/[^:\n]+)", result.stdout, re.M))
    taken = len(clean) - len(skipped)
    print(result.stdout)
    print(f"{len(clean)} of {len(names)} tests run cleanly on their own; "
          f"{taken} of those ({taken / len(clean):.1%}) were taken whole.")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
