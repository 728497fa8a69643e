"""A campaign on the real mruby as its user sees it: running, reading and exporting."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import termios
from pathlib import Path

import pytest

from campaigns import (FIGURES, assert_nothing_lost, await_output, await_progress, files_in, get,
                       start_master, start_worker, status, stop)
from conftest import BUILD_PATIENCE, ROOT, Specular, wait_until

CRASH_PATIENCE = 900
STATUS_LINE = r"\d+s +\d+/s +valid \d+% +edges \d+ +corpus \d+ +types \d+ +crashes \d+"


@pytest.fixture(scope="module")
def finished(tmp_path_factory, mruby):
    """A campaign that was stopped with Ctrl-C after its first crash. `log` is what it printed."""
    runner = Specular(tmp_path_factory.mktemp("finished"))
    try:
        process = runner.start("run", mruby, "--jobs", 2, "--seed", 1)
        await_output(process, STATUS_LINE)
        wait_until(lambda: "new crash" in process.output() or process.poll() is not None,
                   "a crash", CRASH_PATIENCE)
        stop(process)
        runner.log = process.output()
        yield runner
    finally:
        runner.stop_all()


def test_status_has_the_documented_figures(finished):
    campaign = status(finished)
    assert (campaign["name"], campaign["target"], campaign["workers"]) == ("mruby", "mruby", 0)
    assert (finished.folder / "specular-out" / "builds" / campaign["build"]).is_dir()
    assert all(campaign[name] > 0 for name in FIGURES if name != "timeouts")
    assert 0 < campaign["valid_rate"] <= 1
    assert campaign["edges"] < campaign["edges_total"]
    assert campaign["execs_per_second"] == pytest.approx(
        campaign["execs"] / campaign["elapsed_seconds"], rel=0.01)
    assert f"{campaign['edges']:,} of {campaign['edges_total']:,}" in finished("status").stdout


def test_a_log_has_plain_lines_and_each_crash_once(finished):
    crashes = finished.json("crashes")["crashes"]
    assert len(crashes) == status(finished)["crashes"] > 0
    assert sorted(re.findall(r"new crash (\w+)", finished.log)) == sorted(c["id"] for c in crashes)
    assert not re.search("[\r\033]", finished.log)
    listing = finished("crashes").stdout
    for crash in crashes:
        assert crash.keys() >= {"id", "kind", "frames", "stack", "class", "state", "hits", "needs",
                                "first_seen_seconds", "reproduced", "attempts", "script"}
        assert re.search(f"{crash['id']} +{crash['class']} +new ", listing)
        assert crash["title"] in listing


def test_the_summary_suggests_commands_that_work(finished):
    assert finished("status").stdout in finished.log
    *reading, again = re.findall(r"^  specular (.*?) +#", finished.log, re.M)
    assert again == "run mruby" and reading
    reading.remove("dashboard")  # which serves until it is stopped
    for command in reading:
        assert finished(*command.split()).stdout


def test_exported_scripts_are_named_by_their_second(finished, tmp_path):
    campaign = status(finished)
    for what in ("corpus", "crashes"):
        finished("export", what, tmp_path / what)
        files = files_in(tmp_path / what)
        assert len(files) == campaign[what]
        for name in files:
            assert int(re.fullmatch(r"(\d+)-\w+\.rb", name)[1]) <= campaign["elapsed_seconds"]
    for crash in finished.json("crashes")["crashes"]:
        script = files[f"{crash['first_seen_seconds']}-{crash['id']}.rb"]
        assert script.decode(errors="ignore") == crash["script"].replace("\ufffd", "")


def test_exported_knowledge_agrees_with_status(finished, tmp_path):
    finished("export", "knowledge", tmp_path)
    maps = {name: json.loads(text) for name, text in files_in(tmp_path).items()}
    campaign = status(finished)
    assert len(maps["attributes.json"]) == campaign["attributes"]
    assert len(maps["signatures.json"]) == campaign["signatures"]
    assert {"Array", "String"} <= {entry["name"] for entry in maps["types.json"]}
    assert any(entry["chosen"] for entry in maps["attributes.json"])


def test_the_api_and_url_give_what_the_folder_gives(finished, specular):
    master = start_master(finished, "mruby")
    token_file = finished.folder / "specular-out" / "http-token"
    remote = ("--url", master.url, "--token-file", token_file)
    api = master.url + "/api/v1/campaigns"
    assert get(api) == (200, finished.json("status"))
    assert specular.json("status", "--url", master.url) == finished.json("status")
    crashes = get(api + "/mruby/crashes", token_file.read_text())[1]["crashes"]
    assert crashes == finished.json("crashes")["crashes"]
    assert specular.json("crashes", "--all", *remote) == finished.json("crashes", "--all")
    assert finished.json("crashes", "--url", master.url) == finished.json("crashes")
    specular("export", "corpus", "far", *remote)
    finished("export", "corpus", specular.folder / "near")
    assert files_in(specular.folder / "far") == files_in(specular.folder / "near")

    assert get(api + "/mruby/crashes", "wrong")[0] == 401
    assert "--token-file" in specular("crashes", "--url", master.url, status=1).stderr
    stop(master)


def test_secrets_are_their_owners_alone(finished):
    for name in ("join.conf", "http-token", "mruby.db"):
        assert (finished.folder / "specular-out" / name).stat().st_mode & 0o777 == 0o600


def test_time_ends_a_run_and_another_resumes_it_without_the_cache(specular, mruby):
    first = specular("run", mruby, "--jobs", 1, "--time", 2, "--dir", "my out")
    before = status(specular, "--dir", "my out")
    assert before["elapsed_seconds"] >= 1.9 and before["execs"] > 0
    assert "specular run mruby --dir 'my out'" in first.stdout

    (specular.folder / "my out").rename(specular.folder / "specular-out")
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "no-cache")
    assert "resuming" in specular("run", mruby, "--jobs", 1, "--time", "1s").stderr
    after = status(specular)
    assert_nothing_lost(before, after)
    assert after["execs"] > before["execs"] and after["build"] == before["build"]
    assert not (specular.folder / "no-cache").exists()


def test_one_master_serves_two_campaigns_that_share_one_job(specular, mruby):
    # A cache that shares what is compiled, so that only the new name stays out of the user's.
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "specular"
    cache = specular.folder / "cache" / "specular"
    cache.mkdir(parents=True)
    for shelf in ("downloads", "compiled", "builds"):
        (cache / shelf).symlink_to(shared / shelf)
    specular.environment["XDG_CACHE_HOME"] = str(cache.parent)
    specular("target", "build", mruby, "--as", "other", timeout=BUILD_PATIENCE)
    master = start_master(specular, mruby, "other")
    worker = start_worker(specular)
    for name in (mruby, "other"):
        await_progress(specular, "--campaign", name)
    stop(worker)
    stop(master)
    assert [entry["name"] for entry in specular.json("status")["campaigns"]] == [mruby, "other"]
    assert "--campaign" in specular("export", "corpus", "out", status=2).stderr
    assert "did you mean 'other'" in specular("status", "--campaign", "othre", status=1).stderr
    specular("export", "corpus", "out", "--campaign", "other")
    corpus = status(specular, "--campaign", "other")["corpus"]
    assert len(files_in(specular.folder / "out")) == corpus


def test_status_says_that_a_target_has_no_coverage(specular):
    specular.environment["SPECULAR_PATH"] = str(ROOT / "tests" / "fixtures" / "lines")
    stop(start_master(specular, "jsc-lines"))
    assert status(specular)["edges_total"] == 0
    assert re.search("edges +no coverage", specular("status").stdout)


def test_watch_prints_a_document_a_line_until_ctrl_c(finished):
    watcher = finished.start("status", "--watch", "--json")
    await_output(watcher, r"\}\n.*\}\n")
    stop(watcher)
    assert json.loads(watcher.output().splitlines()[1]) == finished.json("status")


def test_a_terminal_gets_one_live_line_that_fits(specular, mruby):
    columns = 72
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    specular.environment["TERM"] = "xterm"
    process = specular.start("run", mruby, "--jobs", 1, stdout=theirs, stderr=theirs)
    screen = bytearray()

    def shown():
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 4096))
        return screen.decode(errors="replace")

    wait_until(lambda: len(set(re.findall(STATUS_LINE, shown()))) > 1, "the line to change")
    process.send_signal(signal.SIGINT)
    wait_until(lambda: "carry on" in shown(), "the summary")
    assert process.wait() == 0
    os.close(ours)
    os.close(theirs)
    drawn = screen.decode().split("\r\033[K")
    assert not re.search(STATUS_LINE + "\r\n", screen.decode())
    assert max(len(part.rpartition("\n")[2]) for part in drawn) < columns
    assert drawn[-1].lstrip().startswith("Campaign mruby")
