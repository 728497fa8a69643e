"""The learned deny list, on a Lua shell with functions that exit, block and abort."""

import os
import subprocess

import pytest

from browsers import Browser
from campaigns import await_output, fuzz_until, get, listed, status, stop
from conftest import PATIENCE, ROOT, Specular

TOKEN = "specular-out/http-token"
DENIED = {"crash": "aborts", "nap": "blocks", "quit": "exits"}
BUGS = {"aborts_without_password", "asserts", "dies_on_nil", "dies_on_table", "faults"}


def denied(specular):
    return {call["name"]: call["reason"] for call in status(specular)["denied"]}


def functions_in(crashes):
    return {name for crash in crashes.values() for name in crash["stack"]}


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    """A stopped campaign that has met every function. `summary` is what its run printed."""
    specular = Specular(tmp_path_factory.mktemp("deny"))
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    subprocess.run(["clang", "-g", "-I/usr/include/lua5.4", ROOT / "tests/fixtures/deny/shell.c",
                    "-llua5.4", "-o", specular.folder / "shell"], check=True, timeout=PATIENCE)
    specular("target", "add", "shell", "--binary", "./shell")

    def has_met_all():
        return DENIED.keys() <= denied(specular).keys() and BUGS <= functions_in(listed(specular))

    try:
        specular.summary = fuzz_until(specular, has_met_all, "shell").output()
        yield specular
    finally:
        specular.stop_all()


def test_only_what_ends_or_blocks_on_purpose_is_denied(fuzzed):
    assert denied(fuzzed) == DENIED
    for name, reason in DENIED.items():
        assert f"{reason}: shell.{name}\n" in fuzzed.summary


def test_a_deliberate_abort_is_no_bug_and_hides_none(fuzzed):
    assert "crash" not in functions_in(listed(fuzzed))
    [hidden] = [crash for crash in listed(fuzzed, "--all").values()
                if crash["class"] == "deliberate-abort"]
    assert hidden["script"] == "_ = shell.crash()\n"


def test_the_api_and_the_dashboard_show_the_list(fuzzed):
    process = fuzzed.start("dashboard", "--http", "127.0.0.1:0")
    url = await_output(process, r"http://[\d.:]+")[0]
    token = (fuzzed.folder / TOKEN).read_text().strip()

    def reasons(query):
        page = get(f"{url}/api/v1/campaigns/shell/attributes?{query}", token)[1]
        return {row["name"]: row["denied"] for row in page["attributes"]}

    assert reasons("denied=true") == DENIED
    assert reasons("denied=false&kind=static_method&q=shell.quit") == {"quits_on_table": None}

    page = Browser(fuzzed.folder / "profile")
    try:
        link = fuzzed("dashboard", "--url", url, "--token-file", TOKEN).stdout.strip()
        page.driver.get(link)
        page.await_text("header", "Sign out")
        page.go("#/shell/knowledge?list=denied")
        page.await_text("td", "nap denied: blocks")
        page.click("td a", "crash")
        page.await_text("dd", "It aborts")
    finally:
        page.driver.quit()
    stop(process)


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="takes long")
def test_retargeting_keeps_a_deliberate_abort_hidden(fuzzed):
    fuzzed("retarget", "shell")
    assert denied(fuzzed) == DENIED and "crash" not in functions_in(listed(fuzzed))
