"""The dashboard in a real Chromium, on a real campaign to which awkward names have been added."""

import shutil

import pytest
from selenium.webdriver.support.ui import Select

from browsers import Browser
from campaigns import await_output, get, grow
from conftest import Specular, wait_until

TOKEN = "specular-out/http-token"


def serve(runner, *words):
    """`process.url` is where it serves the dashboard."""
    process = runner.start("dashboard", "--http", "127.0.0.1:0", *words)
    process.url = await_output(process, r"http://[\d.:]+/")[0]
    return process


def sign_in(page, runner, url):
    page.driver.get(runner("dashboard", "--url", url, "--token-file", TOKEN).stdout.strip())
    page.await_text("header", "Sign out")


@pytest.fixture(scope="module")
def stopped(tmp_path_factory, mruby):
    """`stopped.url` is where `specular dashboard` serves it. The folder "my young" has the campaign
    as it was before it grew."""
    runner = Specular(tmp_path_factory.mktemp("dashboard"))
    runner("run", mruby, "--jobs", 1, "--time", 2)
    shutil.copytree(runner.folder / "specular-out", runner.folder / "my young",
                    ignore=shutil.ignore_patterns("*.sock"))
    grow(runner.folder / "specular-out", mruby, 0.02)
    runner.server = serve(runner)
    runner.url = runner.server.url
    runner.token = (runner.folder / TOKEN).read_text()
    runner.read = lambda part: get(f"{runner.url}api/v1/campaigns/mruby/{part}", runner.token)[1]
    yield runner
    runner.stop_all()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(tmp_path_factory.mktemp("profile"))
    try:
        yield opened
    finally:
        opened.driver.quit()


@pytest.fixture
def page(browser, stopped):
    """The signed-in dashboard. Anything in its console fails the test."""
    if not (browser.driver.current_url.startswith(stopped.url) and
            "Sign out" in browser.texts("header button")):
        sign_in(browser, stopped, stopped.url)
    browser.resize(1280, 900)
    # Nothing of the last test's page is left to be taken for this one's.
    browser.go("#/mruby/mutators")
    yield browser
    assert browser.complaints() == []


@pytest.fixture
def visitor(browser):
    """The browser, for servers that go away or refuse it. Only that may be in its console."""
    browser.resize(1280, 900)
    yield browser
    browser.driver.get("about:blank")
    assert [line for line in browser.complaints() if "Failed to load resource" not in line] == []


@pytest.fixture
def crash(stopped):
    """The id of the worst open crash, which is new again afterwards."""
    worst = stopped.read("crashes?state=new")["crashes"][0]["id"]
    yield worst
    stopped("crashes", "mark", worst, "new")


def set_state(page, state):
    Select(page.find("form select")).select_by_value(state)
    page.click("button", "Set state")


def await_mark(stopped, crash, state, link):
    def marked():
        stored = stopped.read(f"crashes/{crash}")
        return stored["state"] == state and stored
    assert wait_until(marked, f"the state {state}")["link"] == link


def stat(page, name):
    return int(page.texts(f'[data-stat="{name}"] b')[0].replace(",", ""))
