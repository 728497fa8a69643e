"""JavaScript's targets, fuzzed as a user would."""

import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from campaigns import status, stop
from conftest import BUILD_PATIENCE, ROOT, wait_until

EVERYTHING = os.environ.get("SPECULAR_TEST_ALL")
SLOW = pytest.mark.skipif(not EVERYTHING, reason="takes long to build")
WITHOUT_LINES = ("mujs-reprl", "spidermonkey")
TARGETS = ["mujs", "quickjs", "mujs-reprl", "v8", "jsc",
           pytest.param("duktape", marks=SLOW), pytest.param("spidermonkey", marks=SLOW)]


def start_run(specular, target):
    specular.environment["SPECULAR_PATH"] = str(ROOT / "tests" / "fixtures" / "reprl")
    specular("target", "build", target, timeout=8 * BUILD_PATIENCE)
    return specular.start("run", target, "--jobs", 1, "--http", "127.0.0.1:0")


@pytest.mark.parametrize("target", TARGETS)
def test_a_campaign_learns_the_built_ins(specular, target):
    process = start_run(specular, target)
    wait_until(lambda: status(specular).get("signatures", 0) > 100, "signatures", seconds=600)
    stop(process)

    figures = status(specular)
    assert figures["valid_rate"] > 0.6
    assert figures["has_coverage"] and 0 < figures["edges"] < figures["edges_total"]
    assert "by REPRL" not in process.output()
    if target in WITHOUT_LINES:
        assert "no coverage by file" in specular("coverage", status=1).stderr
    specular("export", "knowledge", "knowledge")
    attributes = json.loads((specular.folder / "knowledge" / "attributes.json").read_text())
    names = {(attribute["owner"], attribute["name"]) for attribute in attributes}
    assert {("<global>", "parseInt"), ("Array", "splice"), ("Object", "hasOwnProperty")} <= names
    assert ("Array", "hasOwnProperty") not in names


@pytest.mark.parametrize("target, hook", [("mujs", "valueOf"), ("quickjs", "get ")])
def test_hooks_are_learned_from_the_engine(specular, target, hook):
    def learned():
        specular("export", "knowledge", folder := f"knowledge-{next(numbers)}", status=None)
        path = specular.folder / folder / "hints.json"
        return path.exists() and any(
            "hook" in hint["hint"] and hint["value"].startswith(hook)
            for hint in json.loads(path.read_text()))

    numbers = itertools.count()
    start_run(specular, target)
    wait_until(learned, f"the hook {hook!r}", seconds=600)


@pytest.mark.parametrize("target, trace, sign", [
    ("v8", "--trace-opt", "JSFunction hot .* took"),
    ("jsc", "--reportDFGCompileTimes=true", "hot.* DFG"),
])
def test_the_command_in_a_report_optimizes_a_loop_of_200_turns(specular, target, trace, sign):
    build = Path(specular("target", "build", target).stdout.splitlines()[1])
    manifest = (build / "build.ini").read_text()
    command = re.search(r"^command = (.*)", manifest, re.M)[1].split()
    assert all(f"\nargument = {word}\n" in manifest for word in command[1:])
    script = specular.folder / "loop.js"
    script.write_text("for (var turn = 0; turn < 200; turn++)\n"
                      "    (function hot(a) { Math.max([a, 1].length, a + 1); })(turn);\n")
    result = subprocess.run([*command, trace, script], capture_output=True, text=True, check=True)
    assert re.search(sign, result.stdout + result.stderr)
