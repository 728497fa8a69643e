#!/usr/bin/python3
"""A master and two workers, as three hosts, through kills, a partition, packet loss and a full
disk: chaos.py EMPTY_FOLDER KILLS [SEED]

It moves into namespaces of its own first. They have no way out, and all in them ends with it."""

import contextlib
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

from campaigns import assert_nothing_lost, await_output, await_progress, files_in, status, stop
from conftest import BINARY, PATIENCE, Specular, wait_until
from nodes import ACK, HINT, PROGRAM, SIGNATURE, Node, Peer, join_file, program

INSIDE = "SPECULAR_CHAOS_INSIDE"
BUCKET = 7


def run(command):
    """Debian keeps tc where an ordinary user's PATH does not lead."""
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    subprocess.run(command.split(), check=True, env={**os.environ, "PATH": path})


class Host:
    """A network namespace on the bridge, and the one command that runs in it."""

    def __init__(self, number, runner, *words):
        self.port, self.runner, self.words = f"port{number}", runner, words
        self.enter = f"ip netns exec host{number}"
        run(f"ip netns add host{number}")
        run(f"ip link add name {self.port} type veth peer name wire netns host{number}")
        run(f"ip link set {self.port} master switch up")
        run(f"{self.enter} ip address add 192.0.2.{number}/24 dev wire")
        run(f"{self.enter} ip link set wire up")
        run(f"{self.enter} ip link set lo up")
        self.start()

    def start(self, *more):
        log = self.runner.folder / f"{self.port}.log"
        start = log.stat().st_size if log.exists() else 0
        with log.open("ab") as stream:
            self.process = subprocess.Popen(
                [*self.enter.split(), BINARY, *self.words, *more], cwd=self.runner.folder,
                env=self.runner.environment, stdout=stream, stderr=stream)
        self.process.output = lambda: log.read_bytes()[start:].decode(errors="replace")

    def kill_and_restart(self, pause):
        assert self.process.poll() is None, self.process.output()
        self.process.kill()
        self.process.wait()
        time.sleep(pause)
        self.start()


class Ledger(threading.Thread):
    """A worker whose batches are known: each is one program and one hit. It keeps a replica."""

    def __init__(self, join):
        super().__init__(daemon=True)
        self.join_file, self.peer, self.replica = join, Peer(join).greet(), {}
        self.ending = threading.Event()

    def run(self):
        settled = False
        while not (self.ending.wait(0.1) and settled):
            number, answer = self.peer.number + 1, None
            with contextlib.suppress(OSError):
                answer = self.peer.batch(program(number, novelty=number), crashes=[[BUCKET, 1]])
                if not answer:
                    self.peer.connect(self.join_file)
                    self.peer.greet()
            settled = bool(answer) and answer[0] == ACK
            if settled:
                self.replica.update(by_identity(self.peer.news_in(answer)))
            else:
                time.sleep(0.1)


def by_identity(records):
    return {(kind, str(fields if kind in (SIGNATURE, HINT) else fields[0])): fields
            for kind, fields in records}


