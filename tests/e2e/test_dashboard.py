"""The dashboard in a real Chromium, on a real campaign to which awkward names have been added."""

import contextlib
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select

from browsers import Browser
from campaigns import AWKWARD, await_output, get, grow, start_master, start_worker, status, stop
from conftest import BINARY, Specular, wait_until
from proxies import successor, tls_proxy
from stores import home, sql

TOKEN = "specular-out/http-token"
SEARCH, LINK_FIELD = "input[type=search]", "[name=link]"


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


def search(page, view, text):
    page.go(f"#/mruby/{view}")
    wait_until(lambda: page.value(SEARCH) == "", "an empty search box")
    page.find(SEARCH).send_keys(text)
    wait_until(lambda: "q=" in page.driver.current_url, "the search in the address")


def stat(page, name):
    return int(page.texts(f'[data-stat="{name}"] b')[0].replace(",", ""))


def test_the_overview_agrees_with_status_and_warns(page, stopped):
    page.go("#/")
    stats = status(stopped)
    for name in ("Edges", "Crashes", "Corpus", "Types"):
        assert stat(page, name) == stats[name.lower()]
    assert len(page.texts("time-chart:has(canvas)")) == 4
    page.await_text(".notice", "This campaign is stopped")


def test_a_stall_is_noticed_and_a_young_campaign_has_none(page, stopped):
    page.go("#/mruby/overview")
    summary = get(f"{stopped.url}api/v1/campaigns/mruby")[1]
    days = int(summary["elapsed_seconds"] - summary["last_growth_seconds"]) // 86400
    page.await_text(".notice", f"Coverage has stalled. No new edge in the last {days}d")
    page.driver.get(serve(stopped, "--dir", "my young").url)
    page.await_text(".notice", "This campaign is stopped")
    assert len(page.texts(".notice")) == 1


@pytest.mark.parametrize("view", ["overview", "crashes"])
def test_crashes_that_wait_are_noticed(page, stopped, view):
    count = "UPDATE figures SET value = ? WHERE name = 'pending_crashes'"
    sql(home(stopped) / "mruby.db", count, 3)
    try:
        page.go(f"#/mruby/{view}")
        page.await_text(".notice", "3 crashes wait to be verified. Resume the campaign.")
    finally:
        sql(home(stopped) / "mruby.db", count, 0)


def test_the_overview_shows_how_far_the_sweep_has_come(page, stopped):
    store = home(stopped) / "mruby.db"
    sql(store, "INSERT INTO sweep VALUES (1, 0, 1, 0, 2, 0), (2, 0, 0, 0, 30, 10)")
    try:
        sweep = get(f"{stopped.url}api/v1/campaigns/mruby")[1]["sweep"]
        assert sweep["tried"] >= 30 and sweep["left"] >= 10
        page.go("#/mruby/overview")
        page.await_text(".facts", f"{sweep['tried']:,} of {sweep['tried'] + sweep['left']:,}")
    finally:
        sql(store, "DELETE FROM sweep WHERE attribute = 0")


def test_a_followed_branch_and_a_crashs_commits_are_shown(page, stopped):
    store, commit = home(stopped) / "mruby.db", "c0ffee" * 6 + "c0de"
    id = stopped.read("crashes?limit=1")["crashes"][0]["id"]
    sql(store, "INSERT INTO following VALUES ('/src/mruby', 'main', 1, 1, ?)", AWKWARD)
    sql(store, "INSERT INTO skipped_commits VALUES (?, ?, 'It does not build')", commit, AWKWARD)
    sql(store, "INSERT INTO bisections (bucket, is_fix, is_done, found, note) SELECT bucket, 0, 1,"
        " ?, ? FROM crashes WHERE bucket & 0xffffffffff = ?", commit, AWKWARD, int(id, 16))
    try:
        page.go("#/mruby/overview")
        page.await_text(".notice", f"New commits cannot be fetched. {AWKWARD}")
        page.await_text(".facts", "main of /src/mruby")
        page.await_text("details", f"Skipped {commit[:12]} {AWKWARD}It does not build")
        page.go(f"#/mruby/crashes/{id}")
        page.await_text(".facts", f"Introduced{commit[:12]} {AWKWARD}")
    finally:
        for table in ("following", "skipped_commits", "bisections"):
            sql(store, f"DELETE FROM {table}")


