"""The HTTP API, its access rules and `specular coverage`, on a real campaign, grown larger."""

import contextlib
import http.client
import itertools
import json
import os
import pty
import re
import shutil
import socket
import subprocess
from urllib.parse import quote, urlsplit

import jsonschema
import pytest

from campaigns import AWKWARD, await_output, grow, start_master, stop
from conftest import BINARY, PATIENCE, ROOT, Specular, wait_until
from proxies import serving, successor

OPENAPI = json.loads((ROOT / "master" / "api" / "openapi.json").read_text())
READS = [path for path, methods in OPENAPI["paths"].items() if "get" in methods]
# The changed lines have one order, and only a git source has any.
LISTS = [path for path in READS
         if "limit" in json.dumps(OPENAPI["paths"][path]) and not path.endswith("/changes")]
MRUBY = "/api/v1/campaigns/mruby/"
CONNECTIONS_MAX = 128


class Client:
    def __init__(self, url, token):
        self.port, self.token = urlsplit(url).port, token

    def ask(self, path, body=None, headers=None, signed=True):
        """Returns the status, and the JSON or the text. `self.headers` are those of the reply."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        signature = {"Authorization": f"Bearer {self.token}"} if signed else {}
        connection.request("GET" if body is None else "POST", path,
                           json.dumps(body) if isinstance(body, dict) else body,
                           {**signature, **(headers or {})})
        reply = connection.getresponse()
        text, self.headers = reply.read().decode(), reply.headers
        connection.close()
        return reply.status, json.loads(text) if "json" in reply.headers["Content-Type"] else text

    def read(self, path):
        status, answer = self.ask(path if path.startswith("/") else MRUBY + path)
        assert status == 200, answer
        return answer

    def rows(self, path):
        return next(iter(self.read(path).values()))

    def fill(self, template):
        listed = self.rows("crashes" if "crashes" in template else "corpus")
        return template.format(campaign="mruby", id=listed[0]["id"], type="Array0", what="crashes")


def conform(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": OPENAPI["components"]}).validate(value)


def answer_schema(operation):
    return next(iter(operation["responses"]["200"]["content"].values()))["schema"]


def resolved(part):
    _, _, kind, name = part.get("$ref", "///").split("/")
    return OPENAPI["components"][kind][name] if name else part


@pytest.fixture(scope="module")
def grown(tmp_path_factory, mruby):
    runner = Specular(tmp_path_factory.mktemp("api"))
    runner("run", mruby, "--jobs", 1, "--time", 2)
    grow(runner.folder / "specular-out", mruby, 0.03)
    shutil.copytree(runner.folder / "specular-out", runner.folder / "spare",
                    ignore=shutil.ignore_patterns("*.sock"))
    yield runner
    runner.stop_all()


@pytest.fixture(scope="module")
def api(grown):
    master = start_master(grown, "mruby")
    client = Client(master.url, (grown.folder / "specular-out" / "http-token").read_text())
    client.master = master
    return client


@pytest.mark.parametrize("template", READS)
def test_a_route_answers_as_the_openapi_document_says(api, template):
    operation, path = OPENAPI["paths"][template]["get"], api.fill(template)
    queries = [""]
    for parameter in map(resolved, operation.get("parameters", [])):
        schema = resolved(parameter["schema"])
        examples = {"string": ["a%25"], "integer": [5], "boolean": ["true", "false"]}
        if parameter["in"] == "query":
            values = schema.get("enum", examples[schema["type"]])
            queries += [f"?{parameter['name']}={value}" for value in values]
    for query in queries:
        conform(api.read(path + query), answer_schema(operation))
    is_open = {} in operation["security"] or not operation["security"]
    assert api.ask(path, signed=False)[0] == (200 if is_open else 401)
    proxied = api.ask(path, headers={"X-Forwarded-For": "192.0.2.1"}, signed=False)
    assert proxied[0] == (401 if operation["security"] else 200)


def test_the_openapi_document_has_every_route(api):
    assert api.read("/api/v1/openapi.json") == OPENAPI
    routes = re.findall(r'\{"(?:GET|POST)", ', (ROOT / "master" / "api" / "routes.c").read_text())
    assert len(routes) + len(["openapi.json"]) == len(OPENAPI["paths"])


@pytest.mark.parametrize("template", LISTS)
def test_pages_fit_together_and_an_order_can_be_reversed(api, template):
    path = api.fill(template)
    total, whole = api.read(path)["total"], api.rows(path + "?limit=4")
    assert len(whole) == 4 and api.read(path + "?limit=2")["next_offset"] == 2
    assert api.rows(path + "?limit=2") + api.rows(path + "?limit=2&offset=2") == whole
    rising = api.rows(path + "?order=asc&limit=4")
    assert api.rows(f"{path}?order=desc&offset={total - 4}") == rising[::-1]
    beyond = api.read(f"{path}?offset={total + 5}")
    assert (beyond["total"], beyond["next_offset"]) == (total, None)


@pytest.mark.parametrize("query, holds", [
    ("crashes?class=assertion", lambda row: row["class"] == "assertion"),
    ("crashes?class=timeout", lambda row: row["class"] == "timeout"),
    ("crashes?q=alert", lambda row: AWKWARD in row["stack"]),
    ("corpus?raises=true", lambda row: row["raises"]),
    # Past the real programs, of which two seconds may find a few thousand.
    ("corpus?q=.resize(&before=9000",
     lambda row: "resize" in row["script"] and row["number"] < 9000),
    ("workers?q=NODE01", lambda row: row["name"].startswith("node01")),
    ("attributes?q=_", lambda row: "_" in row["owner"] + row["name"]),
    ("attributes?succeeded=false", lambda row: row["succeeded"] == row["signatures"] == 0),
    ("signatures?owner=Array0&name=each", lambda row: row["name"] == "each"),
    ("hints?hint=hook", lambda row: "hook" in row["hint"]),
    ("coverage?path=src", lambda row: row["file"].startswith("src/")),
    ("coverage/functions?path=src/array.c", lambda row: row["file"] == "src/array.c"),
])
def test_a_filter_keeps_only_what_it_names(api, query, holds):
    rows = api.rows(query)
    assert rows and all(map(holds, rows))


@pytest.mark.parametrize("path, body, status, words", [
    ("crashes/0123456789", None, 404, "no such crash"),
    ("corpus/zz", None, 404, "no such program"),
    ("types/No/Such", None, 404, "no such type"),
    ("../../../../http-token", None, 404, "no such path"),
    ("crashes?limit=0", None, 400, "from 1 to 500"),
    ("crashes?sort=size", None, 400, "severity, found, hits or state"),
    ("crashes?%ff=1", None, 400, "this path takes offset, limit"),
    ("timeline?since=-1", None, 400, "whole number"),
    ("crashes", {}, 405, "another method"),
    ("crashes/0123456789/state", {"state": "fixed"}, 404, "no crash"),
    ("crashes/0123456789/state", {"state": "gone"}, 400, "unknown state"),
    *(("crashes/0123456789/state", {"state": "fixed", "link": link}, 400, "a link is")
      for link in ("https://", "http://?a", "https:/a", "javascript://a/%0a1", "http://a/b c",
                   "http://a/\u202e", "http://a/\n")),
    ("crashes/0123456789/state", "{", 400, "JSON object"),
])
def test_a_mistake_gets_its_status_and_its_cause(api, path, body, status, words):
    answer = api.ask(MRUBY + path, body)
    assert answer[0] == status and words in answer[1]["error"]


def test_the_api_and_the_commands_agree(api, grown):
    assert api.read("/api/v1/campaigns") == grown.json("status")
    stats = api.read("/api/v1/campaigns/mruby")
    for part in ("crashes", "corpus", "types", "attributes", "signatures"):
        assert api.read(part)["total"] == stats[part], part
    assert api.read("coverage")["edges"] == api.read("coverage/functions")["edges"]
    assert api.read("coverage")["edges"] == api.rows("timeline")[-1]["edges"] == stats["edges"]
    assert len(api.rows("timeline?points=20")) <= 20
    crashes = api.rows("crashes?limit=500")
    assert len(crashes) > 100
    assert grown.json("crashes", "--url", api.master.url)["crashes"] == crashes
    assert grown("coverage", "--url", api.master.url).stdout == grown("coverage").stdout


def test_the_knowledge_is_exported_whole_across_pages(api, grown):
    assert "Wrote 5 files" in grown("export", "knowledge", "known", "--url", api.master.url).stdout
    for part in ("types", "attributes", "signatures", "hints"):
        rows = json.loads((grown.folder / "known" / f"{part}.json").read_text())
        distinct = {json.dumps(row) for row in rows if row["name"] != "<global>"}
        assert len(distinct) == api.read(part)["total"] >= len(rows) - 1, part


def test_a_search_of_a_long_corpus_says_where_it_goes_on(specular):
    grow(specular.folder / "specular-out", "long", 0.05)
    server = specular.start("dashboard", "--http", "127.0.0.1:0")
    client = Client(await_output(server, r"http://[\d.:]+")[0],
                    (specular.folder / "specular-out" / "http-token").read_text())
    first = client.read("/api/v1/campaigns/long/corpus?q=onerror")
    rest = client.read(f"/api/v1/campaigns/long/corpus?q=onerror&before={first['next_before']}")
    assert (first["total"], rest["total"], rest["next_before"]) == (0, 1, None)
    by_id = client.read(f"/api/v1/campaigns/long/corpus?q={rest['corpus'][0]['id']}")
    assert by_id == rest
    stop(server)


def test_invalid_utf8_gives_valid_json_and_valid_metrics(api):
    for part in ("workers", "types", "mutators"):
        assert [row["name"] for row in api.rows(f"{part}?q=alert")] == [AWKWARD]
    assert api.read("types/" + quote("<global>"))["attributes"]
    metrics = api.read("/metrics")
    assert api.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    edges = api.read("/api/v1/campaigns/mruby")["edges"]
    assert f'specular_edges{{campaign="mruby"}} {edges}\n' in metrics and "onerror" in metrics
    subprocess.run(["promtool", "check", "metrics"], input=metrics.encode(), check=True)


def test_the_metrics_count_campaigns_that_cannot_be_read(api, grown):
    assert "\nspecular_unreadable_campaigns 0\n" in api.read("/metrics")
    damaged = grown.folder / "specular-out" / "damaged.db"
    damaged.write_text("not a database " * 100)
    metrics = api.read("/metrics")
    damaged.unlink()
    assert "\nspecular_unreadable_campaigns 1\n" in metrics and 'campaign="mruby"' in metrics


def test_a_name_that_is_not_utf8_is_found_as_it_is_shown(api):
    shown = api.read("types/" + quote(AWKWARD))
    assert shown["name"] == AWKWARD and shown["attributes"]
    for part in ("attributes", "signatures", "hints"):
        assert {row["owner"] for row in api.rows(f"{part}?owner={quote(AWKWARD)}")} == {AWKWARD}
    assert api.ask(MRUBY + "types/" + quote("Array0\ufffd"))[0] == 404


def test_only_this_site_with_the_token_changes_a_state(api, grown):
    crash = api.rows("crashes?q=alert")[0]["id"]
    path, change = f"{MRUBY}crashes/{crash}/state", {"state": "ignored"}
    assert api.ask(path, change, signed=False)[0] == 401
    for headers in ({"Origin": "http://example.org"}, {"Origin": "null"},
                    {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        assert api.ask(path, change, headers)[0] == 403
    assert api.read(f"crashes/{crash}")["state"] == "new"
    status, answer = api.ask(path, change, {"Origin": api.master.url})
    assert (status, answer["state"]) == (200, "ignored")
    template = "/api/v1/campaigns/{campaign}/crashes/{id}/state"
    conform(answer, answer_schema(OPENAPI["paths"][template]["post"]))
    assert answer["markdown"] == grown("crashes", "show", crash).stdout
    assert [row["id"] for row in api.rows("crashes?state=ignored")] == [crash]


def test_a_foreign_host_is_refused_and_a_tunnel_is_not(api):
    statuses = {host: api.ask("/healthz", headers={"Host": host})[0] for host in (
        "example.org", "127.0.0.1.example.org", "192.0.2.1:80", "localhost:9000", "[::1]:1")}
    assert list(statuses.values()) == [403, 403, 403, 200, 200]


def test_a_request_that_is_too_large_is_refused(api):
    assert api.ask("/api/v1/session", "", {"Content-Length": "1000000"})[0] == 413
    with socket.create_connection(("127.0.0.1", api.port), PATIENCE) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nPadding: " + b"x" * 33000 + b"\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 431"
    assert api.read("/healthz") == {"status": "ok"}


def test_a_body_of_unannounced_length_is_cut_off(api):
    with pytest.raises(ConnectionError):
        api.ask("/api/v1/session", iter([b" " * 5000] * 2))
    assert api.ask("/api/v1/session", iter([b" " * 5000]))[0] == 400


def test_slow_connections_make_room_for_others(api):
    trusted = http.client.HTTPConnection("127.0.0.1", api.port, timeout=PATIENCE)

    def read_as_before():
        trusted.request("GET", MRUBY + "crashes", headers={"Authorization": f"Bearer {api.token}"})
        return json.load(trusted.getresponse())["total"]

    with contextlib.closing(trusted), contextlib.ExitStack() as stack:
        total, slow = read_as_before(), []
        for _ in range(3 * CONNECTIONS_MAX):
            slow.append(stack.enter_context(socket.create_connection(("127.0.0.1", api.port))))
            slow[-1].sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n")
        assert api.read("/healthz") == {"status": "ok"}
        # Had the server waited for them to time out, these would have gone too.
        assert read_as_before() == total
        slow[-1].sendall(b"\r\n")
        assert slow[-1].recv(12) == b"HTTP/1.1 200"


def test_a_proxy_that_adds_no_header_does_not_open_the_summaries(api):
    with socket.create_connection(("127.0.0.1", api.port), PATIENCE) as connection:
        connection.sendall(b"GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n")
        assert connection.recv(12)[-3:] == b"401"


def redeem(client, link):
    return client.ask("/api/v1/session", {"code": link.split("=")[1].strip()}, signed=False)


def start_server(grown, port=0):
    server = grown.start("dashboard", "--dir", "spare", "--http", f"127.0.0.1:{port}")
    server.url = await_output(server, r"http://[\d.:]+")[0]
    server.client = Client(server.url, (grown.folder / "spare" / "http-token").read_text())
    server.flags = ("--url", server.url, "--token-file", "spare/http-token")
    return server


def test_a_link_gives_one_session_and_neither_outlasts_the_server(api, grown):
    server = start_server(grown)
    used, unused = (grown("dashboard", *server.flags).stdout for _ in range(2))
    assert redeem(api, used)[0] == 401
    page = Client(server.url, redeem(server.client, used)[1]["token"])
    assert page.read("crashes")["total"] > 0 and redeem(server.client, used)[0] == 401
    stop(server)
    server = start_server(grown, page.port)
    assert page.ask(MRUBY + "crashes")[0] == 401
    assert redeem(page, used)[0] == redeem(page, unused)[0] == 401
    stop(server)


def test_replacing_the_token_shuts_out_at_once_all_that_it_let_in(grown):
    server = start_server(grown)
    page = Client(server.url, server.client.ask("/api/v1/session", {})[1]["token"])
    link = grown("dashboard", *server.flags).stdout
    grown("token", "replace", "--http", "--dir", "spare")
    assert server.client.ask(MRUBY + "crashes")[0] == page.ask(MRUBY + "crashes")[0] == 401
    assert redeem(page, link)[0] == 401 and grown.json("crashes", *server.flags)["crashes"]
    stop(server)


def test_no_log_gets_a_link(api, grown):
    server = start_server(grown)
    advice = await_output(server, "to sign in, run: specular (.*)\n")[1]
    assert redeem(server.client, grown(*advice.split()).stdout)[0] == 200
    assert redeem(api, grown("dashboard").stdout)[0] == 200
    logged = grown.start("dashboard")
    assert logged.wait(PATIENCE) == 1 and "a terminal or a pipe" in logged.output()
    stop(server)
    for process in (api.master, server, logged):
        assert "#sign-in" not in process.output() and api.token not in process.output()


@pytest.mark.parametrize("words", [("master", "mruby"), ("dashboard",)])
def test_a_terminal_gets_a_link(grown, words):
    ours, theirs = pty.openpty()
    server = grown.start(*words, "--dir", "spare", "--http", "127.0.0.1:0", stdout=theirs,
                         stderr=theirs)
    os.close(theirs)
    with open(ours) as screen:
        link = re.search(r"http://\S+", next(line for line in screen if "http://" in line))[0]
        assert redeem(Client(link, None), link)[0] == 200
        stop(server)


def test_a_watcher_gives_the_next_owner_of_the_port_nothing_of_worth(grown):
    server = start_server(grown)
    watcher = grown.start("status", "--watch", *server.flags)
    await_output(watcher, "Campaign mruby")
    stop(server)
    with successor(server.client.port) as heard:
        wait_until(lambda: heard, "the watcher to call")
    server = start_server(grown, server.client.port)
    assert server.client.token not in heard
    assert Client(server.url, heard[0]).ask(MRUBY + "crashes")[0] == 401
    shown = watcher.output().count("Campaign mruby")
    wait_until(lambda: watcher.output().count("Campaign mruby") > shown, "the watcher to carry on")
    stop(watcher)
    stop(server)


CONTROLS = "\x1b[2J\x9b2J\u202e\u2066"


@pytest.mark.parametrize("words", [
    ("status",), ("crashes",), ("crashes", "show", "0123456789"), ("coverage",),
    ("status", "--campaign", "other"),
    ("status", "--json"), ("crashes", "--json"), ("coverage", "--json"),
])
def test_no_control_character_reaches_a_terminal(specular, words):
    text = "before" + CONTROLS + "\nafter"
    row = {key: text for key in ("version", "kind", "title", "script", "report", "file")}
    row.update(id="0123456789", frames=[text], name="mruby")
    document = json.dumps({"campaigns": [row], "crashes": [row], "files": [row],
                           "unreadable": {"other": text}}).encode()
    with serving(lambda *_: (200, [], document)) as port:
        result = specular(*words, "--url", f"127.0.0.1:{port}", status=None)
    if "--json" in words:
        [[given]] = json.loads(result.stdout).values()
        assert given["script"] == text
    assert "before?[2J?2J??\n" in result.stderr
    if "--campaign" not in words:
        assert "before" in result.stdout and "\n    after" in result.stderr
    assert not set(result.stdout + result.stderr) & set("\x1b\x9b\u202e\u2066")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_token_file_is_read_however_it_was_saved(api, specular, encoding):
    copy, flags = specular.folder / "copy", ("--url", api.master.url, "--token-file", "copy")
    copy.write_text(f"\r\n {api.token}\t\r\n", encoding)
    assert specular.json("crashes", *flags)["crashes"]
    copy.write_text("\n", encoding)
    assert "copy has no token" in specular("crashes", *flags, status=1).stderr


def test_the_token_of_a_folder_goes_unasked_only_to_its_master(api, grown):
    assert grown.json("crashes", "--url", f"localhost:{api.port}")["crashes"]
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        stranger.settimeout(PATIENCE)
        grown.start("status", "--url", f"127.0.0.1:{stranger.getsockname()[1]}")
        with stranger.accept()[0] as connection, connection.makefile() as lines:
            head = "".join(itertools.takewhile(str.strip, lines))
    assert head.startswith("GET /api/v1/campaigns") and api.token not in head


OFF_LOOPBACK = """
import http.client, socket, subprocess, sys
machine = socket.gethostname().split(".")[0]
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
server = subprocess.Popen([sys.argv[1], "dashboard", "--dir", "spare", "--http", "0.0.0.0:8000"],
                          stdout=subprocess.PIPE)
