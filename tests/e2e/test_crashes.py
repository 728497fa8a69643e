"""What becomes of a campaign's crashes: reports, states, webhooks and new builds."""

import http.server
import json
import os
import re
import shutil
import signal
import threading

import pytest

from campaigns import await_output, await_progress, start_master, status, stop
from conftest import BUILD_PATIENCE, ROOT, Specular, wait_until

LINK = "https://example.org/issues/1"
FINDING_SECONDS = 900
INTERRUPTIONS = 10


def listed(specular, *words):
    return {crash["id"]: crash for crash in specular.json("crashes", *words)["crashes"]}


def fuzz_until(specular, condition, target, *words):
    specular("target", "build", target, timeout=BUILD_PATIENCE)
    process = specular.start("run", target, "--jobs", 1, "--http", "127.0.0.1:0", *words)
    await_progress(specular)
    wait_until(condition, "crashes", FINDING_SECONDS)
    stop(process)
    return process


@pytest.fixture(scope="module")
def found(tmp_path_factory, mruby):
    specular = Specular(tmp_path_factory.mktemp("found"))
    try:
        fuzz_until(specular, lambda: status(specular)["crashes"] >= 2, mruby)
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
    assert not any("Specular" in file.read_text(errors="replace") for file in files)


def test_show_writes_a_report(specular, ids):
    crash = listed(specular)[ids[0]]
    specular("crashes", "mark", ids[0], "reported", f"{LINK}?a=_1&b#c")
    page = specular("crashes", "show", ids[0]).stdout
    assert f"<{LINK}?a=_1&b#c>" in page
    assert page.startswith("# ") and "mruby 3.1.0" in page and "-fsanitize=address" in page
    assert crash["script"] in page and crash["report"] in page and "mruby crash.rb" in page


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


def test_mistakes_change_nothing(specular, ids):
    for words, code, complaint in [
        (["show", "0123456789"], 1, "there is no crash '0123456789'"),
        (["mark", "nonsense", "fixed"], 1, "there is no crash 'nonsense'"),
        (["mark", ids[0], "solved"], 2, "unknown state 'solved'; the states are new, reported"),
        (["mark", ids[0], "duplicate"], 2, "needs the id of the crash"),
        (["mark", ids[0], "duplicate", "0123456789"], 1, "there is no crash '0123456789'"),
        (["mark", ids[0], "reported", "javascript:1"], 2, "an http:// or https:// URL"),
    ]:
        assert complaint in specular("crashes", *words, status=code).stderr
    assert {crash["state"] for crash in listed(specular).values()} == {"new"}
    assert "http://" in specular("run", "mruby", "--notify", "file:///x", status=2).stderr


