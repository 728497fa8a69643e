#!/usr/bin/python3
"""Measures a master and its workers, on mruby and over loopback.

docs/reference/benchmarks.md has the figures.

load     simulated workers, with a restart of the master half-way
store    the start, `status` and a new worker on a synthetic 90-day store
spread   how soon a find of one node's is in use on another, among so many simulated workers
threads  two threads of one worker against two campaigns
soak     memory and descriptors over time
bare     the node's binary in an empty root against a usual worker, on any --target
"""

import argparse
import contextlib
import json
import math
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from campaigns import await_progress, status, stop  # noqa: E402
from conftest import ROOT, Specular, wait_until  # noqa: E402
from nodes import Node, Peer, join_file, port_of, setting  # noqa: E402
from nodes import start_bare_worker, start_tls_master  # noqa: E402

TOOLS = ROOT / "build" / "tests" / "bench"
RELAY = ROOT / "tests" / "bench" / "tls_relay.py"
LOAD_WORKERS = 1000


def megabytes(process, field="VmRSS"):
    text = Path(f"/proc/{process.pid}/status").read_text()
    return round(int(re.search(rf"{field}:\s*(\d+)", text)[1]) / 1024, 1)


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timed(action):
    start = time.monotonic()
    return action(), time.monotonic() - start


def percentiles(seconds):
    ordered = sorted(seconds) or [float("nan")]
    return (f"{len(seconds)}, median {ordered[len(ordered) // 2]:.3f} s, "
            f"99% {ordered[len(ordered) * 99 // 100]:.3f} s, worst {ordered[-1]:.3f} s")


def start_loadgen(specular, workers, seconds):
    socket, join = specular.folder / "relay", specular.folder / "relay.conf"
    specular.started.append(subprocess.Popen([RELAY, join_file(specular), socket]))
    wait_until(socket.exists, "the relay")
    join.write_text(f"[master]\naddress = ipc://{socket}\n"
                    f"token = {setting(join_file(specular), 'token')}\n")
    with (specular.folder / "answers").open("w") as stream:
        process = subprocess.Popen([TOOLS / "loadgen", join, str(workers), str(seconds)],
                                   stdout=stream)
    specular.started.append(process)
    return process


@contextlib.contextmanager
def confined_to(cores):
    """What is started meanwhile stays on those cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    yield
    os.sched_setaffinity(0, before)


def load(specular, options):
    """The master has one core, and the workers share the others."""
    *others, own = sorted(os.sched_getaffinity(0))
    count, half, starts = options.workers or LOAD_WORKERS, options.time / 2, {}
    for phase in ("joining", "reconnecting"):
        with confined_to([own]):
            master = start_tls_master(specular, "mruby", port=port_of(specular) if starts else 0)
        if not starts:
            with confined_to(others or [own]):
                workers = start_loadgen(specular, count, options.time + 5)
        starts[phase] = time.monotonic()
        time.sleep(half / 2)
        rush = cpu_seconds(master)
        time.sleep(half / 2)
        print(f"{phase}: {status(specular)['workers']} workers; the master used "
              f"{rush / (half / 2):.2f} cores, then "
              f"{(cpu_seconds(master) - rush) / (half / 2):.2f}, and at most "
              f"{megabytes(master, 'VmHWM')} MB")
        master.kill()
        master.wait()
    workers.wait()
    answers = [(float(at), kind, float(took)) for at, kind, took
               in map(str.split, (specular.folder / "answers").read_text().splitlines())]
    for phase, start in starts.items():
        greeted = [at - start for at, kind, _ in answers
                   if kind == "hello" and start - 1 <= at < start + half]
        print(f"{phase}: {len(greeted)} greetings, the last after {max(greeted):.1f} s")
        for begin, name in ((start, "batches"), (start + half / 2, "then")):
            print(f"  {name}:", percentiles([took for at, kind, took in answers
                                             if kind == "batch" and 0 <= at - begin < half / 2]))
    print("all batches:", percentiles([took for _, kind, took in answers if kind == "batch"]))
    print("with greetings:", percentiles([took for _, _, took in answers]))


def evict_from_memory(path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def store(specular, options):
    specular("run", "mruby", "--jobs", 1, "--time", 10)
    home = specular.folder / "specular-out"
    subprocess.run([TOOLS / "synthetic_store", home, "mruby", str(options.share)], check=True)
    before = status(specular)
    print(f"{before['corpus']} programs, {(home / 'mruby.db').stat().st_size >> 20} MB")
    evict_from_memory(home / "mruby.db")
    master, seconds = timed(lambda: start_tls_master(specular, "mruby"))
    print(f"the master starts in {seconds:.2f} s")
    print("status:", percentiles([timed(lambda: status(specular))[1] for _ in range(20)]))
    worker = Node(specular, "node").work()
    seconds = timed(lambda: await_progress(specular, beyond=before))[1]
    print(f"a new worker's first executions are saved after {seconds:.1f} s")
    time.sleep(options.time)
    print(f"{options.time} s later: master {megabytes(master)} MB, worker {megabytes(worker)} MB")


def first_times(log, event):
    """When a traced worker first did that with each record, by the record's kind and key."""
    times = {}
    for at, did, *record in map(str.split, log.read_text().splitlines()):
        if did == event:
            times.setdefault(tuple(record), float(at))
    return times