def test_a_full_disk_is_noticed(visitor, stopped):
    disk = stopped.folder / "disk"
    disk.mkdir()
    script = ('mount -t tmpfs -o size=256m tmpfs disk && cp -r "my young" disk/out && '
              'exec "$0" run mruby --dir disk/out --jobs 1 --time 300 --http 127.0.0.1:0')
    log = stopped.folder / "full.log"
    with log.open("w") as stream:
        run = subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script,
                                BINARY], cwd=stopped.folder, stdout=stream, stderr=stream)
    stopped.started.append(run)
    run.output = log.read_text
    visitor.driver.get(await_output(run, r"http://[\d.:]+")[0])
    visitor.await_text("header", "running, 1 worker")
    ballast = Path(f"/proc/{run.pid}/root{disk}/ballast")
    with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            pass
    visitor.await_text(".notice", "The master cannot save")
    visitor.await_text("header", "cannot save")
    ballast.unlink()
    visitor.await_text("header", "running")
    assert not any("cannot save" in text for text in visitor.texts(".notice"))
    stop(run)


def test_the_advice_for_a_stopped_campaign_resumes_it_from_any_folder(visitor, stopped, specular):
    visitor.driver.get(serve(stopped, "--dir", "my young").url)
    visitor.find(".notice code")
    _, *words = shlex.split(visitor.texts(".notice code")[0])
    assert "resuming the campaign" in specular(*words, "--jobs", 1, "--time", 1).stderr
    assert not (specular.folder / "specular-out").exists()


def test_dragging_across_a_chart_zooms_all_of_them(page):
    page.go("#/mruby/overview")
    page.await_text("time-chart:last-child .readout", "at 90d")
    ActionChains(page.driver).drag_and_drop_by_offset(page.find(".plot"), 100, 0).perform()
    wait_until(lambda: not any("90d" in text for text in page.texts(".readout")), "the zoom")
    page.click("a", "Show all time")
    page.await_text("time-chart:last-child .readout", "at 90d")


def test_a_zoom_between_two_points_shows_those(page, stopped):
    times = [point["seconds"] for point in stopped.read("timeline?since=600&until=650")["timeline"]]
    page.go(f"#/mruby/overview?since={times[0] + 1}&until={times[0] + 2}")
    wait_until(lambda: page.run("return Array.from(document.querySelectorAll('time-chart'),"
                                " chart => chart.shown.points.map(([second]) => second))")
               == [times[:2]] * 4, "the nearest points")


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
    page.await_text(".notice", "mruby 3.1.0 is not the newest release")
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
    page.refresh()
    page.click("button", "Set state")
    page.await_text(".facts", "https://example.org/1")
    marked = [row for row in stopped.json("crashes")["crashes"] if row["state"] != "new"]
    assert [(row["id"], row["state"]) for row in marked] == [(crash, "reported")]


def test_bugs_are_joined_and_split(page, stopped):
    first, second = [row["id"] for row in stopped.read("crashes?state=new")["crashes"][:2]]
    page.go(f"#/mruby/crashes/{first}")
    page.find("[name=other]").send_keys(second, Keys.ENTER)
    page.await_text("td", second)
    assert sorted(stopped.read(f"crashes/{second}")["members"]) == sorted([first, second])
    page.click(f'[aria-label="Split off {second}"]')
    page.await_text("#toast", "a bug of its own")
    assert stopped.read(f"crashes/{second}")["members"] == [second]


def test_a_retest_that_could_not_tell_is_shown(page, stopped, crash):
    def set_retest(text):
        with contextlib.closing(sqlite3.connect(stopped.folder / "specular-out/mruby.db")) as store:
            store.execute("UPDATE crashes SET retest = ? WHERE bucket & 0xffffffffff = ?",
                          (text, int(crash, 16)))
            store.commit()

    set_retest("It raises \u202efirst")
    page.go(f"#/mruby/crashes/{crash}")
    page.await_text(".facts", "It raises ?first")
    assert "**Retest:** It raises ?first" in stopped("crashes", "show", crash).stdout
    assert stopped("crashes").stdout.count("(unknown on this build)") == 1
    set_retest("")


def test_the_crashes_that_are_ticked_are_marked_together(page, stopped):
    before = [row["id"] for row in stopped.read("crashes?state=ignored")["crashes"]]
    ids = [row["id"] for row in stopped.read("crashes?state=new")["crashes"][1:3]]
    page.go("#/mruby/crashes?state=new")
    for number, id in enumerate(ids, 1):
        page.click(f'[aria-label="Choose {id}"]')
        page.await_text("form label", f"{number} chosen")
    set_state(page, "ignored")
    page.await_text("#toast", "Marked 2 crashes as ignored")
    after = [row["id"] for row in stopped.read("crashes?state=ignored")["crashes"]]
    assert sorted(after) == sorted(before + ids)
    page.await_text("form label", "0 chosen")
    page.click("form label input")
    wait_until(lambda: len(page.texts("td :checked")) == len(page.texts("tbody tr")), "the ticks")
    page.click("form label input")
    stopped("crashes", "mark", *ids, "new")