def test_a_fixed_crash_that_happens_again_is_flagged(specular, ids):
    for crash in ids:
        specular("crashes", "mark", crash, "fixed")
    assert not any(crash["came_back"] for crash in listed(specular).values())
    fuzz_until(specular, lambda: any(c["came_back"] for c in listed(specular).values()), "mruby")
    assert "fixed, but came back" in specular("crashes").stdout


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refuses = len(self.server.refused) < self.server.refusals
        (self.server.refused if refuses else self.server.taken).append(notice)
        self.send_response(503 if refuses else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook(specular):
    specular.environment["no_proxy"] = "127.0.0.1"
    server = http.server.HTTPServer(("127.0.0.1", 0), Webhook)
    server.refusals, server.refused, server.taken = float("inf"), [], []
    server.url = f"http://127.0.0.1:{server.server_port}/secret"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_webhook_hears_of_each_crash_once_despite_failures(specular, mruby, webhook):
    run = fuzz_until(specular, lambda: webhook.refused, mruby, "--notify", webhook.url)
    assert "HTTP status 503" in run.output() and "secret" not in run.output()

    crashes = listed(specular)
    webhook.refusals = len(webhook.refused) + 1
    for _ in range(2):
        master = start_master(specular, mruby, "--notify", webhook.url)
        wait_until(lambda: len(webhook.taken) >= len(crashes), "the notices")
        stop(master)
    assert sorted(notice["id"] for notice in webhook.taken) == sorted(crashes)
    for notice in webhook.taken:
        crash = crashes[notice["id"]]
        assert (notice["title"], notice["class"]) == (crash["title"], crash["class"])
        assert set(notice) == {"campaign", "id", "title", "class", "text"}


def test_retargeting_to_the_same_build_fixes_nothing(specular, ids):
    before = status(specular)
    specular("crashes", "mark", ids[0], "reported", LINK)
    specular("retarget", "mruby")
    after = status(specular)
    assert abs(after["edges"] - before["edges"]) < before["edges"] / 50
    assert [crash["state"] for crash in listed(specular).values()].count("new") == len(ids) - 1
    assert listed(specular)[ids[0]]["state"] == "reported"


def test_a_campaign_is_not_retargeted_to_another_language_or_while_it_runs(specular, ids):
    before = status(specular)
    refusal = specular("retarget", "mujs", status=1, timeout=BUILD_PATIENCE).stderr
    assert "its programs are .rb scripts, and the language of mujs is javascript" in refusal
    assert status(specular) == before
    start_master(specular, "mruby")
    assert "it is running" in specular("retarget", "mruby", status=1).stderr


def interrupt_move(specular, old, new):
    """Kills a retarget half-way, starting over from a copy whenever it was quicker."""
    out, saved = specular.folder / "specular-out", specular.folder / "saved"
    shutil.copytree(out, saved)
    for _ in range(INTERRUPTIONS):
        process = specular.start("retarget", new)
        await_output(process, "running the corpus")
        process.send_signal(signal.SIGKILL)
        if process.wait() != 0 and status(specular)["target"] == old:
            shutil.rmtree(saved)
            return
        shutil.rmtree(out)
        shutil.copytree(saved, out)
    pytest.fail("retarget always ended before it could be interrupted")


def check_move(specular, old, new):
    """Retargets, there and back, and returns the crashes that the new target lacks."""
    specular("target", "build", new, timeout=BUILD_PATIENCE)
    before, crashes = status(specular), listed(specular)
    specular("export", "crashes", "scripts")
    scripts = sorted((specular.folder / "scripts").iterdir())
    remaining = {file for crash in specular.json("repro", new, *scripts, status=None)["crashes"]
                 for file in crash["files"]}
    gone = {file.stem.split("-")[1] for file in scripts if str(file) not in remaining}

    interrupt_move(specular, old, new)
    assert (status(specular), listed(specular)) == (before, crashes)

    output = specular("retarget", new).stdout
    assert set(re.findall(r"^(\w+) +fixed ", output, re.M)) == gone
    assert {id for id, crash in listed(specular).items() if crash["state"] == "fixed"} == gone
    assert all(listed(specular)[id]["version"] == before["version"] for id in gone)
    after = status(specular)
    assert after["target"] == new and 0 < after["edges"] < after["edges_total"]
    assert after["edges_total"] != before["edges_total"]
    for name in ("name", "corpus", "types", "attributes", "signatures", "execs"):
        assert after[name] == before[name]
    assert [path.name for path in specular.folder.glob("*/builds/*")] == [after["build"]]

    fuzz_until(specular, lambda: status(specular)["corpus"] > after["corpus"], old)
    specular("retarget", old)
    assert all(listed(specular)[id]["came_back"] for id in gone)
    return [crashes[id] for id in gone]


def test_retargeting_marks_what_is_gone_and_flags_what_comes_back(specular):
    fuzz_until(specular, lambda: status(specular)["crashes"], "mujs")
    assert check_move(specular, "mujs", "quickjs")


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="compiles a second mruby")
def test_a_newer_mruby_fixes_the_papers_crashes(specular, mruby):
    pin = re.search(r"(\S+/mruby_3.3.0\S+) (\w+)", (ROOT / "tests" / "sources.txt").read_text())
    newer = specular.folder / "path" / "targets" / "mruby-next"
    shutil.copytree(ROOT / "deploy" / "targets" / "mruby", newer)
    definition = (newer / "target.ini").read_text().replace("3.1.0", "3.3.0")
    definition = re.sub(r"url = .*\nsha256 = .*", f"sha256 = {pin[2]}", definition)
    (newer / "target.ini").write_text(definition)
    specular.environment["SPECULAR_PATH"] = str(specular.folder / "path")

    papers = {"mrb_addrinfo_unix_path", "mrb_ary_rotate_bang"}
    fuzz_until(specular, lambda: papers <= {frame for crash in listed(specular).values()
                                            for frame in crash["frames"]}, mruby)
    assert papers <= {crash["frames"][0] for crash in check_move(specular, mruby, "mruby-next")}
