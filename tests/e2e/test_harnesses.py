"""A brief run of the libFuzzer harnesses of our own parsers."""

import os
import re
import subprocess

import pytest

from conftest import BUILD_PATIENCE, ROOT


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="compiles Specular again")
def test_no_harness_finds_a_fault_in_three_seconds():
    result = subprocess.run([ROOT / "tests" / "harnesses" / "run", "3"], capture_output=True,
                            text=True, errors="replace", timeout=BUILD_PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(re.findall(r": no fault in [1-9]\d* executions", result.stdout)) == 6
