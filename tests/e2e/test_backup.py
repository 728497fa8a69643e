"""Backups, and stores that are damaged or of another version."""

import contextlib
import shutil
import sqlite3

import pytest

from campaigns import (assert_nothing_lost, await_output, await_progress, files_in, start_master,
                       status, stop)
from conftest import ROOT
from nodes import Node, port_of, start_tls_master

FIRST_VERSION = ROOT / "tests" / "fixtures" / "store" / "version-1.sql"


def home(specular):
    return specular.folder / "specular-out"


def tables_of(path):
    with contextlib.closing(sqlite3.connect(path)) as store:
        return sorted(store.execute("SELECT name, sql FROM sqlite_schema"))


def damage(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xaa" * 64)


@pytest.fixture
def backup(specular, mruby):
    specular("run", mruby, "--time", 1, "--jobs", 1)
    specular("backup", "backup")
    return specular.folder / "backup"


def test_a_running_campaign_moves_to_an_empty_machine_and_its_worker_follows(specular, mruby):
    master = start_tls_master(specular, mruby)
    worker, port = Node(specular, "node").work(), port_of(specular)
    before = await_progress(specular)
    specular("backup", "backup")
    assert (specular.folder / "backup").stat().st_mode & 0o077 == 0
    stop(master)
    shutil.rmtree(home(specular))

    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "empty")
    assert "specular master mruby" in specular("restore", "backup").stdout
    assert {path.stat().st_mode & 0o077 for path in home(specular).iterdir()
            if path.is_file() and path.name != "master.lock"} == {0}
    restored = status(specular)
    assert_nothing_lost(before, restored)
    start_tls_master(specular, mruby, port=port)
    await_output(worker, "was restored; joining anew")
    await_progress(specular, beyond=status(specular))
    stop(worker)
    assert not (specular.folder / "empty").exists()


def test_restore_checks_everything_before_it_replaces_anything(specular, mruby, backup):
    saved, whole = status(specular), backup.read_bytes()
    specular("run", mruby, "--time", 1, "--jobs", 1)
    later, files = status(specular), files_in(home(specular))
    middle = len(whole) // 2
    for broken in (whole[:middle], whole[:-1], whole + b"\n", b"notes",
                   whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:]):
        (specular.folder / "broken").write_bytes(broken)
        assert "nothing was restored" in specular("restore", "broken", status=1).stderr
        specular("restore", "broken", "--dir", "new", status=1)
    assert not (specular.folder / "new").exists()
    assert files_in(home(specular)).keys() == files.keys() and status(specular) == later

    master = start_master(specular, mruby)
    assert "held by another master" in specular("restore", backup, status=1).stderr
    stop(master)
    specular("restore", backup)
    assert status(specular) == saved
    (home(specular) / "mruby.db.replaced").rename(home(specular) / "earlier.db")
    assert status(specular, "--campaign", "earlier")["execs"] == later["execs"]


def test_a_backup_never_replaces_another_kind_of_file(specular, backup):
    assert "is not a backup" in specular("backup", "specular-out/mruby.db", status=1).stderr
    specular("backup", backup)


def test_a_damaged_store_is_refused_untouched_and_hides_no_other(specular, mruby, backup):
    store = home(specular) / "mruby.db"
    shutil.copy(store, home(specular) / "sound.db")
    damage(store, 4096 * 3)
    damage(store, 4096 * 2)
    before = store.read_bytes()
    assert "it is damaged" in specular("master", mruby, status=1).stderr
    assert "it is damaged" in specular("backup", "other", status=1).stderr
    assert store.read_bytes() == before

    damage(store, 0)
    assert specular("status", "--campaign", "sound").stderr == ""
    specular("export", "corpus", "corpus", "--campaign", "sound")
    result = specular("status")
    assert "Campaign sound" in result.stdout and "cannot open campaign 'mruby'" in result.stderr
    assert "not a database" in specular("status", "--campaign", mruby, status=1).stderr
    specular("restore", backup)
    assert status(specular, "--campaign", mruby)["corpus"] > 0


def test_a_store_of_the_first_version_is_upgraded_and_read(specular, mruby, backup):
    old, build = home(specular) / "old.db", status(specular)["build"]
    with contextlib.closing(sqlite3.connect(old)) as store:
        store.executescript(FIRST_VERSION.read_text())
        store.execute("UPDATE build SET hash = ?", [build])
        store.commit()
    stop(start_master(specular, "old"))
    assert tables_of(old) == tables_of(home(specular) / "mruby.db"), (
        "the tables changed: add a migration, or before the first release run "
        "tests/fixtures/store/make")

    figures = status(specular, "--campaign", "old")
    assert [figures[name] for name in ("execs", "edges", "corpus", "signatures")] == [100, 3, 2, 1]
    crash, = specular.json("crashes", "--campaign", "old")["crashes"]
    assert (crash["kind"], crash["hits"], crash["script"]) == ("SEGV", 4, "made_up\n")
    specular("export", "corpus", "corpus", "--campaign", "old")
    assert sorted(files_in(specular.folder / "corpus").values()) == [b"v0 = 1\n", b"v0 = 2\n"]
    specular("export", "knowledge", "knowledge", "--campaign", "old")
    assert "succ" in (specular.folder / "knowledge" / "signatures.json").read_text()
