"""The dashboard in a real Chromium, on a real campaign to which awkward names have been added."""

import shutil
import signal

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select

from browsers import Browser
from campaigns import AWKWARD, await_output, grow, start_worker, status, stop
from conftest import Specular, wait_until

LINK = r"http://[\d.:]+/#sign-in=\w+"


@pytest.fixture(scope="module")
def stopped(tmp_path_factory, mruby):
    """`stopped.url` is where `specular dashboard` serves it."""
    runner = Specular(tmp_path_factory.mktemp("dashboard"))
    runner("run", mruby, "--jobs", 1, "--time", 2)
    shutil.copytree(runner.folder / "specular-out", runner.folder / "young",
                    ignore=shutil.ignore_patterns("*.sock"))
    grow(runner.folder / "specular-out", mruby, 0.02)
    runner.link = await_output(runner.start("dashboard", "--http", "127.0.0.1:0"), LINK)[0]
    runner.url = runner.link.split("#")[0]
    yield runner
    runner.stop_all()


@pytest.fixture(scope="module")
def browser(tmp_path_factory, stopped):
    opened = Browser(tmp_path_factory.mktemp("profile"))
    try:
        opened.driver.get(stopped.link)
        opened.await_text("header", "Sign out")
        yield opened
    finally:
        opened.driver.quit()


@pytest.fixture
def page(browser, stopped):
    """The signed-in dashboard. Anything in its console fails the test."""
    if not browser.driver.current_url.startswith(stopped.url):
        browser.driver.get(stopped.url)
    browser.resize(1280, 900)
    yield browser
    assert browser.complaints() == []


def figure(page, name):
    return int(page.texts(f'[data-figure="{name}"] b')[0].replace(",", ""))


def test_the_overview_agrees_with_status_and_warns(page, stopped):
    page.go("#/")
    figures = status(stopped)
    for name in ("Edges", "Crashes", "Corpus", "Types"):
        assert figure(page, name) == figures[name.lower()]
    assert len(page.texts("time-chart:has(canvas)")) == 4
    page.await_text(".notice", "This campaign is stopped")
    page.await_text(".notice", "Coverage has stalled")


def test_dragging_across_a_chart_zooms_all_of_them(page):
    page.go("#/mruby/overview")
    page.await_text("time-chart:last-child .readout", "at 90d")
    ActionChains(page.driver).drag_and_drop_by_offset(page.find(".plot"), 100, 0).perform()
    wait_until(lambda: not any("90d" in text for text in page.texts(".readout")), "the zoom")
    page.click("a", "Show all time")
    page.await_text("time-chart:last-child .readout", "at 90d")


@pytest.mark.parametrize("view", [
    "crashes?q=alert", "corpus?q=alert", "workers?q=alert", "mutators", "knowledge?q=alert",
    *(f"knowledge?q=alert&list={name}" for name in ("attributes", "signatures", "hooks")),
])
def test_markup_stays_text(page, view):
    page.go(f"#/mruby/{view}")
    page.await_text("td", AWKWARD)
    assert page.texts("main img, main script") == []


def test_a_type_whose_name_is_not_utf8_has_its_pages(page):
    page.go("#/mruby/knowledge?q=alert")
    page.click("td a", AWKWARD)
    page.await_text("h1", AWKWARD)
    page.click("td a", AWKWARD + ".")
    page.await_text("h1", AWKWARD + ".")
    assert page.texts("main img, main script") == []


def test_a_script_that_got_into_the_page_would_not_run(page):
    page.run("const script = document.createElement('script');"
             "script.textContent = 'window.ran = true'; document.body.append(script)")
    assert "Content Security Policy" in wait_until(page.complaints, "the complaint")[0]
    assert page.run("return window.ran") is None


