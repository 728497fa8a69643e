#!/usr/bin/python3
"""Of a target's upstream tests that pass with their own harness, how many does `import` take?

docs/reference/benchmarks.md has the method.
Example: tests/bench/seed_rates.py quickjs --sample 2000
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from campaigns import BUILD, HERE, SPECULAR, specular

TAKEN = {"imported", "added nothing"}
# What SpiderMonkey's copy of test262 expects of its shell.
SHELL = b"function reportCompare() {}\nfunction createIsHTMLDDA() { return {}; }\n"


class Program(NamedTuple):
    first: int  # line
    last: int
    fate: str


class Harness(NamedTuple):
    script: Callable[[Path], bytes]  # that runs a file's tests
    # Where a file has many tests: an expression that yields "LINE:1" or "LINE:0" for each.
    results: str = ""
    libraries: tuple[tuple[str, str], ...] = ()  # folders of the source, and where they go


def runner(name: str) -> bytes:
    return (HERE / "runners" / name).read_bytes()


def source_of(test: Path) -> Path:
    return next(folder for folder in test.parents if folder.parent.name == "copies")


def mruby_script(test: Path) -> bytes:
    """mruby cannot tell the line on which a block begins, so each test is told its own."""
    lines = [re.sub(rb"^ *assert[( ]", b"$line = %d; \\g<0>" % number, line)
             for number, line in enumerate(test.read_bytes().splitlines(keepends=True), 1)]
    return b"".join([(source_of(test) / "test/assert.rb").read_bytes(), runner("mruby.rb"), *lines])


def cruby_script(test: Path) -> bytes:
    return runner("cruby.rb") + f"$results = run_tests({test.stem!r})\n".encode()


def cpython_script(test: Path) -> bytes:
    return runner("cpython.py") + f"results = list(run_tests({test.stem!r}))\n".encode()


def php_script(test: Path) -> bytes:
    section = re.search(rb"^--FILE\w*--\r?\n(.*?)^--[A-Z_]+--", test.read_bytes(), re.M | re.S)
    return section[1] if section else b"<?php throw new Error;"


def test262_script(test: Path) -> bytes:
    shells = [folder / "shell.js" for folder in reversed(test.parents)]
    strict = b"'use strict';\n" if test.stem.endswith("-strict") else b""
    return strict + SHELL + b"".join(path.read_bytes() for path in [*shells, test] if path.exists())


HARNESSES = {
    "mruby": Harness(mruby_script, "$results.join(' ')"),
    "cruby": Harness(cruby_script, "$results.join(' ')",
                     (("tool/lib", "lib"), ("test/ruby", "lib/ruby"))),
    "micropython": Harness(Path.read_bytes),
    "cpython": Harness(cpython_script, "' '.join(results)", (("Lib/test", "lib/python3.11/test"),)),
    "php": Harness(php_script),
    "quickjs": Harness(test262_script),
}


def tool(name: str, *words: object, paths: list[Path] | None = None) -> list[str]:
    return subprocess.run([BUILD / "tests/bench" / name, *map(str, words)], check=True, text=True,
                          errors="replace", input="".join(f"{path}\n" for path in paths or []),
                          stdout=subprocess.PIPE).stdout.split("\n")[:-1]


def upstream_tests(target: str, sample: int | None) -> list[Path]:
    """The same sample each time."""
    tests = [Path(line) for line in tool("upstream_tests", target)]
    return sorted(random.Random(1).sample(tests, sample)) if sample else tests


def build_with_libraries(target: str, source: Path, scratch: Path) -> Path:
    """The sandbox shows nothing but the build, so a harness's files go into a copy of it."""
    build = Path(specular("target", "build", target).splitlines()[-1])
    if not HARNESSES[target].libraries:
        return build
    copy = shutil.copytree(build, scratch / "build")
    for folder, place in HARNESSES[target].libraries:
        shutil.copytree(source / folder, copy / "runtime" / place, dirs_exist_ok=True)
    return copy


def run_with_harness(target: str, files: list[Path], scratch: Path) -> dict[Path, dict[int, bool]]:
    """Of each file that ran to its end: whether the test at each line passed."""
    harness = HARNESSES[target]
    scripts = [scratch / str(number) for number in range(len(files))]
    for script, file in zip(scripts, files):
        script.write_bytes(harness.script(file))
    build = build_with_libraries(target, source_of(files[0]), scratch)
    passes: dict[Path, dict[int, bool]] = defaultdict(dict)
    for file, answer in zip(files, tool("run_scripts", build, harness.results, paths=scripts)):
        if answer.startswith("clean"):
            for line, passed in re.findall(r"(\d+):(\d)", answer) if harness.results else [(0, 1)]:
                passes[file][int(line)] = passes[file].get(int(line)) or bool(int(passed))
    return passes


def import_files(target: str, files: list[Path],
                 scratch: Path) -> tuple[str, dict[Path, list[Program]]]:
    """What the import printed, and each file's programs."""
    result = subprocess.run([SPECULAR, "import", target, *files, "--verbose", "--dir",
                             scratch / "out"], capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        sys.exit(result.stderr)
    programs = defaultdict(list)
    for path, first, last, fate in re.findall(r"^(/.*):(\d+)-(\d+): (.*)$", result.stderr, re.M):
        programs[Path(path)].append(Program(int(first), int(last), fate))
    return result.stdout, programs


def program_of(line: int, tests: dict[int, bool], programs: list[Program]) -> Program:
    """The one that holds a test's heading, or follows it. For a whole file, the worst."""
    end = min((other for other in tests if other > line), default=sys.maxsize)
    own = [program for program in programs if program.last >= line and program.first < end]
    return min(own[:1] if line else own, key=lambda program: program.fate in TAKEN,
               default=Program(line, line, "gives no program"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=HARNESSES)
    parser.add_argument("--sample", type=int, help="this many of the files, at random")
    parser.add_argument("--verbose", action="store_true", help="list the tests that are not taken")
    options = parser.parse_args()

    files = upstream_tests(options.target, options.sample)
    with tempfile.TemporaryDirectory() as scratch:
        passes = run_with_harness(options.target, files, Path(scratch))
        summary, programs = import_files(options.target, list(passes), Path(scratch))
    counts: Counter[str] = Counter()
    for file, tests in passes.items():
        for line in filter(tests.get, tests):
            place, _, fate = program_of(line, tests, programs[file])
            counts["taken" if fate in TAKEN else fate] += 1
            if options.verbose and fate not in TAKEN:
                detail = re.search(rf"{re.escape(str(file))}:{place}: (.*)", summary)
                name = file.relative_to(source_of(file))
                print(f"{name}:{place}: {detail[1] if detail else fate}")
    print(*re.findall(r"^(?:\d|There).*", summary, re.M), sep="\n")
    print(f"{counts.total():,} tests pass, in {len(passes):,} of {len(files):,} files. Of those:")
    for fate, count in counts.most_common():
        print(f"{count:8,} {count / counts.total():7.1%}  {fate}")


if __name__ == "__main__":
    main()
