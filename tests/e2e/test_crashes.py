"""What becomes of a campaign's crashes: reports, states and webhooks."""

import contextlib
import shutil
import sqlite3

import pytest

from campaigns import fuzz_until, listed, start_master, status, stop
from conftest import ROOT, Specular, wait_until
from nodes import PENDING_CRASH, Peer, join_file, start_tls_master
from stores import MARKS, home, pending_crash
from webhooks import mock

STORES = ROOT / "tests" / "fixtures" / "store"
LINK = "https://example.org/issues/1"


@pytest.fixture(scope="module")
def found(tmp_path_factory, mruby):
    specular = Specular(tmp_path_factory.mktemp("found"))
    try:
        # An oracle's find, such as a wrong result, has another report and another test.
        fuzz_until(specular, lambda: status(specular)["crashes"] >= 2, mruby,
                   "--without", "oracles")
    finally:
        specular.stop_all()
    return specular.folder / "specular-out"


@pytest.fixture
def ids(specular, found):
    """Gives the test its own copy of a stopped campaign, and returns the ids of its crashes."""
    shutil.copytree(found, specular.folder / "specular-out")
    return list(listed(specular))


def test_exported_scripts_replay_in_their_buckets(specular, ids):
    specular("export", "crashes", "scripts")
    files = sorted((specular.folder / "scripts").iterdir())
    replayed = specular.json("repro", "mruby", *files)["crashes"]
    sure = {id for id, crash in listed(specular).items() if crash["reproduced"] == 3}
    assert sure and sure <= {crash["id"] for crash in replayed}


def test_show_writes_a_report(specular, ids):
    crash = listed(specular)[ids[0]]
    specular("crashes", "mark", ids[0], "reported", f"{LINK}?a=_1&b#c")
    page = specular("crashes", "show", ids[0]).stdout
    assert f"<{LINK}?a=_1&b#c>" in page
    assert page.startswith("# ") and "mruby 3.1.0" in page and "-fsanitize=address" in page
    assert crash["script"] in page and crash["report"] in page and "mruby crash.rb" in page


def test_a_script_as_a_test_crashes_in_the_same_way(specular, ids):
    sure = [id for id, crash in listed(specular).items()
            if crash["reproduced"] == 3 and not crash["script_base64"]]
    for id in sure:
        shown = specular("crashes", "show", id, "--as-test")
        assert shown.stdout.startswith("assert('") and "test/t/" in shown.stderr
        suite = "def assert(title) = yield\ndef pass = true\n"
        (specular.folder / f"{id}.rb").write_text(suite + shown.stdout)
    again = specular.json("repro", "mruby", *(f"{id}.rb" for id in sure))["crashes"]
    assert any(f"{crash['id']}.rb" in crash["files"] for crash in again)


@pytest.mark.parametrize("where", ["stopped", "running", "url"])
def test_states_are_kept(specular, ids, where):
    master = None if where == "stopped" else start_master(specular, "mruby")
    words = ["--url", master.url] if where == "url" else []
    specular("crashes", "mark", ids[0], "reported", LINK, *words)
    specular("crashes", "mark", ids[0], "ignored", *words)
    specular("crashes", "mark", ids[1], "duplicate", ids[0], *words)
    circle = specular("crashes", "mark", ids[0], "duplicate", ids[1], *words, status=1)
    assert "a duplicate of itself" in circle.stderr
    if master:
        master.kill()
        master.wait()

    crashes = listed(specular)
    assert (crashes[ids[0]]["state"], crashes[ids[0]]["link"]) == ("ignored", LINK)
    assert (crashes[ids[1]]["state"], crashes[ids[1]]["duplicate_of"]) == ("duplicate", ids[0])
    assert list(crashes)[-2:] == ids[:2]
    assert f"duplicate of {ids[0]}" in specular("crashes").stdout


def test_many_crashes_are_marked_at_once(specular, ids):
    assert specular("crashes", "mark", *ids, "reported", LINK).stdout.count("is now") == len(ids)
    specular("crashes", "mark", *ids, "fixed")
    assert {(crash["state"], crash["link"]) for crash in listed(specular).values()} == {
        ("fixed", LINK)}


def test_mistakes_change_nothing(specular, ids):
    for words, code, complaint in [
        (["show", "0123456789"], 1, "there is no crash '0123456789'"),
        (["mark", "nonsense", "fixed"], 1, "there is no crash 'nonsense'"),
        (["mark", ids[0], "solved"], 2, "unknown state 'solved'; the states are new, reported"),
        (["mark", *ids, "solved"], 2, "unknown state 'solved'"),
        (["mark", *ids, "0123456789", "fixed"], 1, "there is no crash '0123456789'"),
        (["mark", *ids, "duplicate", ids[1]], 1, "a duplicate of itself"),
        (["mark", ids[0], "fixed", LINK, ids[1]], 2, "the ids come before the state"),
        (["mark", ids[0], "duplicate"], 2, "needs the id of the crash"),
        (["mark", ids[0], "duplicate", "0123456789"], 1, "there is no crash '0123456789'"),
        (["mark", ids[0], "reported", "javascript:1"], 2, "an http:// or https:// URL"),
    ]:
        assert complaint in specular("crashes", *words, status=code).stderr
    assert {crash["state"] for crash in listed(specular).values()} == {"new"}
    assert "http://" in specular("run", "mruby", "--notify", "file:///x", status=2).stderr


