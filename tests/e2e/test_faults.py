"""Masters and workers that are interrupted or killed."""

import contextlib
import os
import select
import signal
import sqlite3
from pathlib import Path

import pytest

from campaigns import (assert_nothing_lost, await_output, await_progress, files_in, start_master,
                       start_worker, status, stop)
from conftest import PATIENCE, wait_until


def exported_corpus(specular, name):
    specular("export", "corpus", name)
    return files_in(specular.folder / name)


def assert_store_is_sound(specular):
    path = specular.folder / "specular-out" / "mruby.db"
    with contextlib.closing(sqlite3.connect(path)) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def descendants(process_id):
    """Each one's name, by its id."""
    children = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = path.read_text().partition("(")[2].rpartition(")")
            children.setdefault(int(rest.split()[1]), {})[int(path.parent.name)] = name
    found, parents = {}, [process_id]
    for parent in parents:
        found.update(children.get(parent, {}))
        parents.extend(children.get(parent, {}))
    return found


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_with_everything_saved(specular, mruby, how):
    process = specular.start("run", mruby, "--jobs", 1, start_new_session=True)
    before = await_progress(specular)
    os.killpg(process.pid, how)
    stop(process, how)
    after = status(specular)
    assert_nothing_lost(before, after)
    assert after["elapsed_seconds"] > before["elapsed_seconds"]
    assert specular("status").stdout in process.output()
    assert "warning" not in process.output()


def test_a_killed_run_loses_nothing_that_status_showed_and_resumes(specular, mruby):
    process = specular.start("run", mruby, "--jobs", 1)
    await_progress(specular)
    corpus, before = exported_corpus(specular, "before"), status(specular)
    process.kill()
    process.wait()
    killed = status(specular)
    assert_nothing_lost(before, killed)
    assert (killed["workers"], killed["running"]) == (0, False)

    process = specular.start("run", mruby, "--jobs", 1)
    assert_nothing_lost(killed, await_progress(specular, beyond=killed))
    stop(process)
    assert corpus.items() <= exported_corpus(specular, "after").items()
    assert_store_is_sound(specular)


@pytest.mark.parametrize("listen", [(), ("--listen", "127.0.0.1:0")], ids=["ipc", "tcp"])
def test_a_worker_outlasts_its_killed_master(specular, mruby, listen):
    master = start_master(specular, mruby, *listen)
    worker = start_worker(specular)
    before = await_progress(specular)
    master.kill()
    master.wait()
    await_output(worker, "cannot reach the master")
    killed = status(specular)
    assert_nothing_lost(before, killed)

    master = start_master(specular, mruby, *listen)
    assert await_progress(specular, beyond=killed)["workers"] == 1
    stop(worker, signal.SIGTERM)
    assert status(specular)["workers"] == 0
    stop(master)
    assert_store_is_sound(specular)


def test_a_killed_worker_leaves_no_interpreter_and_another_carries_on(specular, mruby):
    master = start_master(specular, mruby)
    worker = start_worker(specular)
    before = await_progress(specular)
    # While it is stopped it starts no process that this list would miss.
    worker.send_signal(signal.SIGSTOP)
    processes = descendants(worker.pid)
    handles = []
    for process_id in processes:
        with contextlib.suppress(ProcessLookupError):
            handles.append(os.pidfd_open(process_id))
    worker.kill()
    try:
        assert any("fast" in name for name in processes.values())
        wait_until(lambda: len(select.select(handles, [], [], 0)[0]) == len(handles),
                   "the interpreters to end")
    finally:
        for handle in handles:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)

    killed = status(specular)
    assert_nothing_lost(before, killed)
    assert start_worker(specular, "--time", 1).wait(PATIENCE) == 0
    assert status(specular)["execs"] > killed["execs"]
    stop(master)


def test_a_damaged_build_is_refused_and_a_lost_one_is_copied_again(specular, mruby):
    stop(start_master(specular, mruby))
    build = specular.folder / "specular-out" / "builds" / status(specular)["build"]
    (build / "stray").write_text("")
    assert "changed or damaged" in specular("master", mruby, status=1).stderr
    build.rename(specular.folder / "damaged")
    stop(start_master(specular, mruby))
    assert (build / "fast").exists()