def spread(specular, options):
    start_tls_master(specular, "mruby")
    if options.workers:
        start_loadgen(specular, options.workers, options.time * 2 + 60)
        wait_until(lambda: status(specular)["workers"] == options.workers, "the simulated workers")
    nodes, workers = [Node(specular, name) for name in ("left", "right")], []
    for node in nodes:
        with (node.folder / "trace").open("w") as stream:
            workers.append(subprocess.Popen(
                [TOOLS / "traced", "worker", "--join", node.join, "--jobs", "1", "--time",
                 str(options.time)], env=node.environment, stdout=stream))
    specular.started.extend(workers)
    assert not any(worker.wait() for worker in workers)
    found, used = ([first_times(node.folder / "trace", event) for node in nodes]
                   for event in ("found", "used"))
    for kind in ("signature", "program"):
        # Left out: what a node found for itself before the other's copy came.
        delays = [used[there][record] - at
                  for here, there in ((0, 1), (1, 0)) for record, at in found[here].items()
                  if record[0] == kind and
                  used[there].get(record, math.inf) < found[there].get(record, math.inf)]
        print(f"{kind}s: {percentiles(delays)}")


def programs_in(folder):
    query = "SELECT value FROM figures WHERE name = 'programs'"
    return sqlite3.connect(folder / "mruby.db").execute(query).fetchone()[0]


def threads(specular, options):
    def fuzz(jobs, *folders):
        runs = [specular.start("run", "mruby", "--jobs", jobs, "--time", options.time,
                               "--dir", name) for name in folders]
        assert not any(run.wait() for run in runs)
        return sum(programs_in(specular.folder / name) for name in folders)
    together, apart = fuzz(2, "both"), fuzz(1, "left", "right")
    print(f"two threads {together} programs, two campaigns {apart}: {together / apart:.0%}")


def soak(specular, options):
    """Beside one real worker, a new peer connects, sends a batch and vanishes every second."""
    master = start_tls_master(specular, "mruby")
    worker, start = Node(specular, "node").work(), time.monotonic()
    print("seconds     execs  corpus  signatures  master MB  descriptors  worker MB  descriptors")
    for seconds in (options.time * step // 10 for step in range(1, 11)):
        while time.monotonic() < start + seconds:
            Peer(join_file(specular)).greet().batch()
            time.sleep(1)
        sizes = [f"{megabytes(process):9}  {len(os.listdir(f'/proc/{process.pid}/fd')):11}"
                 for process in (master, worker)]
        print("{:7}  {execs:8}  {corpus:6}  {signatures:10}  {}  {}".format(
            seconds, *sizes, **status(specular)), flush=True)
    stop(worker)


def tree_seconds(pid):
    """The processor time of a process and of all that it has started."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = [child for path in Path(f"/proc/{pid}/task").glob("*/children")
                    for child in path.read_text().split()]
    except OSError:
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(tree_seconds, children))


def bare(specular, options):
    """Both join one campaign, and are measured once both have fuzzed for a third of the time."""
    master = start_tls_master(specular, options.target)
    workers = {"bare": start_bare_worker(specular), "usual": Node(specular, "node").work()}
    url = f"{master.url}/api/v1/campaigns/{status(specular)['name']}/workers"

    def sample():
        with urllib.request.urlopen(url) as answer:
            rows = json.load(answer)["workers"]
        execs = {"bare" if "bare" in row["name"] else "usual": row["execs"] for row in rows}
        return {name: (execs.get(name, 0), tree_seconds(worker.pid))
                for name, worker in workers.items()}
    wait_until(lambda: all(execs for execs, _ in sample().values()), "both workers", 600)
    time.sleep(options.time / 3)
    before = sample()
    time.sleep(options.time)
    speeds = {}
    for name, (execs, seconds) in sample().items():
        execs, seconds = execs - before[name][0], seconds - before[name][1]
        speeds[name] = execs / seconds
        print(f"{name}: {execs} executions in {seconds:.1f} processor seconds")
    print(f"bare against usual: {speeds['bare'] / speeds['usual']:.2f}")


def main():
    measures = {measure.__name__: measure for measure in (load, store, spread, threads, soak, bare)}
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--time", type=int, default=60, help="seconds")
    parser.add_argument("--workers", type=int, help="simulated ones")
    parser.add_argument("--target", default="mruby", help="for bare")
    parser.add_argument("--share", type=float, default=1, help="of the 90-day store")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        specular = Specular(Path(folder))
        try:
            measures[options.measure](specular, options)
        finally:
            specular.stop_all()


if __name__ == "__main__":
    main()
