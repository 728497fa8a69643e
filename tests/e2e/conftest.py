"""Fixtures that drive the built binary as a user would."""

import functools
import http.server
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SPECULAR_BINARY", ROOT / "build" / "specular"))
PATIENCE = 120
BUILD_PATIENCE = 3600
# Here `mruby`, `micropython` and `lua` mean their old releases. A test of the newest ones deletes
# the variable, and one that sets it still has this folder last.
RELEASES = ROOT / "tests" / "fixtures" / "releases"
os.environ["SPECULAR_PATH"] = str(RELEASES)
pytest.register_assert_rewrite("dashboards")


def wait_until(condition, what, seconds=PATIENCE):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        if value := condition():
            return value
        ended = time.monotonic()
        assert ended < deadline, f"gave up waiting for {what}"
        # A condition that runs a command must not starve what it waits for.
        time.sleep(min(0.05 + 3 * (ended - began), 1))


class Specular:
    """Runs commands in one working folder, so they share its default `specular-out`."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "SPECULAR_ARCHIVES": ""}
        self.started = []
        # On a slow machine, any campaign might last until it imports its target's tests.
        self.imports_seeds = False

    def command(self, words):
        words = [*map(str, words)]
        if words[:1] in (["run"], ["master"]) and not self.imports_seeds:
            # In a cache of the test's own, the grammar would have to be downloaded.
            has_own_cache = self.environment.get("XDG_CACHE_HOME") != os.getenv("XDG_CACHE_HOME")
            without = "seeds,grammar" if has_own_cache and words[0] == "run" else "seeds"
            if "--without" not in words[:-1]:
                words[1:1] = ["--without", without]
            elif words[0] == "run":
                words[words.index("--without") + 1] += f",{without}"
        return [BINARY, *words]

    def variables(self):
        path = self.environment.get("SPECULAR_PATH")
        return self.environment | ({"SPECULAR_PATH": f"{path}:{RELEASES}"} if path else {})

    def __call__(self, *words, status=0, timeout=PATIENCE, **options):
        """Runs to the end, and checks the exit status unless `status` is None."""
        result = subprocess.run(
            self.command(words), cwd=self.folder, env=self.variables(), timeout=timeout,
            stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", **options)
        assert status is None or result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def start(self, *words, **options):
        """Starts a command that is killed after the test. `process.output()` is all it printed."""
        log = self.folder / f"process-{len(self.started)}.log"
        with log.open("wb") as stream:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
            process = subprocess.Popen(self.command(words), cwd=self.folder,
                                       env=self.variables(), **{**streams, **options})
        process.output = lambda: log.read_text(errors="replace")
        self.started.append(process)
        return process

    def stop_all(self):
        for process in self.started:
            process.kill()
            process.wait()


@pytest.fixture
def specular(tmp_path):
    runner = Specular(tmp_path)
    yield runner
    runner.stop_all()


@pytest.fixture
def server(tmp_path):
    """Serves `server.folder` at `server.url`."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as served:
        served.folder, served.url = folder, f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.05,), daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture(scope="session")
def mruby(tmp_path_factory):
    """The name of the target, once its build is in the user's cache."""
    Specular(tmp_path_factory.mktemp("build"))("target", "build", "mruby", timeout=BUILD_PATIENCE)
    return "mruby"