def test_a_link_that_was_changed_elsewhere_stays(page, stopped, crash):
    page.go(f"#/mruby/crashes/{crash}")
    Select(page.find("form select")).select_by_value("reported")
    page.find(LINK_FIELD).send_keys("https://example.org/old", Keys.ENTER)
    page.await_text(".facts", "/old")
    stopped("crashes", "mark", crash, "reported", "https://example.org/new")
    page.refresh()
    page.await_text(".facts", "/new")
    assert page.driver.switch_to.active_element.get_property("value") == "https://example.org/new"
    set_state(page, "fixed")
    await_mark(stopped, crash, "fixed", "https://example.org/new")
    page.await_text(".facts", "fixed")
    stopped("crashes", "mark", crash, "fixed", "https://example.org/unseen")
    set_state(page, "ignored")
    await_mark(stopped, crash, "ignored", "https://example.org/unseen")


def test_an_emptied_link_goes(page, stopped, crash):
    stopped("crashes", "mark", crash, "reported", "https://example.org/1")
    page.go(f"#/mruby/crashes/{crash}")
    page.await_text(".facts", "example.org")
    page.find(LINK_FIELD).clear()
    set_state(page, "fixed")
    await_mark(stopped, crash, "fixed", None)


def test_a_link_is_any_web_address_with_a_host(page, stopped, crash):
    page.go(f"#/mruby/crashes/{crash}")
    Select(page.find("form select")).select_by_value("reported")
    page.find(LINK_FIELD).send_keys("https://", Keys.ENTER)
    page.await_text("#toast", "Not marked: a link is")
    assert "400" in wait_until(page.complaints, "the refusal")[0]
    page.find(LINK_FIELD).send_keys(Keys.CONTROL, "a")
    page.find(LINK_FIELD).send_keys("Https://example.org/Größe", Keys.ENTER)
    await_mark(stopped, crash, "reported", "Https://example.org/Größe")
    assert page.find(".facts a").get_property("href") == "https://example.org/Gr%C3%B6%C3%9Fe"


def test_a_mark_that_gets_no_answer_may_have_been_saved(page, stopped, crash):
    page.go(f"#/mruby/crashes/{crash}")
    page.await_text(".facts", crash)
    stopped.server.send_signal(signal.SIGSTOP)
    try:
        # The page's clock runs ten times as fast, and its last word is kept.
        page.run("const wait = setTimeout; window.setTimeout = (act, time) => wait(act, time / 10);"
                 "new MutationObserver(() => window.said ||= toast.textContent)"
                 ".observe(toast, {childList: true})")
        set_state(page, "ignored")
        said = wait_until(lambda: page.run("return window.said"), "the page to give up")
    finally:
        stopped.server.send_signal(signal.SIGCONT)
        page.driver.get("about:blank")
    assert said == "The master did not answer. It may not have been saved."


def test_a_mark_reaches_a_campaign_that_has_been_resumed_meanwhile(page, stopped, crash):
    page.go(f"#/mruby/crashes/{crash}")
    master = start_master(stopped, "mruby")
    set_state(page, "ignored")
    await_mark(stopped, crash, "ignored", None)
    page.await_text(".facts", "ignored")
    stop(master)


def test_the_focus_stays_with_its_crash_when_the_list_reorders(page, stopped, crash):
    page.go("#/mruby/crashes?state=open")
    ids = [row["id"] for row in stopped.read("crashes?open=true")["crashes"]]
    below = ids[ids.index(crash) + 1]
    page.run("arguments[0].focus()", page.find(f'td a[href$="{below}"]'))
    stopped("crashes", "mark", crash, "ignored")
    page.refresh()
    wait_until(lambda: crash not in page.texts("tbody")[0], "the list to change")
    page.driver.switch_to.active_element.send_keys(Keys.ENTER)
    page.find(".facts")
    assert page.texts(".facts code") == [below]


def test_next_leads_to_the_top_of_the_rest_of_a_long_list(page, stopped):
    ids = [row["id"] for row in stopped.json("crashes")["crashes"]]
    page.go("#/mruby/crashes")
    page.await_text(".pager", f"1–50 of {len(ids)}")
    first = page.texts("td code")
    page.click(".pager a", "Next")
    page.await_text(".pager", f"51–{len(ids)} of")
    assert page.run("return scrollY") == 0
    assert [text.split()[0] for text in first + page.texts("td code")] == ids


