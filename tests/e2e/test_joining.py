"""Nodes that join over TLS, and peers that should not."""

import contextlib
import os
import shutil
import signal
import socket
import struct
import subprocess

from campaigns import await_output, await_progress, status, stop
from conftest import BINARY, PATIENCE, wait_until
from nodes import (ACK, ERROR, HELLO, PROGRAM, SIGNATURE, Node, Peer, join_file, port_of, setting,
                   start_tls_master)
from targets import copy_shipped


def test_a_node_needs_only_the_binary_and_the_join_file(specular, mruby):
    master = start_tls_master(specular, mruby)
    node = Node(specular, "node")
    (node.folder / "tools").mkdir()
    (node.folder / "tools" / "bwrap").symlink_to(shutil.which("bwrap"))
    result = subprocess.run(
        [shutil.copy(BINARY, node.folder), "worker", "--join", node.join, "--time", "1", "--jobs",
         "1"], env={"HOME": node.folder, "PATH": node.folder / "tools"}, cwd=node.folder,
        capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    assert status(specular)["corpus"] > 0
    stop(master)
    assert "warning" not in master.output()
    assert setting(node.join, "token") not in master.output() + result.stderr


def test_workers_share_a_fetched_build_and_replace_a_damaged_one(specular, mruby):
    start_tls_master(specular, mruby)
    node = Node(specular, "node")
    workers = [node.work("--time", 1) for _ in range(2)]
    assert [worker.wait(PATIENCE) for worker in workers] == [0, 0]
    assert sum(worker.output().count("fetching the build") for worker in workers) == 1

    (node.cache / "fetched" / status(specular)["build"] / "fast").write_text("damaged")
    worker = node.work("--time", 1)
    assert worker.wait(PATIENCE) == 0
    assert "changed or damaged" in worker.output() and "fetching the build" in worker.output()


def test_what_one_node_finds_reaches_another(specular, mruby):
    start_tls_master(specular, mruby)
    peer = Peer(join_file(specular)).greet()
    assert peer.read_news() == []
    assert Node(specular, "node").work("--time", 1).wait(PATIENCE) == 0
    kinds, figures = [kind for kind, _ in peer.read_news()], status(specular)
    assert kinds.count(SIGNATURE) == figures["signatures"] > 0
    assert kinds.count(PROGRAM) == figures["corpus"] - figures["retired"] > 0


def test_both_sides_say_why_a_worker_is_refused(specular, mruby):
    stop(start_tls_master(specular, mruby))
    node, port = Node(specular, "node"), port_of(specular)
    (specular.folder / "specular-out" / "master.pem").unlink()
    master = start_tls_master(specular, mruby, port=port)
    message = node("worker", "--join", node.join, status=1).stderr
    assert "its certificate is not the one in the join file" in message
    await_output(master, "from 127.0.0.1: the TLS handshake failed")

    node.join.write_text(join_file(specular).read_text().replace("token = ", "token = 0"))
    assert "the token is wrong" in node("worker", "--join", node.join, status=1).stderr
    await_output(master, "from 127.0.0.1: the token is wrong")

    for version, processor, reason in [(99, os.uname().machine, "protocol version 99 is not"),
                                       (1, "abacus", "has the processor abacus")]:
        peer = Peer(join_file(specular))
        kind, (text, lasting, *_) = peer.ask(HELLO, ["far", processor], version)
        assert kind == ERROR and lasting and reason in text
        await_output(master, reason)


def test_a_replaced_token_shuts_out_only_the_nodes_that_lack_it(specular, mruby):
    master = start_tls_master(specular, mruby)
    left_out = Node(specular, "left-out")
    stale = left_out.work()
    follower = left_out.start("worker", "--join", join_file(specular), "--jobs", 1)
    wait_until(lambda: status(specular)["workers"] == 2, "both workers")
    specular("token", "replace")
    assert stale.wait(PATIENCE) == 1
    assert "the token is wrong" in stale.output()
    await_progress(specular, beyond=status(specular))
    stop(follower)
    stop(master)


def test_a_running_worker_follows_its_campaign_to_a_new_build(specular, mruby):
    master = start_tls_master(specular, mruby)
    worker, port = Node(specular, "node").work(), port_of(specular)
    before = await_progress(specular)
    stop(master)
    target = copy_shipped(mruby, specular.folder / "own" / mruby)
    with (target / "target.ini").open("a") as settings:
        settings.write("\n[crashes]\nignored_frames = no_such_function\n")
    specular.environment["SPECULAR_PATH"] = str(target.parent)
    specular("retarget", mruby)
    moved = status(specular)
    assert moved["build"] != before["build"]

    start_tls_master(specular, mruby, port=port)
    await_output(worker, f"fetching the build {moved['build']}")
    await_progress(specular, beyond=moved)
    stop(worker)


def test_bad_peers_are_dropped_and_the_others_are_served(specular, mruby):
    master = start_tls_master(specular, mruby)
    join = join_file(specular)
    good = Peer(join).greet()
    with contextlib.ExitStack() as stack:
        silent, garbled, *_ = (
            stack.enter_context(socket.create_connection(("127.0.0.1", port_of(specular))))
            for _ in range(100))
        garbled.sendall(b"GET / HTTP/1.0\r\n\r\n")
        await_output(master, "the TLS handshake failed")

        assert Peer(join).send(struct.pack(">I", 5000) + bytes(5000)) is None
        oversized = Peer(join).greet()
        oversized.socket.sendall(struct.pack(">I", 1 << 30))
        assert oversized.stream.read(1) == b""
        malformed = Peer(join).greet()
        assert malformed.batch(records=b"\xdd\xff\xff\xff\xff")[0] == ERROR
        assert malformed.batch() is None

        assert good.batch(execs=3)[0] == ACK
        silent.settimeout(PATIENCE)
        assert silent.recv(1) == b""
        await_output(master, "it fell silent")
    assert good.batch(execs=4)[0] == ACK
    assert status(specular)["execs"] == 7
    stop(master)


def test_a_crowd_from_one_address_keeps_no_other_waiting_for_its_handshake(specular, mruby):
    master = start_tls_master(specular, mruby)
    port = ("127.0.0.1", port_of(specular))
    with contextlib.ExitStack() as stack:
        *_, last = (stack.enter_context(socket.create_connection(port, PATIENCE, ("127.0.0.2", 0)))
                    for _ in range(900))
        last.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert Peer(join_file(specular)).greet().batch()[0] == ACK
        assert "127.0.0.2" not in master.output()
        stop(master)


def test_a_peer_that_floods_is_dropped(specular, mruby):
    master = start_tls_master(specular, mruby)
    peer = Peer(join_file(specular))
    with contextlib.suppress(OSError):
        peer.socket.sendall(peer.frame(HELLO, ["peer", os.uname().machine]) * 20000)
    await_output(master, "it floods the master")
    assert Peer(join_file(specular)).greet().batch()[0] == ACK


def test_the_next_worker_sends_the_spool_of_one_that_ended_without_its_master(specular, mruby):
    for how in (signal.SIGTERM, signal.SIGKILL):
        master = start_tls_master(specular, mruby)
        node = Node(specular, how.name)
        worker = node.work()
        await_progress(specular, beyond=status(specular))
        master.kill()
        wait_until(lambda: list(node.cache.glob("spool/*/*/finds")) and
                   list(node.cache.glob("spool/*/*/counts")), "the spool")
        worker.send_signal(how)
        assert worker.wait(PATIENCE) == (0 if how == signal.SIGTERM else -how)
        before = status(specular)

        master = start_tls_master(specular, mruby, port=port_of(specular))
        worker = node.work("--time", 1)
        assert worker.wait(PATIENCE) == 0
        assert "sent what an earlier worker had spooled" in worker.output()
        assert status(specular)["execs"] > before["execs"] and node.spools() == []
        stop(master)
