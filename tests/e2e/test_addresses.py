"""Host names that have several addresses."""

import socket
import subprocess

from campaigns import start_master, status, stop
from conftest import PATIENCE, wait_until
from isolation import isolated
from nodes import Node, port_of

HOSTS = """
::1 both
127.0.0.1 both
127.0.0.2 several
127.0.0.3 several
127.0.0.4 several
192.0.2.1 partly
127.0.0.1 partly
"""


def addresses_of(name):
    return [found[4][0] for found in socket.getaddrinfo(name, 0, type=socket.SOCK_STREAM)]


def assert_a_worker_joins(specular, node):
    worker = node.work()
    wait_until(lambda: status(specular)["workers"] == 1 or worker.poll() is not None, "the worker")
    stop(worker)
    assert "warning" not in worker.output()


@isolated(HOSTS)
def test_a_worker_reaches_a_master_that_does_not_serve_ipv6(specular, mruby):
    assert addresses_of("both") == ["::1", "127.0.0.1"]
    start_master(specular, mruby, "--listen", "0.0.0.0:0", "--advertise", "both:0")
    assert_a_worker_joins(specular, Node(specular, "node"))


@isolated(HOSTS)
def test_a_worker_goes_on_past_a_closed_port_and_another_master(specular, mruby):
    _, second, third = addresses_of("several")
    start_master(specular, mruby, "--listen", f"{third}:0", "--advertise", "several:0")
    start_master(specular, mruby, "--listen", f"{second}:{port_of(specular)}", "--dir", "other")
    assert_a_worker_joins(specular, Node(specular, "node"))


@isolated(HOSTS)
def test_a_master_listens_on_every_address_of_a_name_that_the_machine_has(specular, mruby):
    # With a route, the resolver puts the foreign address first.
    subprocess.run(["ip", "route", "add", "192.0.2.0/24", "dev", "lo"], check=True)
    for name, own in [("both", ["::1", "127.0.0.1"]), ("partly", ["127.0.0.1"])]:
        master = start_master(specular, mruby, "--listen", f"{name}:0")
        for address in own:
            socket.create_connection((address, port_of(specular)), PATIENCE).close()
        stop(master)
    refusal = specular("master", mruby, "--listen", "192.0.2.1:0", status=1).stderr
    assert "this machine has no such address" in refusal


@isolated(HOSTS)
def test_a_worker_stops_while_its_name_server_is_silent(specular, mruby):
    stop(start_master(specular, mruby, "--listen", "0.0.0.0:0", "--advertise", "unlisted:0"))
    settings = specular.folder / "resolv.conf"
    settings.write_text("nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    subprocess.run(["mount", "--bind", settings, "/etc/resolv.conf"], check=True)
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 53))
        server.settimeout(PATIENCE)
        worker = Node(specular, "node").work()
        assert b"unlisted" in server.recv(512)
        stop(worker)
