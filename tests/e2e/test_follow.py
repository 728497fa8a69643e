"""`--follow`, on made-up histories."""

import contextlib
import shutil
import sqlite3

import pytest

from campaigns import assert_nothing_lost, await_output, await_progress, listed, status, stop
from conftest import ROOT, wait_until
from history import FAULTS, History, slow
from nodes import ACK, CRASH, ERROR, Node, Peer, join_file, packed, start_tls_master
from stores import home, sql
from webhooks import mock

FOLLOW = ("mine", "--follow", "--every", "1s")
RUN = ("run", "--jobs", 1, "--http", "127.0.0.1:0")
PATIENCE = 600


def bugs(specular):
    """The planted ones, by their function."""
    return {crash["frames"][0]: crash for crash in listed(specular).values()
            if crash["frames"] and crash["frames"][0] in FAULTS}


def skipped(specular):
    return {each["commit"]: each for each in status(specular)["follow"]["skipped"]}


def await_commit(specular, commit):
    wait_until(lambda: status(specular).get("commit") == commit, "the move", PATIENCE)


def await_bugs(specular, *names):
    wait_until(lambda: set(names) <= bugs(specular).keys(), f"the bugs {names}", PATIENCE)


def await_bisections(specular):
    wait_until(lambda: status(specular)["follow"]["bisections"] == 0, "the bisections", PATIENCE)


def count_in(folder, pattern):
    return len([path for path in folder.glob(pattern) if "~" not in path.name])


@contextlib.contextmanager
def unpublished(history):
    """The commits that are made meanwhile arrive all at once."""
    history.git("checkout", "--quiet", "-B", "draft")
    yield
    history.git("checkout", "--quiet", "-B", "main")


@slow
def test_each_bug_of_thirty_commits_gets_its_cause_and_its_fix(specular):
    history = History(specular, bugs=["echo"])
    history.pass_time(2)
    came, went = {"alpha": history.change("Speed up alpha", add=["alpha"])}, {}
    start = history.pass_time(2)
    history.add_target("--ref", "main")
    with mock() as webhook:
        master = start_tls_master(specular, *FOLLOW, "--notify",
                                  f"http://127.0.0.1:{webhook.server_port}/")
        node = Node(specular, "node")
        worker = node.work()
        await_bugs(specular, "alpha", "echo")
        before = status(specular)

        with unpublished(history):
            history.change("Tidy up")
            came["bravo"] = history.change("Rewrite bravo", add=["bravo"])
            history.change("Tidy up")
            history.change("Oops", trouble="#error in passing")
            history.change("Tidy up")
            went["alpha"] = history.change("Mend alpha", fix=["alpha"])
            moved = history.change("Tidy up")
        await_commit(specular, moved)
        await_bugs(specular, "bravo")
        await_bisections(specular)
        alpha = bugs(specular)["alpha"]
        assert [alpha[key] for key in ("state", "introduced", "fixed_by", "first_seen_commit",
                                       "last_seen_commit")] == [
            "fixed", came["alpha"], went["alpha"], start, start]

        with unpublished(history):
            sound = history.change("Tidy up")
            no_start = history.change("Oops again", trouble="abort();")
            no_build = history.change("Worse", trouble="#error not today")
        await_commit(specular, sound)
        assert skipped(specular).keys() == {no_start, no_build}
        assert f"{no_build[:12]} (Worse): " in (table := specular("status").stdout)
        assert "not today" in table
        await_progress(specular, beyond=status(specular))

        with unpublished(history):
            history.pass_time(2)
            came["charlie"] = history.change("Cache in charlie", add=["charlie"])
            came["delta"] = history.change("Inline delta", add=["delta"])
            went["bravo"] = history.change("Mend bravo", fix=["bravo"])
            moved = history.pass_time(2)
        await_commit(specular, moved)
        await_bugs(specular, "charlie", "delta")

        with unpublished(history):
            history.change("Tidy up")
            came["alpha"] = history.change("Speed up alpha again", add=["alpha"])
            history.removed.add("delta")
            went["delta"] = history.change("Remove delta")
            history.change("Tidy up")
            went["echo"] = history.change("Mend echo", fix=["echo"])
            head = history.pass_time(2)
        del went["alpha"]
        assert history.git("rev-list", "--count", "main") == "30"
        await_commit(specular, head)
        await_bisections(specular)
        found = bugs(specular)
        assert {name: crash["introduced"] for name, crash in found.items()} == {
            **came, "echo": None}
        assert {name: crash["fixed_by"] for name, crash in found.items()} == {
            **went, "alpha": None, "charlie": None}
        assert "the oldest commit in the history" in found["echo"]["introduced_note"]
        assert found["alpha"]["came_back"] and found["charlie"]["last_seen_commit"] == head

        def events():
            return {name: [post["event"] for post in webhook.posts if post["id"] == crash["id"]]
                    for name, crash in found.items()}
        wait_until(lambda: sum(map(len, events().values())) >= 10, "the notices")
        assert events() == {"alpha": ["new", "fixed", "came_back"], "charlie": ["new"],
                            **dict.fromkeys(("bravo", "delta", "echo"), ["new", "fixed"])}

    wait_until(lambda: (node.cache / "fetched" / status(specular)["build"]).exists(), "the worker")
    after = await_progress(specular, beyond=status(specular))
    assert after["corpus"] >= before["corpus"] and after["workers"] == 1
    stop(worker)
    stop(master)
    assert "warning" not in worker.output() and "still missing" not in master.output()
    assert count_in(home(specular), "builds/*") == 2 and count_in(node.cache, "fetched/*") <= 3
    assert count_in(history.cache, "compiled/mine-sanitized-*") <= 8
    assert count_in(history.cache, "copies/commit-*") <= 8


