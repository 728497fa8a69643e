#!/usr/bin/python3
"""Measures a master and its workers, on mruby and over loopback. docs/cluster.md has the figures.

swarm    simulated workers, with a restart of the master half-way
store    the start, `status` and a new worker on a synthetic 90-day store
spread   how soon a program of one node's is at another
threads  two threads of one worker against two campaigns
soak     memory and descriptors over time
"""

import argparse
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from campaigns import await_progress, start_master, status, stop  # noqa: E402
from conftest import ROOT, Specular  # noqa: E402
from nodes import Node, Peer, join_file, port_of, start_tls_master  # noqa: E402

TOOLS = ROOT / "build" / "tests" / "bench"


def megabytes(process, field="VmRSS"):
    text = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", text)[1]) // 1024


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


def swarm(specular, options):
    def serve(again):
        if options.local:
            return start_master(specular, "mruby")
        return start_tls_master(specular, "mruby", port=port_of(specular) if again else 0)

    master, half, log = serve(False), options.time / 2, specular.folder / "log"
    with log.open("w") as stream:
        workers = subprocess.Popen([TOOLS / "swarm", join_file(specular), str(options.workers),
                                    str(options.time)], stdout=stream)
    specular.started.append(workers)
    starts, spent = [], 0
    for phase in ("joining", "reconnecting"):
        if starts:
            master.kill()
            master.wait()
            master = serve(True)
        starts.append((phase, time.monotonic()))
        time.sleep(half / 2)
        rush = cpu_seconds(master)
        time.sleep(half / 2 - 1)
        print(f"{phase}: {status(specular)['workers']} workers; the master used "
              f"{rush / (half / 2):.2f} cores, then "
              f"{(cpu_seconds(master) - rush) / (half / 2 - 1):.2f}, and at most "
              f"{megabytes(master, 'VmHWM')} MB")
        spent += cpu_seconds(master)
    workers.wait()
    answers = [(float(at), kind, float(took))
               for at, kind, took in map(str.split, log.read_text().splitlines())]
    print(f"{1000 * spent / len(answers):.2f} ms of the master's CPU for each answer")
    for phase, start in starts:
        for begin, name in ((start, phase), (start + half / 2, "then")):
            for wanted in ("hello", "batch"):
                took = [took for at, kind, took in answers
                        if kind == wanted and begin <= at < begin + half / 2]
                if took:
                    print(f"{name}, {wanted}: {percentiles(took)}")


def store(specular, options):
    specular("run", "mruby", "--jobs", 1, "--time", 10)
    home = specular.folder / "specular-out"
    subprocess.run([TOOLS / "synthetic_store", home, "mruby", str(options.share)], check=True)
    before = status(specular)
    print(f"{before['corpus']} programs, {(home / 'mruby.db').stat().st_size >> 20} MB")
    master, seconds = timed(lambda: start_tls_master(specular, "mruby"))
    print(f"the master starts in {seconds:.2f} s")
    print("status:", percentiles([timed(lambda: status(specular))[1] for _ in range(20)]))
    worker = Node(specular, "node").work()
    seconds = timed(lambda: await_progress(specular, beyond=before))[1]
    print(f"a new worker's first executions are saved after {seconds:.1f} s")
    time.sleep(options.time)
    print(f"{options.time} s later: master {megabytes(master)} MB, worker {megabytes(worker)} MB")


def spread(specular, options):
    """A find waits for its finder's next batch, and then for the next one of the other node."""
    start_tls_master(specular, "mruby")
    peer, worker = Peer(join_file(specular)).greet(), Node(specular, "node").work()
    await_progress(specular)
    arrivals, end = [], time.monotonic() + options.time
    while time.monotonic() < end:
        if peer.read_news():
            arrivals.append(time.monotonic())
        time.sleep(0.02)
    gaps = [later - earlier for earlier, later in zip(arrivals, arrivals[1:])]
    print(f"gaps between a worker's batches: {percentiles(gaps)}; a find takes two at most")
    stop(worker)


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
    master = start_tls_master(specular, "mruby")
    worker = Node(specular, "node").work()
    print("seconds  corpus  master MB  descriptors  worker MB  descriptors")
    for step in range(1, 11):
        time.sleep(options.time / 10)
        sizes = [f"{megabytes(process):9}  {len(os.listdir(f'/proc/{process.pid}/fd')):11}"
                 for process in (master, worker)]
        print(f"{options.time * step // 10:7}  {status(specular)['corpus']:6}  " + "  ".join(sizes),
              flush=True)
    stop(worker)


def main():
    measures = {measure.__name__: measure for measure in (swarm, store, spread, threads, soak)}
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--time", type=int, default=60, help="seconds")
    parser.add_argument("--workers", type=int, default=1000, help="of the swarm")
    parser.add_argument("--local", action="store_true", help="the swarm without TLS")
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
