"""Backups, and stores that are damaged or of another version."""

import contextlib
import itertools
import os
import shutil
import sqlite3
import subprocess

import pytest

from campaigns import (assert_nothing_lost, await_output, await_progress, files_in, start_master,
                       status, stop)
from conftest import BINARY, PATIENCE, ROOT
from nodes import ACK, SIGNATURE, Node, Peer, join_file, packed, port_of, program, start_tls_master
from stores import crash, damage, home, made_up_crashes, sql

FIRST_VERSION = ROOT / "tests" / "fixtures" / "store" / "version-1.sql"
SUCC = packed(SIGNATURE, [["Integer", "method", "succ"], "Integer", [], "Integer"])


def tables_of(path):
    return sorted(sql(path, "SELECT name, sql FROM sqlite_schema"))


def send(specular, campaign, records):
    master = start_tls_master(specular, campaign)
    assert Peer(join_file(specular)).greet().batch(records)[0] == ACK
    stop(master)


def killed_at(specular, calls, number, *words):
    """Runs a command, which is killed as it makes that one of these system calls, if it does."""
    return subprocess.run(
        ["strace", "-f", "-o", os.devnull, "-e", f"trace={calls}",
         "-e", f"inject={calls}:signal=KILL:when={number}", BINARY, *words],
        cwd=specular.folder, capture_output=True, timeout=PATIENCE).returncode != 0


@pytest.fixture
def store(specular, mruby):
    """Of a stopped campaign with three crashes, two programs and a signature."""
    send(specular, mruby, crash(1) + crash(2) + crash(3) + program(1, [1]) + program(2, [2]) + SUCC)
    return home(specular) / "mruby.db"


@pytest.fixture
def first_version(specular, mruby):
    """A store `old`, beside one of today's."""
    stop(start_master(specular, mruby))
    old, build = home(specular) / "old.db", status(specular)["build"]
    with contextlib.closing(sqlite3.connect(old)) as store:
        store.executescript(FIRST_VERSION.read_text())
    sql(old, "UPDATE build SET hash = ?", build)
    return old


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


def test_every_restore_keeps_the_store_that_it_replaces(specular, mruby, store):
    specular("backup", "backup")
    for bucket, kept in ((4, "mruby.db.replaced"), (5, "mruby.db.replaced.2")):
        send(specular, mruby, crash(bucket))
        assert f"is kept as specular-out/{kept}\n" in specular("restore", "backup").stderr
    last = "SELECT max(bucket) FROM samples"
    assert [sql(f"{store}{suffix}", last) for suffix in ("", ".replaced", ".replaced.2")] == [
        [(3,)], [(4,)], [(5,)]]


@pytest.mark.parametrize("calls", ["?rename,?renameat,renameat2", "?link,linkat"])
def test_a_restore_killed_at_any_step_leaves_a_whole_campaign(specular, mruby, store, calls):
    specular("backup", "backup")
    master = start_tls_master(specular, mruby)
    Peer(join_file(specular)).greet().batch(crash(4))
    master.kill()  # The fourth crash is in the log alone.
    master.wait()
    (home(specular) / "builds").rename(specular.folder / "builds")
    original = home(specular).rename(specular.folder / "original")
    for number in itertools.count(1):
        shutil.rmtree(home(specular), ignore_errors=True)
        shutil.copytree(original, home(specular))
        was_killed = killed_at(specular, calls, number, "restore", "backup")
        shown = len(made_up_crashes(specular))
        assert shown == 4 or (shown, sql(f"{store}.replaced", "SELECT count(*) FROM samples")) == (
            3, [(4,)])
        if not was_killed:
            break
    assert number > 1 and shown == 3


def test_a_backup_that_would_not_restore_fails_and_leaves_the_last_one(specular, store):
    specular("backup", "backup")
    good = (specular.folder / "backup").read_bytes()
    binary = home(specular) / "builds" / status(specular)["build"] / "fast"
    whole = binary.read_bytes()
    binary.write_bytes(whole[:1000])
    assert "changed or damaged" in specular("backup", "backup", status=1).stderr
    binary.write_bytes(whole)
    sql(store, "UPDATE journal SET record = x'00c1' WHERE kind = 0")
    assert "2 of its records are garbled" in specular("backup", "backup", status=1).stderr
    assert (specular.folder / "backup").read_bytes() == good
    assert list(specular.folder.glob("backup.*")) == []


