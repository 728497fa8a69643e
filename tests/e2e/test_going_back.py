"""A master whose folder is put back to an earlier state, under workers that run on."""

import shutil
import signal
import subprocess

import pytest

from campaigns import await_output, await_progress, status, stop
from conftest import wait_until
from nodes import ACK, Node, Peer, join_file, port_of, program, start_tls_master
from stores import crash, home, made_up_crashes, sql

LOST, OVERTAKING = 1 << 40, 1 << 41


class Cluster:
    def __init__(self, specular, name):
        self.specular, self.name, self.workers = specular, name, []
        self.store = home(specular) / f"{name}.db"
        self.master = start_tls_master(specular, name)

    def add_worker(self):
        self.workers.append(Node(self.specular, f"node-{len(self.workers)}").work())
        wait_until(lambda: len(self.batches()) == len(self.workers), "the worker to join")

    def batches(self):
        return dict(sql(self.store, "SELECT id, batch FROM workers WHERE name != 'peer'"))

    def await_syncs(self):
        """Until every worker has had an ack that was written after now."""
        before = self.batches()
        wait_until(lambda: all(self.batches()[each] > before[each] + 1 for each in before),
                   "the workers to sync")

    def send(self, records):
        assert Peer(join_file(self.specular)).greet().batch(records)[0] == ACK

    def start_master(self):
        self.master = start_tls_master(self.specular, self.name, port=port_of(self.specular))

    def signal_workers(self, how):
        for worker in self.workers:
            worker.send_signal(how)

    def holdings(self):
        tables = {"edges": "edge", "types": "name", "samples": "bucket"}
        return {(table, value) for table, column in tables.items()
                for value, in sql(self.store, f"SELECT {column} FROM {table}")}


def copy_folder(source, destination):
    shutil.rmtree(destination, ignore_errors=True)
    subprocess.run(["cp", "-a", source, destination], check=True)


@pytest.mark.parametrize("way", ["copy", "backup"])
def test_workers_hand_in_again_all_that_they_found_or_read(specular, mruby, way):
    cluster, saved = Cluster(specular, mruby), specular.folder / "saved"
    cluster.add_worker()
    stop(cluster.master)
    if way == "copy":
        copy_folder(home(specular), saved)
    else:
        specular("backup", saved)
    early = cluster.holdings()

    # The second worker is one that the copy never heard of, and the peer never comes back.
    cluster.start_master()
    cluster.add_worker()
    await_progress(specular, beyond=status(specular))
    cluster.send(crash(7) + program(LOST, [1, 2, 3], novelty=LOST))
    cluster.await_syncs()
    late = cluster.holdings()
    assert len(late) > len(early)
    cluster.await_syncs()
    cluster.signal_workers(signal.SIGSTOP)
    stop(cluster.master)
    (read,), = sql(cluster.store, "SELECT max(position) FROM journal")

    if way == "copy":
        copy_folder(saved, home(specular))
    else:
        specular("restore", saved)
    cluster.start_master()
    assert made_up_crashes(specular) == {}
    cluster.send(b"".join(program(OVERTAKING + i, novelty=OVERTAKING + i) for i in range(read)))
    cluster.signal_workers(signal.SIGCONT)
    for worker in cluster.workers:
        await_output(worker, "the master has gone back in time")
    wait_until(lambda: late <= cluster.holdings(), "the master to have it all again")

    wait_until(lambda: sql(cluster.store, "SELECT 1 FROM programs WHERE id = ?", LOST), "a program")
    assert cluster.master.output().count("has gone back in time") == 1
    assert made_up_crashes(specular) == {"made_up_7": "A made-up report.\n"}
    assert sql(cluster.store, "SELECT edges, source FROM programs WHERE id = ?", LOST) == [
        (3, b"v0 = %d\n" % LOST)]
    for worker in cluster.workers:
        stop(worker, signal.SIGTERM)