def test_back_from_a_row_leads_to_that_row(page):
    page.go("#/mruby/corpus")
    row = "tbody tr:nth-child(40) a"
    href = page.find(row).get_attribute("href")
    page.run("arguments[0].scrollIntoView({block: 'center'})", page.find(row))
    top = page.run("return scrollY")
    page.click(row)
    page.find(".facts")
    page.driver.back()
    assert page.is_in_sight(page.find(row)) and page.run("return scrollY") == top > 0
    assert page.driver.switch_to.active_element.get_attribute("href") == href


def test_back_from_a_search_leads_to_the_page_and_the_box_as_they_were(page):
    search(page, "crashes?offset=50", "no such")
    page.await_text(".empty", "Nothing matches")
    page.find(SEARCH).send_keys(" frame")
    wait_until(lambda: "q=no+such+frame" in page.driver.current_url, "the longer search")
    page.driver.back()
    page.await_text(".pager", "51–")
    assert page.value(SEARCH) == ""
    page.driver.forward()
    page.await_text(".empty", "Nothing matches")
    assert page.value(SEARCH) == "no such frame"


def test_a_search_finds_what_the_page_shows(page, stopped):
    def shows_only(view, text, cells, wanted):
        search(page, view, text)
        wait_until(lambda: page.texts(cells) == wanted, f"{wanted} for {text!r}")

    nulls = stopped.read("crashes?class=null-dereference")["crashes"]
    shows_only("crashes", "segv", "td a", [row["title"] for row in nulls])
    shows_only("crashes", nulls[-1]["title"] + " ", "td a", [nulls[-1]["title"]])
    shows_only("crashes", " < ".join(nulls[-1]["frames"]), "td a", [nulls[-1]["title"]])
    program = stopped.read("corpus?offset=500")["corpus"][0]["id"]
    search(page, "corpus", program + " ")
    page.await_text(".pager", "1–1 of 1")
    assert page.find("td a").get_attribute("href").endswith(program)
    shows_only("knowledge?list=attributes", "Array.each_with_index ", "td a",
               ["Enumerable.each_with_index"])
    shows_only("type/Array", "Array.each_with_index", ".names a", ["each_with_index"])
    search(page, "knowledge?list=attributes", "Array.map")
    wait_until(lambda: "Enumerable.map" in page.texts("td a"), "an inherited method")
    assert "Enumerable.inject" not in page.texts("td a")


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


def test_a_function_is_one_row_and_static_namesakes_are_two(page, stopped):
    search(page, "coverage?list=functions", "mrb_vm_exec")
    page.await_text(".pager", "1–1 of 1")
    assert page.texts("td a")[0].startswith("src/vm.c:")
    table = next((stopped.folder / "specular-out").glob("builds/*/edges.tsv")).read_text()
    assert page.texts("td")[2] == f"{table.split().count('mrb_vm_exec'):,}"
    search(page, "coverage?list=functions", "mrb_obj_init_copy")
    page.await_text(".pager", "1–2 of 2")
    assert {text.split(":")[0] for text in page.texts("td a")} == {"src/class.c", "src/kernel.c"}


def test_a_function_in_the_treemap_leads_to_its_row(page):
    page.resize(1280, 600)
    page.go("#/mruby/coverage/src%2Fstring.c?area=all")
    for _ in ("a new choice", "the same again"):
        page.run("scrollTo(0, 0)")
        page.click('tree-map a[title^="mrb_str_index:"]')
        wait_until(lambda: page.texts("td code") == ["mrb_str_index"], "the row")
        assert page.is_in_sight(page.find("tbody tr"))
    page.click("a", "Show all functions")
    page.await_text(".pager", "1–50")


def test_a_method_without_a_signature_tells_one_story(page, stopped):
    rows = [*stopped.read("attributes?sort=signatures&order=asc&succeeded=true")["attributes"][:1],
            *stopped.read("attributes?succeeded=false&owner=Array")["attributes"][:1]]
    assert [(row["succeeded"] > 0, row["signatures"]) for row in rows] == [(True, 0), (False, 0)]
    for row, story in zip(rows, ("No signature is known yet", "No call has succeeded yet")):
        name, owner = quote(row["name"], safe=""), quote(row["owner"])
        page.go(f"#/mruby/attribute/{name}?owner={owner}&kind={row['kind']}")
        assert page.texts(".empty strong") == [story]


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
    assert stat(page, "Crashes") > 0 and page.texts("td a") == []
    assert "fast" in page.texts("td")
    page.go("#/mruby/crashes")
    page.find("[name=token]").send_keys(stopped.token, Keys.ENTER)
    page.find("td a")
    assert stopped.token not in page.run("return JSON.stringify(localStorage)")