try:
    server.stdout.readline()
    token = {"Authorization": "Bearer " + open("spare/http-token").read()}
    for path, headers in [("/", {}), ("/metrics", {}), ("/api/v1/campaigns", {}),
                          ("/metrics", {**token, "Host": "192.0.2.1:8000"}),
                          ("/metrics", {**token, "Host": machine}),
                          ("/metrics", {**token, "Host": machine + ".example.org"}),
                          ("/metrics", {**token, "Host": "example.org"})]:
        connection = http.client.HTTPConnection("127.0.0.1", 8000, timeout=60)
        connection.request("GET", path, headers=headers)
        print(connection.getresponse().status)
finally:
    server.kill()
"""


def test_off_loopback_all_data_needs_the_token(grown):
    result = subprocess.run(
        ["unshare", "--map-root-user", "--net", "/usr/bin/python3", "-c", OFF_LOOPBACK, BINARY],
        cwd=grown.folder, capture_output=True, text=True, timeout=PATIENCE)
    assert result.stdout.split() == ["200", "401", "401", "200", "200", "403", "403"], result.stderr


def test_coverage_adds_up_and_genhtml_renders_it(grown):
    files, stats = grown.json("coverage")["files"], grown.json("status")["campaigns"][0]
    for stat in ("edges", "edges_total"):
        assert sum(file[stat] for file in files) == stats[stat]
    unreached = [file["edges_total"] - file["edges"] for file in files]
    assert unreached == sorted(unreached, reverse=True)
    assert "src/vm.c" in grown("coverage").stdout
    grown("coverage", "--lcov", "mruby.info")
    subprocess.run(["genhtml", "--quiet", "mruby.info", "-o", "html"], cwd=grown.folder, check=True)
    page = next((grown.folder / "html").rglob("vm.c.gcov.html")).read_text()
    assert "lineCov" in page and "mrb_vm_exec" in page
    refusal = grown("coverage", "--lcov", "none.info", "--source", ".", status=1).stderr
    assert "none of the build's files" in refusal and not (grown.folder / "none.info").exists()
