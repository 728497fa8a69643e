#include "master/webhook_message.h"

#include <ctype.h>
#include <regex.h>

#include "common/memory.h"
#include "master/api/http_client.h"
#include "master/api/json.h"
#include "proto/crash.h"

/* Each function below is given our own JSON, and returns a new reference. The names in a title are
 * clipped, so even when escaped it stays under Discord's 2,000 characters and Slack's 3,000. */
typedef json_t *Format(json_t *notification);

/* The block is shown in the channel, and the outer text in notifications. */
static json_t *for_slack(json_t *notification)
{
    static const char *const entities[UINT8_MAX + 1] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    AUTO_BUFFER Buffer text = {0};
    for (const char *next = member_text(notification, "text"); *next; next++) {
        const char *entity = entities[(uint8_t)*next];
        buffer_add(&text, entity ? entity : next, entity ? strlen(entity) : 1);
    }
    json_t *block = json_pack("{ss s{ss ss sb}}", "type", "section", "text", "type", "plain_text",
                              "text", text.data, "emoji", false);
    return json_pack("{ss sb sb sb s[o]}", "text", text.data, "mrkdwn", false, "unfurl_links",
                     false, "unfurl_media", false, "blocks", block);
}

/* Discord has no plain text, but shows any punctuation as it is after a backslash. */
static json_t *for_discord(json_t *notification)
{
    AUTO_BUFFER Buffer text = {0};
    for (const char *next = member_text(notification, "text"); *next; next++)
        buffer_printf(&text, "%s%c", ispunct((uint8_t)*next) ? "\\" : "", *next);
    return json_pack("{ss s{s[]}}", "content", text.data, "allowed_mentions", "parse");
}

/* An Adaptive Card. A TextRun is not read as Markdown, though a TextBlock would be. */
static json_t *for_teams(json_t *notification)
{
    json_t *run =
        json_pack("{ss ss}", "type", "TextRun", "text", member_text(notification, "text"));
    json_t *block = json_pack("{ss s[o]}", "type", "RichTextBlock", "inlines", run);
    json_t *card =
        json_pack("{ss ss s[o]}", "type", "AdaptiveCard", "version", "1.2", "body", block);
    return json_pack("{ss s[{ss so}]}", "type", "message", "attachments", "contentType",
                     "application/vnd.microsoft.card.adaptive", "content", card);
}

/* A Teams workflow has the same kind of URL as any other flow, which may read our own fields. */
static json_t *for_microsoft_flow(json_t *notification)
{
    json_t *message = for_teams(notification);
    json_object_update(message, notification);
    return message;
}

static const struct {
    const char *pattern; /* of the URL's host and path */
    Format *format;
} SERVICES[] = {
    {"^hooks\\.slack(-gov)?\\.com/services/", for_slack},
    {"^([a-z]+\\.)?discord(app)?\\.com/api/(v[0-9]+/)?webhooks/[^/]+/[^/]+/?$", for_discord},
    {"^[^/]+\\.webhook\\.office\\.com/", for_teams},
    {"^[^/]+\\.(logic\\.azure|api\\.powerplatform)\\.(com|us)/", for_microsoft_flow},
};

static Format *format_for(const char *url)
{
    Format *format = json_incref;
    AUTO_FREE char *host = url_part(url, CURLUPART_HOST, 0),
                   *path = url_part(url, CURLUPART_PATH, 0);
    AUTO_FREE char *place = string_format("%s%s", host, path);
    for (size_t i = 0; i < COUNT_OF(SERVICES); i++) {
        regex_t pattern;
        regcomp(&pattern, SERVICES[i].pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB);
        if (regexec(&pattern, place, 0, NULL, 0) == 0)
            format = SERVICES[i].format;
        regfree(&pattern);
    }
    return format;
}

static json_t *describe(const char *campaign, const Notice *notice, const Bug *bug)
{
    static const struct {
        const char *name, *before_id, *after_id;
    } events[] = {
        [EVENT_NEW] = {"new", "new ", ""},
        [EVENT_CAME_BACK] = {"came_back", "", " came back"},
        [EVENT_FIXED] = {"fixed", "", " is fixed"},
    };
    CrashId id = crash_id(bug->id);
    const char *title = bug->title;
    AUTO_FREE char *text =
        string_format("%s: %scrash %s%s: %s", campaign, events[notice->event].before_id, id.text,
                      events[notice->event].after_id, title);
    json_t *notification = json_members((const JsonMember[]){
        {"campaign", json_text(campaign)},
        {"id", json_text(id.text)},
        {"title", json_text(title)},
        {"class", json_text(crash_class_name(bug_worst_member(bug)->best.class))},
        {"text", json_text(text)},
        {0},
    });
    if (*notice->commit) {
        json_object_set_new(notification, "event", json_text(events[notice->event].name));
        json_object_set_new(notification, "commit", json_text(notice->commit));
    }
    return notification;
}

void webhook_write_body(const char *url, const char *campaign, const Notice *notice, const Bug *bug,
                        Buffer *body)
{
    json_auto_t *notification = describe(campaign, notice, bug);
    json_auto_t *message = format_for(url)(notification);
    json_print(message, body);
}
