"""The files that have Slurm and systemd place the workers."""

import os
import subprocess
import sys

import pytest

from conftest import BINARY, ROOT


@pytest.mark.parametrize("name", ["specular-master.service", "specular-worker.service"])
def test_a_unit_is_valid_and_hardened(tmp_path, name):
    unit = tmp_path / name
    text = (ROOT / "deploy" / "systemd" / f"{name}.in").read_text()
    unit.write_text(text.replace("@bindir@", str(BINARY.parent)))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0 and name not in result.stderr, result.stderr
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=30", unit],
                   check=True)


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL") or os.geteuid() != 0,
                    reason="takes SPECULAR_TEST_ALL, and root for Slurm's daemons")
def test_a_job_array_fuzzes_is_requeued_and_hands_in_when_cancelled(tmp_path, mruby):
    subprocess.run(["unshare", "--net", "--uts", "--pid", "--kill-child", "--mount-proc",
                    sys.executable, ROOT / "tests" / "e2e" / "slurm.py", tmp_path],
                   check=True, timeout=900)
