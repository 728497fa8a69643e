"""Ways to look at a campaign from the outside."""

import json
import re
import signal
import subprocess
import urllib.error
import urllib.request

from conftest import BINARY, BUILD_PATIENCE, PATIENCE, wait_until

AWKWARD = '<img src=x onerror=alert(1)>"\\\ufffd'
FINDING_SECONDS = 900
FIGURES = ("elapsed_seconds", "execs", "timeouts", "edges", "corpus", "types", "attributes",
           "signatures")


def status(specular, *words):
    """The only campaign's entry, or {} while there is none."""
    result = specular("status", "--json", *words, status=None)
    return json.loads(result.stdout)["campaigns"][0] if result.returncode == 0 else {}


def await_progress(specular, *words, beyond=None):
    """Returns the first status with a corpus, and with more executions than an earlier one."""
    def progressed():
        now = status(specular, *words)
        return now.get("corpus") and now["execs"] > (beyond or {}).get("execs", 0) and now
    return wait_until(progressed, "the campaign to make progress")


def assert_nothing_lost(before, after):
    assert {name: before[name] for name in FIGURES if after[name] < before[name]} == {}


def await_output(process, pattern):
    def found():
        ended = process.poll() is not None
        match = re.search(pattern, process.output())
        assert match or not ended, process.output()
        return match
    return wait_until(found, f"{pattern!r} in the output")


def start_master(specular, *words):
    """`process.url` is where it serves HTTP."""
    process = specular.start("master", *words, "--http", "127.0.0.1:0")
    process.url = await_output(process, r"http://[\d.:]+")[0]
    await_output(process, "add workers with")
    return process


def grow(folder, name, share):
    """Adds made-up crashes, workers and knowledge, of which some have AWKWARD for a name."""
    generator = BINARY.parent / "tests" / "bench" / "synthetic_store"
    subprocess.run([generator, folder, name, str(share)], check=True, timeout=PATIENCE)


def start_worker(specular, *words):
    return specular.start("worker", "--join", "specular-out/join.conf", "--jobs", 1, *words)


def stop(process, how=signal.SIGINT):
    process.send_signal(how)
    assert process.wait(PATIENCE) == 0, process.output()


def listed(specular, *words):
    return {crash["id"]: crash for crash in specular.json("crashes", *words)["crashes"]}


def plain_crashes_in(specular, function):
    """Leaves out what only another oracle sees, such as a failed allocation in the function."""
    return [crash for crash in listed(specular).values()
            if crash["oracle"] == "crash" and function in crash["frames"]]


def fuzz_until(specular, condition, target, *words):
    specular("target", "build", target, timeout=BUILD_PATIENCE)
    process = specular.start("run", target, "--jobs", 1, "--http", "127.0.0.1:0", *words)
    await_progress(specular)
    wait_until(lambda: process.poll() is not None or condition(), "what fuzzing should find",
               FINDING_SECONDS)
    stop(process)
    return process


def get(url, token=None):
    """Returns the HTTP status and the JSON."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(url, headers=headers)
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, None, 60)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, json.load(reply)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
