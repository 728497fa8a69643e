"""A brief run of the libFuzzer harnesses of our own parsers."""

import subprocess

from conftest import BUILD_PATIENCE, ROOT


def test_no_harness_finds_a_fault_in_three_seconds():
    result = subprocess.run([ROOT / "tests" / "harnesses" / "run", "3"], capture_output=True,
                            text=True, errors="replace", timeout=BUILD_PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count(": Done ") == 6
