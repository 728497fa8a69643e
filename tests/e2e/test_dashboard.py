"""What the dashboard's views show, and finding one's way through them."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from campaigns import AWKWARD, await_output, get, start_master, start_worker, status, stop
from conftest import BINARY, wait_until
from dashboards import serve, sign_in, stat
from stores import home, sql

pytest_plugins = ["dashboards"]
SEARCH = "input[type=search]"


def search(page, view, text):
    page.go(f"#/mruby/{view}")
    wait_until(lambda: page.value(SEARCH) == "", "an empty search box")
    page.find(SEARCH).send_keys(text)
    wait_until(lambda: "q=" in page.driver.current_url, "the search in the address")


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
