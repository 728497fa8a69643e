#include "cli/output/status_table.h"

#include "cli/output/format.h"
#include "master/api/json.h"

static Phrase amount(const json_t *campaign, const char *key, const char *one, const char *many)
{
    return format_amount(member_count(campaign, key), one, many);
}

static void add_heading(Buffer *text, const json_t *campaign)
{
    buffer_printf(text, "Campaign %s (version %s, build %s): ", member_text(campaign, "name"),
                  member_text(campaign, "version"), member_text(campaign, "build"));
    if (!json_is_true(json_object_get(campaign, "running")))
        buffer_add_string(text, "stopped\n");
    else if (json_is_true(json_object_get(campaign, "cannot_save")))
        buffer_add_string(text,
                          "cannot be saved\n  Is the disk full? The master's log has the cause. "
                          "Workers keep their finds meanwhile.\n");
    else if (member_count(campaign, "workers") == 0)
        buffer_add_string(text, "waiting for a worker\n");
    else
        buffer_printf(text, "running, %s\n", amount(campaign, "workers", "worker", "workers").text);
}

static void add_edges(Buffer *text, const json_t *campaign)
{
    uint64_t edges = member_count(campaign, "edges");
    uint64_t total = member_count(campaign, "edges_total");
    buffer_add_string(text, "  edges       ");
    if (!json_is_true(json_object_get(campaign, "has_coverage")))
        buffer_add_string(text, "no coverage: types and signatures guide this target\n");
    else if (total == 0)
        buffer_printf(text, "%s\n", format_count(edges).text);
    else
        buffer_printf(text, "%s of %s (%.1f%%)\n", format_count(edges).text,
                      format_count(total).text, 100.0 * (double)edges / (double)total);
}

Phrase pending_crashes_phrase(const json_t *campaign)
{
    Phrase phrase = {""};
    const char *advice = member_count(campaign, "workers") > 0 ? ""
                         : json_is_true(json_object_get(campaign, "running"))
                             ? "; start a worker"
                             : "; resume the campaign";
    if (member_count(campaign, "pending_crashes") > 0)
        snprintf(phrase.text, sizeof phrase.text, "%.40s to be verified%s",
                 amount(campaign, "pending_crashes", "crash waits", "crashes wait").text, advice);
    return phrase;
}

static void add_crashes(Buffer *text, const json_t *campaign)
{
    uint64_t hidden = member_count(campaign, "hidden_crashes");
    buffer_printf(text, "  crashes     %s", format_count(member_count(campaign, "crashes")).text);
    if (hidden > 0)
        buffer_printf(text, ", and %s hidden", format_count(hidden).text);
    buffer_add_byte(text, '\n');
    if (member_count(campaign, "pending_crashes") > 0)
        buffer_printf(text, "              %s\n", pending_crashes_phrase(campaign).text);
}

void print_status_table(const json_t *campaign)
{
    Buffer text = {0};
    add_heading(&text, campaign);
    buffer_printf(&text, "  time        %s\n",
                  format_duration(member_number(campaign, "elapsed_seconds")).text);
    buffer_printf(&text, "  executions  %s (%s a second), %s\n",
                  format_count(member_count(campaign, "execs")).text,
                  format_count((uint64_t)member_number(campaign, "execs_per_second")).text,
                  amount(campaign, "timeouts", "time-out", "time-outs").text);
    buffer_printf(&text, "  valid       %.1f%% (steered up while under 74%%)\n",
                  100 * member_number(campaign, "valid_rate"));
    add_edges(&text, campaign);
    buffer_printf(&text, "  corpus      %s\n",
                  amount(campaign, "corpus", "program", "programs").text);
    buffer_printf(&text, "  knowledge   %s, %s, %s\n",
                  amount(campaign, "types", "type", "types").text,
                  amount(campaign, "attributes", "attribute", "attributes").text,
                  amount(campaign, "signatures", "signature", "signatures").text);
    add_crashes(&text, campaign);
    fputs(text.data, stdout);
    buffer_free(&text);
}