def test_a_backup_clears_the_drafts_of_killed_ones_and_nothing_else(specular, store):
    assert killed_at(specular, "fsync", 1, "backup", "monday")
    killed, = specular.folder.glob("monday.draft-*")
    elsewhere = shutil.copytree(killed, specular.folder / "sunday.draft-abcdef")
    (elsewhere / "lock-0123456789abcdef").touch()  # The mark of another node, which is at work.
    notes = specular.folder / "notes.draft-second"
    notes.mkdir()
    (notes / "chapter").touch()
    specular("backup", "tuesday")
    assert set(specular.folder.glob("*.draft-*")) == {elsewhere, notes}
    os.utime(elsewhere / "lock-0123456789abcdef", (0, 0))
    specular("backup", "tuesday")
    assert set(specular.folder.glob("*.draft-*")) == {notes}


def test_garbled_records_are_set_aside_and_the_rest_goes_on(specular, mruby, store):
    sql(store, "UPDATE samples SET record = x'04c1' WHERE bucket < 3")
    sql(store, "UPDATE journal SET record = x'c1' WHERE kind = 2 OR key = 2")
    assert "has a garbled record" in specular("crashes").stderr
    assert list(made_up_crashes(specular)) == ["made_up_3"]
    specular("export", "knowledge", "knowledge")

    master = start_tls_master(specular, mruby)
    assert "set aside 5 garbled records" in master.output()
    assert sql(store, "SELECT origin, count(*) FROM garbled GROUP BY 1") == [
        ("journal", 3), ("samples", 2)]
    # The first crash is mended from the workers' copy, which the second has lost as well.
    assert made_up_crashes(specular) == dict.fromkeys(["made_up_1", "made_up_3"],
                                                      "A made-up report.\n")
    figures = status(specular)
    assert [figures[name] for name in ("crashes", "corpus", "signatures")] == [2, 2, 0]
    specular("backup", "backup")

    peer = Peer(join_file(specular)).greet()
    peer.batch(crash(2) + SUCC)
    figures = status(specular)
    assert [figures[name] for name in ("crashes", "signatures")] == [3, 1]
    peer.batch(program(3, [3]))
    sql(store, "UPDATE journal SET record = x'c1' WHERE kind = 0 AND key = 3")
    assert len(Peer(join_file(specular)).greet().read_news()) == 5
    await_output(master, "set aside 1 garbled record,")
    stop(master)


def test_a_run_on_a_large_damaged_store_stops_and_fails(specular, mruby, store):
    sql(store, "CREATE TABLE ballast AS SELECT zeroblob(270000000)")
    (page,), = sql(store, "SELECT rootpage FROM sqlite_schema WHERE name = 'attributes_by_name'")
    damage(store, (page - 1) * 4096)
    failure = specular("run", mruby, "--jobs", 1, status=1).stderr.splitlines()[-2]
    assert "cannot save campaign 'mruby'" in failure and "it is damaged" in failure
    store.unlink()


def test_a_store_of_the_first_version_is_read_and_left_as_it_is(specular, first_version):
    before = first_version.read_bytes()
    assert_holds_the_first_version(specular)
    specular("coverage", "--campaign", "old")
    assert first_version.read_bytes() == before


def test_a_store_of_the_first_version_is_backed_up_and_restored(specular, first_version):
    specular("backup", "backup", "--campaign", "old")
    assert sql(first_version, "PRAGMA user_version") == [(1,)]
    shutil.rmtree(home(specular))
    specular("restore", "backup")
    assert_holds_the_first_version(specular)


def test_a_store_of_the_first_version_is_upgraded_by_its_master(specular, first_version):
    stop(start_master(specular, "old"))
    assert tables_of(first_version) == tables_of(home(specular) / "mruby.db"), (
        "the tables changed: add a migration")
    assert_holds_the_first_version(specular)


def assert_holds_the_first_version(specular):
    figures = status(specular, "--campaign", "old")
    assert [figures[name] for name in ("execs", "edges", "corpus", "signatures")] == [100, 3, 2, 1]
    only, = specular.json("crashes", "--campaign", "old")["crashes"]
    assert (only["kind"], only["hits"], only["script"]) == ("SEGV", 4, "made_up\n")
    specular("export", "corpus", "corpus", "--campaign", "old")
    assert sorted(files_in(specular.folder / "corpus").values()) == [b"v0 = 1\n", b"v0 = 2\n"]
    specular("export", "knowledge", "knowledge", "--campaign", "old")
    assert "succ" in (specular.folder / "knowledge" / "signatures.json").read_text()
