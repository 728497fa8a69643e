"""What a webhook is sent, and what becomes of a notice that it refuses. The chat services' names
lead to a mock, in a network with no way out."""

import re

from campaigns import await_output, start_master, stop
from conftest import wait_until
from isolation import isolated
from nodes import ACK, CRASH, Peer, join_file, packed
from webhooks import mock

MARKUP = "<!channel> @everyone <@1> *a* _b_ `c` [d](http://e.invalid) &f; g::h::i \\ é"
HOSTS = ("127.0.0.1 hooks.slack.com discord.com ptb.discordapp.com a.webhook.office.com "
         "a.b.logic.azure.com a.environment.api.powerplatform.com discord.com.invalid\n")


def start_notifying(specular, target, server, host="127.0.0.1", path="/secret"):
    specular.environment["no_proxy"] = "*"
    return start_master(specular, target, "--listen", "127.0.0.1:0",
                        "--notify", f"http://{host}:{server.server_port}{path}")


def report_crash(specular, bucket, function, kind="SEGV"):
    record = packed(CRASH, [bucket, kind, 0, [function], [function], [], b"", b"1\n", b"", 1, 1])
    assert Peer(join_file(specular)).greet().batch(record)[0] == ACK


def own_notice(bucket, function):
    title = f"SEGV in {function}"
    return {"campaign": "mruby", "id": f"{bucket:010x}", "title": title, "class": "memory-write",
            "text": f"mruby: new crash {bucket:010x}: {title}"}


def slack_message(notice):
    text = notice["text"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    block = {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False,
            "blocks": [block]}


def discord_message(notice):
    return {"content": re.sub(r"[^\w ]|_", r"\\\g<0>", notice["text"]),
            "allowed_mentions": {"parse": []}}


def teams_message(notice):
    block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": notice["text"]}]}
    return {"type": "message", "attachments": [{
        "contentType": "application/vnd.microsoft.card.adaptive",
        "content": {"type": "AdaptiveCard", "version": "1.2", "body": [block]}}]}


def flow_message(notice):
    return teams_message(notice) | notice


@isolated(HOSTS)
def test_the_url_chooses_the_format_and_a_title_stays_text(specular, mruby):
    services = [
        ("hooks.slack.com", "/services/T0/B0/x", slack_message),
        ("Discord.com", "/api/webhooks/1/x?thread_id=2", discord_message),
        ("ptb.discordapp.com", "/api/v10/webhooks/1/x", discord_message),
        ("a.webhook.office.com", "/webhookb2/x/IncomingWebhook/y", teams_message),
        ("a.b.logic.azure.com", "/workflows/x/triggers/manual/paths/invoke?sig=y", flow_message),
        ("a.environment.api.powerplatform.com", "/powerautomate/automations/x", flow_message),
        ("hooks.slack.com", "/triggers/T0/1/x", dict),
        ("discord.com.invalid", "/api/webhooks/1/x", dict),
        ("127.0.0.1", "/a.webhook.office.com/x", dict),
    ]
    with mock() as server:
        for bucket, (host, path, message_of) in enumerate(services, 1):
            master = start_notifying(specular, mruby, server, host, path)
            report_crash(specular, bucket, f"{MARKUP}{bucket}")
            wait_until(lambda: server.posts, "the notice")
            stop(master)
            assert server.posts == [message_of(own_notice(bucket, f"{MARKUP}{bucket}"))]
            server.posts.clear()


@isolated(HOSTS)
def test_the_longest_title_fits_each_service(specular, mruby):
    limits = [("hooks.slack.com", "/services/T0/B0/x", "text", 3000),
              ("discord.com", "/api/webhooks/1/x", "content", 2000)]
    with mock() as server:
        for bucket, (host, path, field, limit) in enumerate(limits, 1):
            master = start_notifying(specular, mruby, server, host, path)
            report_crash(specular, bucket, "&" * 255, kind="&" * 255)
            wait_until(lambda: server.posts, "the notice")
            stop(master)
            assert 2 * 255 < len(server.posts.pop()[field]) <= limit


def test_a_refused_notice_is_reported_and_blocks_no_other(specular, mruby):
    """Each crash's bucket is the status that its notice gets."""
    def posted(server):
        return [int(notice["id"], 16) for notice in server.posts]

    with mock(lambda notice: int(notice["id"], 16)) as server:
        master = start_notifying(specular, mruby, server)
        for status in (400, 404, 500, 200):
            report_crash(specular, status, "function")
            wait_until(lambda: status in posted(server), f"the post that gets {status}")
        wait_until(lambda: posted(server).count(500) > 1, "a second try")
        stop(master)
        assert [status for status in posted(server) if status != 500] == [400, 404, 200]
    for status in (400, 404):
        await_output(master, rf"refused crash {status:010x} \(HTTP status {status}\); check its")
    await_output(master, "HTTP status 500; the notices are kept")
    assert "secret" not in master.output()

    with mock() as server:
        master = start_notifying(specular, mruby, server)
        wait_until(lambda: len(server.posts) >= 3, "the notices that were kept")
        stop(master)
        assert sorted(posted(server)) == [400, 404, 500]


def test_a_notice_over_the_rate_limit_is_sent_again(specular, mruby):
    statuses = iter([429, 204])
    with mock(lambda _: next(statuses)) as server:
        master = start_notifying(specular, mruby, server)
        report_crash(specular, 1, "function")
        wait_until(lambda: len(server.posts) >= 2, "the second try")
        stop(master)
        assert server.posts == [own_notice(1, "function")] * 2
