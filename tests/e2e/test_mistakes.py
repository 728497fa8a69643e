"""Each mistake gets its cause named, the right exit status, and no damage."""

import ctypes
import re
import socket

import pytest

from campaigns import files_in, get, start_master, stop

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


@pytest.fixture
def port():
    """One that is in use."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def obey_permissions():
    """Has root obey them too. For another user it fails, and need not work."""
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


def test_every_command_has_help_with_an_example(specular):
    commands = re.findall(r"^  (\w+(?: [a-z]+)?)  +[A-Z]", specular("--help").stdout, re.M)
    assert {"run", "master", "worker", "status", "crashes", "export"} <= set(commands)
    for command in commands:
        assert f"Example:\n  specular {command}" in specular(*command.split(), "--help").stdout


@pytest.mark.parametrize("line, exit_status, message", [
    ("run mrubi", 2, "unknown target 'mrubi'; did you mean 'mruby'?"),
    ("master mruby ../x", 2, "cannot run ../x: No such file"),
    ("run mruby mruby", 2, "named twice"),
    ("run", 2, "needs TARGET"),
    ("rum mruby", 2, "did you mean 'run'?"),
    ("run mruby --job 2", 2, "did you mean '--jobs'?"),
    ("run mruby --jobs 0", 2, "--jobs takes a whole number from 1"),
    ("run mruby --time 10x", 2, "--time takes a duration"),
    ("run mruby --time", 2, "--time needs a value"),
    ("run mruby --http nonsense", 2, "is not HOST:PORT"),
    ("run mruby --without hooks,luck", 2, "--without: 'luck' is none of reflection, counts"),
    ("worker", 2, "needs --join"),
    ("worker --join missing.conf", 1, "missing.conf: No such file"),
    ("export cake out", 2, "choose corpus, crashes or knowledge"),
    ("export corpus out", 1, "no campaign in specular-out"),
    ("status", 1, "start one with 'specular run TARGET'"),
    ("crashes --url http://", 1, "not a URL"),
])
def test_a_wrong_command_line_leaves_nothing_behind(specular, line, exit_status, message):
    result = specular(*line.split(), status=exit_status)
    assert message in result.stderr and result.stdout == ""
    assert list(specular.folder.iterdir()) == []


@pytest.mark.parametrize("command, flag", [("run", "--http"), ("master", "--listen")])
def test_a_named_port_that_is_in_use(specular, port, command, flag):
    message = specular(command, "mruby", flag, f"127.0.0.1:{port}", status=1).stderr
    assert f"{port}: the port is in use; name another with {flag}" in message
    assert list(specular.folder.iterdir()) == []


def test_a_url_at_which_nothing_listens(specular):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{unused.getsockname()[1]}"
        message = specular("status", "--url", url, status=1).stderr
    assert f"cannot read the master at {url}" in message


@pytest.mark.parametrize("folder", ["locked", "locked/out"])
def test_an_unwritable_folder(specular, folder):
    (specular.folder / "locked").mkdir(0o555)
    result = specular("run", "mruby", "--time", 1, "--dir", folder, status=1,
                      preexec_fn=obey_permissions)
    assert f"{folder}: Permission denied; name another folder with --dir" in result.stderr
    assert list((specular.folder / "locked").iterdir()) == []


@pytest.mark.parametrize("name", ["thesis.txt", "mruby.db"])
def test_a_folder_that_holds_something_else(specular, name):
    (specular.folder / name).write_text("mine")
    message = specular("run", "mruby", "--time", 1, "--dir", ".", status=1).stderr
    assert f"holds something else, such as '{name}'" in message
    assert "Not a directory" in specular("run", "mruby", "--dir", name, status=1).stderr
    assert files_in(specular.folder) == {name: b"mine"}


def test_a_folder_that_another_master_holds(specular, mruby):
    master = start_master(specular, mruby)
    join = (specular.folder / "specular-out" / "join.conf").read_text()
    message = specular("run", mruby, "--time", 1, status=1).stderr
    assert f"held by another master (process {master.pid})" in message
    assert (specular.folder / "specular-out" / "join.conf").read_text() == join
    assert get(master.url + "/api/v1/campaigns")[1]["campaigns"][0]["running"]
    stop(master)


def test_a_worker_with_a_wrong_token_or_campaign(specular, mruby):
    master = start_master(specular, mruby)
    join = specular.folder / "specular-out" / "join.conf"
    (specular.folder / "old.conf").write_text(join.read_text().replace("token = ", "token = 0"))
    assert "the token is wrong" in specular("worker", "--join", "old.conf", status=1).stderr
    message = specular("worker", "--join", join, "--campaign", "mrubi", status=1).stderr
    assert "did you mean 'mruby'?" in message
    stop(master)
    assert "refused a connection from this machine: the token is wrong" in master.output()