def test_a_kill_a_lost_origin_and_a_rewritten_history_lose_nothing(specular):
    history = History(specular, bugs=["alpha"])
    history.add_target()
    process = specular.start(*RUN, *FOLLOW)
    await_progress(specular)
    await_bugs(specular, "alpha")
    before = status(specular)
    dropped = history.change("Rewrite bravo", add=["bravo"])
    wait_until(lambda: count_in(home(specular), "builds/*") == 2, "the move to begin")
    process.kill()
    process.wait()

    away = history.folder.rename(specular.folder / "away")
    process = specular.start(*RUN, *FOLLOW)
    await_output(process, "cannot look for new commits")
    assert "cannot fetch" in specular("status").stdout
    await_progress(specular, beyond=status(specular))
    away.rename(history.folder)
    await_commit(specular, dropped)
    await_bugs(specular, "bravo")
    await_bisections(specular)

    with unpublished(history):
        history.git("reset", "--quiet", "--hard", history.first)
        head = history.change("Mend alpha", fix=["alpha", "bravo"])
    await_commit(specular, head)
    await_bisections(specular)
    alpha, bravo = (bugs(specular)[name] for name in ("alpha", "bravo"))
    assert (alpha["fixed_by"], bravo["state"], bravo["introduced"], bravo["fixed_by"]) == (
        head, "fixed", dropped, None)
    assert "not in the history" in bravo["fixed_by_note"]
    stop(process)
    after = status(specular)
    assert after["follow"]["problem"] is None
    assert_nothing_lost({**before, "edges": 0, "types": 0}, after)

    history.change("Tidy up")
    (home(specular) / "builds" / after["build"]).rename(specular.folder / "lost")
    assert "changed" not in specular(*RUN, "mine", "--time", 1).stderr
    assert (status(specular)["build"], status(specular)["follow"]["active"]) == (
        after["build"], False)


def test_a_crash_that_arrives_after_its_fix_is_retested(specular):
    history = History(specular, bugs=["alpha"])
    history.add_target()
    start_tls_master(specular, *FOLLOW)
    peer = Peer(join_file(specular)).greet()
    old_build = peer.build
    fix = history.change("Mend alpha", fix=["alpha"])
    await_commit(specular, fix)
    assert peer.batch() == [ERROR, ["campaign 'mine' has a new build", False, True]]
    late = packed(CRASH, [7, "SEGV", 2, ["alpha"], ["alpha"], [], b"", b"native.alpha()\n", b"", 3,
                          3, old_build])
    assert Peer(join_file(specular)).greet().batch(late)[0] == ACK
    wait_until(lambda: bugs(specular)["alpha"]["fixed_by"] == fix, "the retest")
    assert bugs(specular)["alpha"]["state"] == "fixed"


@slow
def test_a_bisection_outlasts_a_poor_script_and_a_cleared_cache(specular):
    def send(script):
        crash = packed(CRASH, [7, "SEGV", 2, ["alpha"], ["alpha"], [], b"", script, b"", 3, 3, ""])
        assert Peer(join_file(specular)).greet().batch(crash)[0] == ACK

    history = History(specular)
    cause = history.change("Speed up alpha", add=["alpha"])
    history.git("tag", "v1")
    history.add_target("--ref", "v1")
    master = start_tls_master(specular, "mine", "--follow")
    await_output(master, "v1 is a tag, so expect no new commits")
    send(b"native.bravo() -- does not crash\n")
    await_output(master, "did not crash again")
    shutil.rmtree(history.cache / "repositories")
    send(b"native.alpha()\n")
    await_output(master, "cannot bisect for now")
    stop(master)
    half_copied = home(specular) / "builds" / "0123456789abcdef~copy01234567"
    half_copied.mkdir()
    start_tls_master(specular, "mine", "--follow")
    await_bisections(specular)
    assert bugs(specular)["alpha"]["introduced"] == cause and not half_copied.exists()


@pytest.mark.parametrize("words, complaint", [
    (("lua", "--follow"), "specular target build lua --source REPOSITORY"),
    (("lua", "--every", "1h"), "--every needs --follow")])
def test_only_a_target_from_git_can_be_followed(specular, words, complaint):
    assert complaint in specular("run", *words, status=2).stderr
    assert not home(specular).exists()


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_campaign_keeps_its_crashes_and_the_notices_that_wait(specular, version):
    (home(specular) / "builds").mkdir(parents=True)
    path = home(specular) / "old.db"
    with contextlib.closing(sqlite3.connect(path)) as store:
        store.executescript((ROOT / f"tests/fixtures/store/version-{version}.sql").read_text())
    sql(path, "INSERT INTO notices VALUES (8)" if version == 2 else
        "INSERT INTO webhook_queue (bucket, event) VALUES (8, 0)")
    read = listed(specular)
    specular("crashes", "mark", "0000000007", "new")  # Writing upgrades the file itself.
    assert listed(specular) == read and len(read) == 5
    assert {(crash["commit"], crash["introduced"], crash["fixed_by"])
            for crash in read.values()} == {(None, None, None)}
    assert (status(specular)["commit"], status(specular)["follow"]) == (None, None)
    assert sql(path, "SELECT bucket, event FROM webhook_queue") == [(8, 0)]