class Cluster:
    def __init__(self, folder):
        self.specular = Specular(folder)
        self.disk = folder / "specular-out"
        self.disk.mkdir()
        run("mount -t tmpfs tmpfs /run")
        run(f"mount -t tmpfs -o size=256m tmpfs {self.disk}")
        run("ip link add name switch up type bridge")
        run("ip address add 192.0.2.9/24 dev switch")
        self.master = Host(1, self.specular, "master", "mruby", "--listen", "0.0.0.0:7700",
                           "--advertise", "192.0.2.1:7700")
        await_output(self.master.process, "add workers with")
        self.nodes = [Node(self.specular, name) for name in ("left", "right")]
        self.workers = [Host(number, node, "worker", "--join", node.join, "--jobs", "1", "--wait",
                             "10m") for number, node in enumerate(self.nodes, 2)]
        self.ledger = Ledger(join_file(self.specular))
        self.ledger.start()
        self.shown = await_progress(self.specular)

    def check(self):
        before, self.shown = self.shown, status(self.specular)
        assert_nothing_lost(before, self.shown)

    def recover(self):
        self.check()
        await_progress(self.specular, beyond=self.shown)

    def kill(self, chance):
        time.sleep(chance.uniform(0, 2))
        self.check()
        chance.choice([self.master, *self.workers]).kill_and_restart(chance.uniform(0, 1))
        self.check()

    def partition(self):
        node, worker = self.nodes[0], self.workers[0]
        wait_until(lambda: "valid" in worker.process.output(), "the worker to fuzz")
        run(f"ip link set {worker.port} nomaster")
        wait_until(node.spools, "the spool of the worker that is cut off")
        worker.kill_and_restart(0)
        run(f"ip link set {worker.port} master switch")
        wait_until(lambda: not node.spools(), "the spool to be handed in")

    def lose_packets(self, chance):
        """Not every kernel has netem, and a queue that overflows loses packets too."""
        port = self.master.port
        run(f"tc qdisc add dev {port} root tbf rate 200kbit burst 4k limit 4k")
        show = f"tc -s qdisc show dev {port}"
        wait_until(lambda: "(dropped 0," not in subprocess.getoutput(show), "packets to be lost")
        self.kill(chance)
        run(f"tc qdisc del dev {port} root")

    def fill_disk(self):
        ballast = self.disk / "ballast"
        with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as file:
            while file.write(bytes(1 << 20)):
                pass
        wait_until(lambda: status(self.specular)["cannot_save"], "a commit to fail")
        await_output(self.master.process, "cannot save campaign 'mruby'.*full")
        self.master.kill_and_restart(0)
        await_output(self.master.process, "add workers with")
        self.check()
        ballast.unlink()
        self.recover()
        wait_until(lambda: not status(self.specular)["cannot_save"], "status to clear")

    def settle(self):
        for worker in self.workers:
            await_output(worker.process, "fuzzing with")
            stop(worker.process)
            worker.start("--time", "1")
        assert [worker.process.wait(PATIENCE) for worker in self.workers] == [0, 0]
        assert [node.spools() for node in self.nodes] == [[], []]
        self.ledger.ending.set()
        self.ledger.join(PATIENCE)
        assert not self.ledger.is_alive()

    def audit(self):
        sent = self.ledger.peer.number
        replica = {**self.ledger.replica, **by_identity(self.ledger.peer.read_news())}
        fresh = by_identity(Peer(join_file(self.specular)).greet().read_news())
        stop(self.master.process)
        self.check()
        own = {(PROGRAM, str(number)) for number in range(1, sent + 1)}
        assert own <= fresh.keys()
        assert all(replica[key] == fields for key, fields in fresh.items() if key not in own)
        assert {kind for kind, _ in replica.keys() - fresh.keys()} <= {PROGRAM}
        assert len(replica.keys() - fresh.keys()) <= self.shown["retired"]

        self.specular("export", "corpus", "corpus")
        assert len(files_in(self.specular.folder / "corpus")) == self.shown["corpus"]
        with contextlib.closing(sqlite3.connect(self.disk / "mruby.db")) as store:
            def answer(query):
                return store.execute(query).fetchone()[0]
            assert answer("PRAGMA integrity_check") == "ok"
            assert answer(f"SELECT hits FROM crashes WHERE bucket = {BUCKET}") == sent
            assert answer("SELECT sum(execs) FROM workers") == self.shown["execs"]
        print(f"{sent} known batches counted once; {len(fresh)} records in both replicas")


def main():
    if INSIDE not in os.environ:
        os.execvpe("unshare", ["unshare", "--map-root-user", "--net", "--pid", "--kill-child",
                               "--mount-proc", sys.executable, *sys.argv],
                   {**os.environ, INSIDE: "1"})
    assert os.getpid() == 1, "it must run in namespaces of its own"
    seed = sys.argv[3] if len(sys.argv) > 3 else os.urandom(4).hex()
    print("seed", seed, flush=True)
    cluster, chance = Cluster(Path(sys.argv[1]).resolve()), random.Random(seed)
    cluster.partition()
    cluster.lose_packets(chance)
    cluster.recover()
    cluster.fill_disk()
    for _ in range(int(sys.argv[2])):
        cluster.kill(chance)
    cluster.recover()
    cluster.settle()
    cluster.audit()


if __name__ == "__main__":
    main()
