"""Marking, linking and joining crashes in the dashboard."""

import contextlib
import signal
import sqlite3

from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select

from campaigns import AWKWARD, start_master, stop
from conftest import wait_until
from dashboards import await_mark, set_state

pytest_plugins = ["dashboards"]
LINK_FIELD = "[name=link]"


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
