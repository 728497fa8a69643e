"""Tcl, which is data alone: on Debian's tclsh, and on the shipped target Jim."""

import json
import os
import shutil
import subprocess

import pytest

from campaigns import fuzz_until, listed, status
from conftest import BUILD_PATIENCE, PATIENCE

TCLSH = shutil.which("tclsh8.6")
INCOMPLETE = """while {[gets stdin name] > 0} {
    set file [open $name]
    if {![info complete [read $file]]} {puts $name}
    close $file
}"""


@pytest.fixture
def tclsh(specular):
    """The name of a target that was made of the binary's path."""
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    said = specular("target", "add", "mine", "--binary", TCLSH, timeout=BUILD_PATIENCE).stderr
    assert "language tcl," in said
    return "mine"


def test_tclsh_passes_its_check_and_its_commands_are_learned(specular, tclsh):
    verdicts = specular("target", "check", tclsh).stdout
    assert {line.split()[0] for line in verdicts.splitlines()} == {"ok"}

    fuzz_until(specular, lambda: status(specular)["signatures"] > 300, tclsh)
    specular("export", "knowledge", "maps")
    attributes = json.loads((specular.folder / "maps/attributes.json").read_text())
    known = {(each["owner"], each["kind"], each["name"]) for each in attributes}
    assert {("<global>", "function", "lrange"), ("Command#dict", "static_method", "merge")} <= known

    # This only reads the programs.
    specular("export", "corpus", "corpus")
    scripts = list((specular.folder / "corpus").glob("*.tcl"))
    (specular.folder / "incomplete.tcl").write_text(INCOMPLETE)
    result = subprocess.run([TCLSH, specular.folder / "incomplete.tcl"], timeout=PATIENCE,
                            input="\n".join(map(str, scripts)), text=True, capture_output=True)
    assert len(scripts) > 100 and (result.stdout, result.stderr) == ("", "")


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="compiles Jim")
def test_fuzzing_jim_finds_crashes_that_replay(specular):
    fuzz_until(specular, lambda: len(listed(specular)) >= 2, "jim")
    assert status(specular)["valid_rate"] > 0.5