def test_a_crash_is_shown_copied_and_marked(page, stopped):
    page.go("#/mruby/crashes?q=alert")
    page.click("td a", "onerror")
    page.await_text("pre", "</pre><script>alert(1)</script>")
    assert page.texts(".stack li")[0] == AWKWARD and page.texts("main img, main script") == []
    crash = page.driver.current_url.split("/")[-1]

    page.driver.execute_cdp_cmd("Browser.grantPermissions", {
        "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]})
    page.click("button", "Copy report")
    page.await_text("#toast", "Copied")
    report = stopped("crashes", "show", crash).stdout
    assert page.run("return navigator.clipboard.readText()") == report

    Select(page.find("form select")).select_by_value("reported")
    page.find("[name=link]").send_keys("https://example.org/1")
    page.run("dispatchEvent(new Event('refresh'))")
    page.click("button", "Set state")
    page.await_text(".facts", "https://example.org/1")
    marked = [row for row in stopped.json("crashes")["crashes"] if row["state"] != "new"]
    assert [(row["id"], row["state"]) for row in marked] == [(crash, "reported")]


def test_a_list_is_sorted_paged_and_searched_by_keyboard(page, stopped):
    crashes = stopped.json("crashes")["crashes"]
    page.go("#/mruby/crashes")
    page.await_text(".pager", f"1–50 of {len(crashes)}")
    page.find("th a[href*=hits]").send_keys(Keys.ENTER)
    page.await_text("tbody tr:first-child", max(crashes, key=lambda row: row["hits"])["id"])
    assert page.driver.switch_to.active_element.text == "Hits"
    page.find(".pager a[href]").send_keys(Keys.ENTER)
    page.await_text(".pager", "51–")
    page.driver.switch_to.active_element.send_keys("/")
    page.driver.switch_to.active_element.send_keys("no such frame")
    page.await_text(".empty", "Nothing matches")
    wait_until(lambda: "q=no+such+frame" in page.driver.current_url, "the search in the address")


def test_the_treemap_leads_from_a_folder_to_a_function(page):
    page.go("#/mruby/coverage")
    page.find('tree-map a[title^="src/"]').send_keys(Keys.ENTER)
    page.await_text(".trail", "/ src")
    page.click("tree-map a", "vm.c")
    page.await_text("td", "src/vm.c:")
    page.await_text("tree-map", "mrb_vm_exec")
    page.driver.back()
    page.await_text("tree-map", "class.c")


def test_the_knowledge_leads_from_a_type_to_a_signature(page):
    page.go("#/mruby/knowledge?q=Array0")
    page.click("td a", "Array0")
    page.click("td a", "Array0.append")
    page.await_text("td", "→")
    page.click("main a", "Programs that name it")
    page.click("td a", "append")
    page.await_text("pre", ".append(")


def test_every_view_fits_a_phone_in_the_dark(page):
    page.resize(360, 740)
    page.prefer("dark")
    for view in ("overview", "crashes", "coverage", "knowledge?list=failing", "type/Array0",
                 "corpus", "workers", "mutators"):
        page.go(f"#/mruby/{view}")
        page.find("main td")
        assert page.run("return document.documentElement.scrollWidth <= innerWidth"), view
    assert page.run("return document.documentElement.dataset.theme") == "dark"
    page.click("#theme")
    assert page.run("return document.documentElement.dataset.theme") == "light"


def test_without_the_token_only_summaries_show(page, stopped):
    page.go("#/mruby/crashes")
    page.click("button", "Sign out")
    page.await_text("h1", "Sign in")
    page.go("#/mruby/overview")
    assert figure(page, "Crashes") > 0 and page.texts("td") == []
    page.go("#/mruby/crashes")
    token = (stopped.folder / "specular-out" / "http-token").read_text()
    page.find("[name=token]").send_keys(token, Keys.ENTER)
    page.find("td a")


def test_it_follows_a_campaign_whose_master_goes_and_comes_back(page, stopped, specular):
    (stopped.folder / "young").rename(specular.folder / "specular-out")
    master = specular.start("master", "mruby", "--http", "127.0.0.1:0")
    link = await_output(master, LINK)[0]
    page.driver.get(link)
    page.await_text(".notice", "All workers have gone")
    edges = figure(page, "Edges")
    worker = start_worker(specular)
    page.await_text("header", "running, 1 worker")
    wait_until(lambda: figure(page, "Edges") > edges, "new edges on the page")
    page.go("#/mruby/workers")
    page.await_text("td", "present")
    stop(worker)
    assert page.complaints() == []

    master.send_signal(signal.SIGKILL)
    master.wait()
    page.await_text("#connection", "The master does not answer")
    assert page.texts("td")
    specular.start("master", "mruby", "--http", link.split("/")[2])
    wait_until(lambda: page.texts("#connection") == [""], "the page to notice the master")
    page.go("#/mruby/corpus")
    page.find("td a")
    page.driver.get("about:blank")
    assert [line for line in page.complaints() if "net::ERR_" not in line] == []