def test_signing_out_ends_the_session_at_the_server(page, stopped):
    [session] = page.run("return Object.entries(localStorage)"
                         ".filter(([key]) => key.includes('session')).map(([, value]) => value)")
    crashes = f"{stopped.url}api/v1/campaigns/mruby/crashes"
    assert get(crashes, session)[0] == 200
    page.click("button", "Sign out")
    wait_until(lambda: get(crashes, session)[0] == 401, "the session to end")


@pytest.mark.parametrize("view", ["overview", "crashes/{}"])
def test_signing_out_hides_a_crash_though_the_server_has_gone(visitor, stopped, crash, view):
    server = serve(stopped)
    sign_in(visitor, stopped, server.url)
    visitor.go("#/mruby/" + view.format(crash))
    visitor.await_text("main", crash)
    stop(server)
    visitor.click("button", "Sign out")
    assert crash not in visitor.texts("main")[0] and visitor.texts("pre, .stack, td") == []


def test_whoever_has_the_port_next_gets_nothing_of_worth(visitor, stopped):
    server = serve(stopped)
    sign_in(visitor, stopped, server.url)
    stop(server)
    with successor(urlsplit(server.url).port) as heard:
        visitor.refresh()
        wait_until(lambda: heard, "the page to call")
    crashes = f"{stopped.url}api/v1/campaigns/mruby/crashes"
    assert {get(crashes, bearer)[0] for bearer in heard} == {401}
    assert stopped.token not in visitor.run("return JSON.stringify(localStorage)")


def test_a_link_that_has_expired_says_so(visitor, stopped):
    visitor.driver.get(serve(stopped).url)
    code = visitor.run("""return fetch('api/v1/codes', {method: 'POST', body: '{"seconds": 0}',
        headers: {Authorization: `Bearer ${arguments[0]}`}})
        .then(reply => reply.json()).then(answer => answer.code)""", stopped.token)
    visitor.run(f"location.hash = '#sign-in={code}'")
    visitor.await_text("#toast", "the link has expired")
    assert code not in visitor.driver.current_url
    visitor.go("#/mruby/crashes")
    visitor.await_text("h1", "Sign in")


def test_it_works_behind_a_tls_proxy_with_a_prefix(visitor, stopped, crash):
    link = stopped("dashboard", "--url", stopped.url, "--token-file", TOKEN).stdout.strip()
    with tls_proxy(stopped.folder, urlsplit(stopped.url).port) as url:
        visitor.driver.get(url)
        visitor.await_text("h1", "Sign in")
        assert visitor.texts(".tile") == []
        visitor.driver.get(link.replace(stopped.url, url))
        visitor.click(f'td a[href$="{crash}"]')
        set_state(visitor, "ignored")
        await_mark(stopped, crash, "ignored", None)
        assert visitor.driver.current_url.startswith(url)


def test_it_follows_a_campaign_from_its_start_and_across_a_restart(visitor, specular, mruby):
    master = start_master(specular, mruby)
    sign_in(visitor, specular, master.url)
    visitor.await_text(".notice", "Waiting for the first worker")
    visitor.go("#/mruby/knowledge?list=failing")
    assert visitor.texts(".empty strong") == ["Nothing learned yet"]

    visitor.go("#/mruby/overview")
    workers = [start_worker(specular), start_worker(specular)]
    visitor.await_text("header", "running, 2 workers")
    wait_until(lambda: stat(visitor, "Edges") > 0, "new edges on the page")
    visitor.go("#/mruby/workers")
    visitor.await_text("td", "present")
    names = visitor.texts("td:first-child")
    assert len(set(names)) == 2 and all(name.startswith(os.uname().nodename) for name in names)
    for worker in workers:
        stop(worker)
    visitor.go("#/mruby/overview")
    visitor.await_text(".notice", "All workers have gone")
    assert visitor.complaints() == []

    visitor.go("#/mruby/corpus")
    visitor.find("td a")
    master.send_signal(signal.SIGKILL)
    master.wait()
    visitor.await_text("#connection", "The master does not answer")
    assert visitor.texts("td")
    specular.start("master", mruby, "--http", urlsplit(master.url).netloc)
    visitor.await_text("h1", "Sign in")
    wait_until(lambda: visitor.texts("#connection") == [""], "the page to notice the master")
    sign_in(visitor, specular, master.url)
    visitor.go("#/mruby/corpus")
    visitor.find("td a")
