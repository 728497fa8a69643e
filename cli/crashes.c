#include "cli/reader.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "common/log.h"
#include "common/memory.h"

static const Flag ALL_FLAG = {"--all", FLAG_SWITCH, NULL, "include the hidden crashes"};

static void add_row(Table *table, const json_t *crash)
{
    Buffer place = {0};
    const json_t *frames = json_object_get(crash, "frames");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const char *frame = json_string_value(json_array_get(frames, i));
        buffer_printf(&place, "%s%s", i > 0 ? " < " : "", frame ? frame : "?");
    }
    if (member_count(crash, "reproduced") == 0)
        buffer_add_string(&place, " (flaky)");
    table_add(table, member_text(crash, "id"));
    table_add(table, member_text(crash, "class"));
    table_add(table, member_text(crash, "kind"));
    table_add(table, member_text(crash, "state"));
    table_add(table, phrase_count(member_count(crash, "hits")).text);
    table_add(table, phrase_duration(member_number(crash, "first_seen_seconds")).text);
    table_add(table, buffer_string(&place));
    buffer_free(&place);
}

static void print_table(const json_t *crashes, bool names_campaigns)
{
    static const char *const headings[] = {"ID",   "CLASS", "KIND",  "STATE",
                                           "HITS", "FOUND", "FRAMES"};
    Table table = {COUNT_OF(headings) + names_campaigns};
    if (names_campaigns)
        table_add(&table, "CAMPAIGN");
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add(&table, headings[i]);
    for (size_t i = 0; i < json_array_size(crashes); i++) {
        const json_t *crash = json_array_get(crashes, i);
        if (names_campaigns)
            table_add(&table, member_text(crash, "campaign"));
        add_row(&table, crash);
    }
    table_print(&table);
}

static void print_list(const json_t *campaigns, const json_t *crashes, bool all)
{
    uint64_t hidden = 0;
    for (size_t i = 0; !all && i < json_array_size(campaigns); i++)
        hidden += member_count(json_array_get(campaigns, i), "hidden_crashes");
    if (json_array_size(crashes) > 0)
        print_table(crashes, json_array_size(campaigns) > 1);
    else
        puts("No crashes so far.");
    fflush(stdout);
    if (hidden > 0)
        log_line(LOG_PROGRESS, "%s hidden; --all lists those too.",
                 phrase_amount(hidden, "crash is", "crashes are").text);
}

static bool gather(const Arguments *arguments, const json_t *campaigns, json_t *crashes,
                   Error *error)
{
    const char *all = flag_given(arguments, &ALL_FLAG) ? "true" : "false";
    for (size_t i = 0; i < json_array_size(campaigns); i++) {
        json_t *document = read_part(arguments, json_array_get(campaigns, i), "crashes",
                                     json_pack("{ss}", "all", all), error);
        if (!document)
            return false;
        json_array_extend(crashes, json_object_get(document, "crashes"));
        json_decref(document);
    }
    return true;
}

static ExitStatus list_crashes(const Arguments *arguments, Error *error)
{
    json_t *campaigns = read_campaigns(arguments, error);
    json_t *crashes = json_array();
    bool ok = campaigns && gather(arguments, campaigns, crashes, error);
    if (ok && flag_given(arguments, &JSON_FLAG))
        print_json_list("crashes", crashes);
    else if (ok)
        print_list(campaigns, crashes, flag_given(arguments, &ALL_FLAG));
    json_decref(crashes);
    json_decref(campaigns);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command CRASHES_COMMAND = {
    .name = "crashes",
    .summary = "List the crashes that were found, the worst first",
    .details = "Each is one bucket. Hidden are those that never happened again, stack exhaustion,\n"
               "running out of memory, time-outs and deliberate aborts.\n",
    .example = "specular crashes --json",
    .flags = FLAGS(&JSON_FLAG, &ALL_FLAG, READER_FLAGS),
    .run = list_crashes,
};
