"""Signing in to the dashboard and out, and what shows without that."""

from urllib.parse import urlsplit

import pytest
from selenium.webdriver.common.keys import Keys

from campaigns import get, stop
from conftest import wait_until
from dashboards import TOKEN, await_mark, serve, set_state, sign_in, stat
from proxies import successor, tls_proxy

pytest_plugins = ["dashboards"]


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
