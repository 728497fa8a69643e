"""Nodes with caches of their own, and a peer that speaks the master's protocol by hand."""

import os
import re
import shutil
import socket
import ssl
import struct
import subprocess

import msgpack

from campaigns import await_output, start_master
from conftest import BINARY, PATIENCE, Specular

ERROR, HELLO, HELLO_REPLY, BATCH, ACK = range(5)
PROGRAM, TYPE, SIGNATURE, HINT, CRASH, PENDING_CRASH = range(6)
MASTER_NAME = "specular-master"
NODE = BINARY.parent / "cli" / "node" / "specular"


def start_tls_master(specular, *words, port=0):
    return start_master(specular, *words, "--listen", f"127.0.0.1:{port}")


def join_file(specular):
    return specular.folder / "specular-out" / "join.conf"


def setting(path, key):
    return re.search(rf"^{key} = (.*)", path.read_text(), re.MULTILINE)[1]


def address_in(join):
    host, _, port = setting(join, "address").partition("//")[2].rpartition(":")
    return host, int(port)


def trust_of(join):
    lines = re.findall(r"^certificate = (.*)", join.read_text(), re.MULTILINE)
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(cadata="\n".join([ssl.PEM_HEADER, *lines, ssl.PEM_FOOTER]))
    return trust


def port_of(specular):
    return address_in(join_file(specular))[1]


class Node(Specular):
    """Has a copy of the master's join.conf, and an empty cache. It is stopped with the master."""

    def __init__(self, master, name):
        super().__init__(master.folder / name)
        self.folder.mkdir()
        self.started = master.started
        self.cache = self.folder / "cache" / "specular"
        self.environment["XDG_CACHE_HOME"] = str(self.cache.parent)
        self.join = self.folder / "join.conf"
        shutil.copy(join_file(master), self.join)

    def work(self, *words, **options):
        return self.start("worker", "--join", self.join, "--jobs", 1, *words, **options)

    def spools(self):
        return list(self.cache.glob("spool/*/[!.]*"))


def start_logged(specular, name, *words):
    """As `specular.start`, for any program."""
    log = specular.folder / f"{name}.log"
    with log.open("wb") as stream:
        process = subprocess.Popen(words, cwd=specular.folder, env=specular.environment,
                                   stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
    process.output = lambda: log.read_text(errors="replace")
    specular.started.append(process)
    return process


def start_bare_worker(specular):
    """Its host is `bare`, and its root has only the node's binary, join.conf, /proc and /dev."""
    root = specular.folder / "root"
    root.mkdir()
    shutil.copy(NODE, root)
    shutil.copy(join_file(specular), root)
    worker = start_logged(
        specular, "worker", "bwrap", "--unshare-user", "--unshare-pid", "--unshare-uts",
        "--hostname", "bare", "--clearenv", "--die-with-parent", "--bind", root, "/",
        "--proc", "/proc", "--dev", "/dev", "--chdir", "/",
        "/specular", "worker", "--join", "join.conf", "--jobs", "1", "--seed", "1")
    await_output(worker, "fetching the build")
    return worker


def packed(*values):
    return b"".join(map(msgpack.packb, values))


def program(number, edges=(), novelty=0):
    """A made-up record, which no fuzzer can decode. Its edges rise, by less than 128 each."""
    gaps = bytes(edge - earlier - 1 for earlier, edge in zip([-1, *edges], edges))
    return packed(PROGRAM, [number, b"?", b"v0 = %d\n" % number, [], gaps, 1, False, novelty])


def unpack_all(page):
    unpacker = msgpack.Unpacker(unicode_errors="replace")
    unpacker.feed(page)
    return list(unpacker)


class Peer:
    """One TLS connection to the master of a test, whose certificate it checks."""

    def __init__(self, join):
        self.worker = int.from_bytes(os.urandom(7))
        self.number = 0
        self.cursor = [0, 0, 0]
        self.campaign = self.build = None
        self.connect(join)

    def connect(self, join):
        self.token = setting(join, "token")
        self.socket = trust_of(join).wrap_socket(
            socket.create_connection(address_in(join), PATIENCE), server_hostname=MASTER_NAME)
        self.stream = self.socket.makefile("rb")

    def frame(self, kind, body, version=1):
        message = packed(version, self.token, kind, body)
        return struct.pack(">I", len(message)) + message

    def send(self, frame):
        """Returns the answer's kind and body, or None if the master hangs up."""
        try:
            self.socket.sendall(frame)
            size, = struct.unpack(">I", self.stream.read(4))
            return unpack_all(self.stream.read(size))[2:] or None
        except (OSError, struct.error):
            return None

    def ask(self, kind, body, version=1):
        return self.send(self.frame(kind, body, version))

    def greet(self):
        answer = self.ask(HELLO, ["peer", os.uname().machine])
        if not answer or answer[0] != HELLO_REPLY:
            raise ConnectionError(answer)
        self.campaign, self.build = answer[1][0][0][:2]
        return self

    def batch(self, records=b"", execs=0, crashes=()):
        """Sends the next batch, or again one that had no ack. Returns the answer."""
        answer = self.ask(BATCH, [
            self.campaign, self.build, self.worker, "peer", 1, self.number + 1, 0, False, False,
            self.cursor, records, [execs, 0, 0, 0, [], [], list(crashes)]])
        if answer and answer[0] == ACK:
            self.number, self.cursor = answer[1][:2]
        return answer

    @staticmethod
    def news_in(ack):
        """The kind and the fields of each record."""
        values = unpack_all(ack[1][4])
        return list(zip(values[::2], values[1::2]))

    def read_news(self):
        """All that others have added since the last ack."""
        records, more = [], True
        while more:
            ack = self.batch()
            records += self.news_in(ack)
            more = ack[1][2]
        return records
