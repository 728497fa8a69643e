"""Host names that have several addresses."""

import socket
import subprocess

from campaigns import await_output, start_master, status, stop
from conftest import PATIENCE, wait_until
from isolation import isolated
from nodes import Node, port_of

HOSTS = """
::1 both
127.0.0.1 both
127.0.0.2 several
127.0.0.3 several
127.0.0.4 several
2001:db8::1 partly
127.0.0.1 partly
"""


def addresses_of(name):
    return [found[4][0] for found in socket.getaddrinfo(name, 0, type=socket.SOCK_STREAM)]


def add_ipv4():
    subprocess.run(["ip", "address", "add", "192.0.2.2/32", "dev", "lo"], check=True)


def prefer_the_foreign_address():
    add_ipv4()
    subprocess.run(["ip", "address", "add", "2001:db8::2/64", "dev", "lo", "nodad"], check=True)
    assert addresses_of("partly") == ["2001:db8::1", "127.0.0.1"]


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
    prefer_the_foreign_address()
    for name, own in [("both", ["::1", "127.0.0.1"]), ("partly", ["127.0.0.1"])]:
        master = start_master(specular, mruby, "--listen", f"{name}:0")
        for address in own:
            socket.create_connection((address, port_of(specular)), PATIENCE).close()
        stop(master)
    refusal = specular("master", mruby, "--listen", "192.0.2.1:0", status=1).stderr
    assert "this machine has no such address" in refusal


@isolated(HOSTS)
def test_a_name_with_an_ipv6_address_works_on_a_machine_without_ipv6(specular, mruby):
    add_ipv4()
    master = start_master(specular, mruby, "--listen", "partly:0")
    node = Node(specular, "node")
    assert_a_worker_joins(specular, node)
    stop(master)
    await_output(node.work(), "nothing listens there")


@isolated(HOSTS)
def test_http_is_served_though_the_first_address_is_another_machines(specular, mruby):
    prefer_the_foreign_address()
    master = specular.start("master", mruby, "--http", "partly:0")
    port = await_output(master, r"http://partly:(\d+)")[1]
    socket.create_connection(("127.0.0.1", port), PATIENCE).close()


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
