"""Runs a test in a network of its own, with only a loopback and the names that it chooses."""

import functools
import os
import subprocess
import sys

from conftest import BUILD_PATIENCE, ROOT

INSIDE = "SPECULAR_TEST_ISOLATED"
PREPARE = 'ip link set lo up && mount --bind "$0" /etc/hosts && exec "$@"'


def isolated(hosts):
    """`hosts` is the text of its /etc/hosts. The test must use the fixture `specular`."""
    def decorate(test):
        @functools.wraps(test)
        def run(specular, **fixtures):
            if INSIDE in os.environ:
                assert os.getpid() == 1
                return test(specular, **fixtures)
            (specular.folder / "hosts").write_text(hosts)
            environment = {name: value for name, value in os.environ.items()
                           if not name.lower().endswith("_proxy")}
            result = subprocess.run(
                ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc",
                 "sh", "-c", PREPARE, specular.folder / "hosts", sys.executable, "-m", "pytest",
                 "-p", "no:cacheprovider", f"--basetemp={specular.folder / 'inside'}",
                 f"{sys.modules[test.__module__].__file__}::{test.__name__}"],
                cwd=ROOT, env={**environment, INSIDE: "1", "RESOLV_MULTI": "on"},
                capture_output=True, text=True, timeout=BUILD_PATIENCE)
            assert result.returncode == 0, result.stdout + result.stderr
            return None
        return run
    return decorate
