"""Three hosts through every fault at once; chaos.py has the checks."""

import os
import subprocess

from conftest import ROOT


def test_nothing_acknowledged_is_lost_or_counted_twice(tmp_path, mruby):
    kills = 50 if os.environ.get("SPECULAR_TEST_ALL") else 5
    subprocess.run([ROOT / "tests" / "e2e" / "chaos.py", tmp_path, str(kills)], check=True,
                   timeout=1200)