def test_a_webhook_hears_of_each_crash_once_despite_failures(specular, mruby):
    specular.environment["no_proxy"] = "*"
    with mock(lambda _: 503) as webhook:
        run = fuzz_until(specular, lambda: webhook.posts, mruby,
                         "--notify", f"http://127.0.0.1:{webhook.server_port}/secret")
    assert "HTTP status 503" in run.output() and "secret" not in run.output()
    crashes = listed(specular)

    with mock(lambda _: 204 if webhook.posts else 503) as webhook:
        for _ in range(2):
            master = start_master(specular, mruby,
                                  "--notify", f"http://127.0.0.1:{webhook.server_port}/")
            wait_until(lambda: len(webhook.posts) > len(crashes), "the notices")
            stop(master)
    taken = webhook.posts[1:]
    assert sorted(notice["id"] for notice in taken) == sorted(crashes)
    for notice in taken:
        crash = crashes[notice["id"]]
        assert (notice["title"], notice["class"]) == (crash["title"], crash["class"])
        assert set(notice) == {"campaign", "id", "title", "class", "text"}


def test_retargeting_to_the_same_build_fixes_nothing(specular, ids):
    before = status(specular)
    specular("crashes", "mark", ids[0], "reported", LINK)
    specular("retarget", "mruby")
    after = status(specular)
    assert abs(after["edges"] - before["edges"]) < before["edges"] / 50
    assert abs(after["attributes"] - before["attributes"]) < before["attributes"] / 50
    assert [listed(specular)[id]["state"] for id in ids] == ["reported"] + ["new"] * (len(ids) - 1)


@pytest.mark.parametrize("builds, came_back", [(1, False), (2, True)])
def test_the_first_versions_flag_stays_only_where_another_build_could_explain_it(
        specular, ids, builds, came_back):
    with contextlib.closing(sqlite3.connect(specular.folder / "specular-out" / "old.db")) as store:
        store.executescript((STORES / "version-1.sql").read_text())
        store.execute("UPDATE crashes SET state = 'fixed', came_back = 1")
        if builds == 2:
            store.execute("INSERT INTO builds (hash) VALUES ('earlier')")
        store.commit()
    crash, = listed(specular, "--campaign", "old").values()
    assert (crash["state"], crash["came_back"]) == ("fixed", came_back)


def test_crashes_that_wait_are_shown_and_outlast_a_restore(specular, mruby):
    master = start_tls_master(specular, mruby)
    assert "verified" not in specular("status").stdout
    Peer(join_file(specular)).greet().batch(b"".join(map(pending_crash, (1, 2, 3))))
    stop(master)
    reminder = "3 crashes wait to be verified; resume the campaign"
    assert reminder in master.output() and reminder in specular("status").stdout
    assert reminder in specular("crashes").stderr
    specular("export", "crashes", "scripts")
    specular("backup", "backup")
    shutil.rmtree(home(specular))
    specular("restore", "backup")

    start_tls_master(specular, mruby)
    peer = Peer(join_file(specular)).greet()
    assert [(kind, fields[0]) for kind, fields in peer.read_news()] == [
        (PENDING_CRASH, key) for key in (1, 2, 3)]
    peer.batch(pending_crash(1, bucket=7) + pending_crash(2, bucket=7))
    assert status(specular)["pending_crashes"] == 1
    assert "1 crash waits to be verified\n" in specular("status").stdout


@pytest.mark.parametrize("fixture, scripts, pending", [("version-1-marked", 1, 0),
                                                       ("version-2", 2, 1), ("version-3", 2, 1),
                                                       ("version-7", 2, 1)])
def test_a_stored_campaign_opens_with_its_ids_and_marks(specular, fixture, scripts, pending):
    (home(specular) / "builds").mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(home(specular) / "old.db")) as store:
        store.executescript((STORES / f"{fixture}.sql").read_text())
    read = listed(specular)
    specular("crashes", "mark", "0000000007", "new")  # Writing upgrades the file itself.
    assert listed(specular) == read and status(specular)["pending_crashes"] == pending
    assert {id: [crash[key] for key in ("state", "link", "duplicate_of") if crash[key]]
            for id, crash in read.items()} == {"0000000007": ["new"], **MARKS}
    assert read["0000000007"]["hits"] == 4 and not read["000000000a"]["came_back"]
    reproducers = read["0000000008"]["reproducers"]
    assert len(reproducers) == scripts
    assert (reproducers[0]["script"], reproducers[0]["stack"]) == (
        "made_up_8\n", ["made_up_8", "main"])
