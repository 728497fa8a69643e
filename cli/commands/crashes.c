#include "cli/crash_list.h"
#include "cli/output/crash_report.h"
#include "cli/output/crash_test.h"
#include "cli/output/format.h"
#include "cli/output/status_table.h"
#include "cli/output/table.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/memory.h"
#include "master/campaign/crash_status.h"
#include "proto/crash.h"

static const Flag ALL_FLAG = {"--all", FLAG_SWITCH, NULL, "include the hidden crashes"};
static const Flag AS_TEST_FLAG = {
    "--as-test", FLAG_SWITCH, NULL,
    "print only the script, as a test for the interpreter's own suite"};

static void add_row(Table *table, const json_t *crash)
{
    AUTO_BUFFER Buffer place = {0};
    size_t members = json_array_size(json_object_get(crash, "members"));
    buffer_add_string(&place, member_text(crash, "title"));
    if (members > 1)
        buffer_printf(&place, " (shows in %zu ways)", members);
    if (member_count(crash, "reproduced") == 0)
        buffer_add_string(&place, " (flaky)");
    else if (json_array_size(json_object_get(crash, "needs")) > 0)
        buffer_add_string(&place, " (has needs)");
    if (*member_text(crash, "refused"))
        buffer_add_string(&place, " (of a refused kind)");
    if (*member_text(crash, "retest") && strcmp(member_text(crash, "state"), "fixed") != 0)
        buffer_add_string(&place, " (unknown on this build)");
    table_add(table, member_text(crash, "id"));
    table_add(table, member_text(crash, "class"));
    table_add(table, crash_state_phrase(crash).text);
    table_add(table, format_count(member_count(crash, "hits")).text);
    table_add(table, format_duration(member_number(crash, "first_seen_seconds")).text);
    table_add(table, buffer_string(&place));
}

static void print_table(const json_t *crashes, bool names_campaigns)
{
    static const char *const headings[] = {"ID", "CLASS", "STATE", "HITS", "FOUND", "TITLE"};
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

static uint64_t sum_over(const json_t *campaigns, const char *key)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < json_array_size(campaigns); i++)
        sum += member_count(json_array_get(campaigns, i), key);
    return sum;
}

static void print_list(const json_t *campaigns, const json_t *crashes, bool all)
{
    if (json_array_size(crashes) > 0)
        print_table(crashes, json_array_size(campaigns) > 1);
    else if (sum_over(campaigns, "pending_crashes") > 0)
        puts("No verified crashes so far.");
    else
        puts("No crashes so far.");
    fflush(stdout);
    uint64_t hidden = sum_over(campaigns, "hidden_crashes");
    if (hidden > 0 && !all)
        log_line(LOG_PROGRESS, "%s hidden; --all lists those too.",
                 format_amount(hidden, "crash is", "crashes are").text);
    for (size_t i = 0; i < json_array_size(campaigns); i++) {
        const json_t *campaign = json_array_get(campaigns, i);
        if (member_count(campaign, "pending_crashes") > 0)
            log_line(LOG_PROGRESS, "%s: %s.", member_text(campaign, "name"),
                     pending_crashes_phrase(campaign).text);
    }
}

static ExitStatus list_crashes(const Arguments *arguments, Error *error)
{
    json_auto_t *campaigns = read_campaigns(arguments, error);
    json_auto_t *crashes = json_array();
    bool ok = campaigns && gather_crashes(arguments, campaigns, flag_given(arguments, &ALL_FLAG),
                                          crashes, error);
    if (ok && flag_given(arguments, &JSON_FLAG))
        print_json_list("crashes", crashes, false);
    else if (ok)
        print_list(campaigns, crashes, flag_given(arguments, &ALL_FLAG));
    return ok ? EXIT_DONE : EXIT_FAILED;
}

static ExitStatus show_crash(const Arguments *arguments, Error *error)
{
    json_auto_t *crashes = read_all_crashes(arguments, error);
    const json_t *crash = crashes ? find_crash(crashes, arguments->operands[0], error) : NULL;
    if (!crash)
        return EXIT_FAILED;
    if (flag_given(arguments, &AS_TEST_FLAG))
        return print_crash_test(crash, error) ? EXIT_DONE : EXIT_FAILED;
    print_crash_report(crash);
    return EXIT_DONE;
}

/* The ids end at the state. If no operand is one, the first that is no id was meant to be. */
static size_t count_ids(const char **operands)
{
    size_t count = arrlenu(operands), ids = 1;
    for (size_t i = 1; i < count; i++)
        for (const char *const *state = CRASH_STATES; *state; state++)
            if (strcmp(operands[i], *state) == 0)
                return i;
    while (ids + 1 < count && crash_id_parse(operands[ids], &(uint64_t){0}))
        ids++;
    return ids;
}

/* `words` are the state and what follows it. NULL if they are malformed. */
static json_t *read_mark(const char **words, size_t count, Error *error)
{
    const char *detail = count > 1 ? words[1] : NULL;
    bool is_duplicate = detail && strcmp(words[0], "duplicate") == 0;
    CrashMark wanted = {words[0], is_duplicate ? NULL : detail, is_duplicate ? detail : ""};
    if (!crash_mark_check(&wanted, error))
        return NULL;
    if (count > 2) {
        fail(error, "unexpected argument '%s'; the ids come before the state", words[2]);
        return NULL;
    }
    json_t *mark = json_pack("{so}", "state", json_text(wanted.state));
    if (detail)
        json_object_set_new(mark, is_duplicate ? "duplicate_of" : "link", json_text(detail));
    return mark;
}

static bool post_mark(const Arguments *arguments, const json_t *crash, const json_t *mark,
                      Error *error)
{
    const char *id = member_text(crash, "id");
    AUTO_FREE char *part = string_format("crashes/%s/state", id);
    json_auto_t *reply = post_part(arguments, member_text(crash, "campaign"), part, mark, error);
    if (reply)
        printf("Crash %s is now %s.\n", id, crash_state_phrase(mark).text);
    return reply || fail_within(error, "cannot mark crash %s", id);
}

static ExitStatus mark_crashes(const Arguments *arguments, Error *error)
{
    const char **operands = arguments->operands;
    size_t count = count_ids(operands);
    json_auto_t *mark = read_mark(operands + count, arrlenu(operands) - count, error);
    if (!mark)
        return EXIT_USAGE;
    const char *original = member_text(mark, "duplicate_of");
    json_auto_t *crashes = read_all_crashes(arguments, error);
    bool ok = crashes;
    /* So that a mistake in one id changes no crash. */
    for (size_t i = 0; ok && i < count; i++)
        ok = find_crash(crashes, operands[i], error) &&
             (strcasecmp(operands[i], original) != 0 ||
              fail(error, "that would make %s a duplicate of itself", original));
    for (size_t i = 0; ok && i < count; i++)
        ok = post_mark(arguments, find_crash(crashes, operands[i], error), mark, error);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

/* The reply is the bug that `id` then belongs to. */
static json_t *post_regrouping(const Arguments *arguments, const json_t *crashes, const char *id,
                               const char *action, json_t *body, Error *error)
{
    json_auto_t *owned = body;
    AUTO_FREE char *part = string_format("crashes/%s/%s", id, action);
    return post_part(arguments, member_text(find_crash(crashes, id, error), "campaign"), part,
                     owned, error);
}

/* So that a mistake in one id changes no crash. */
static json_t *read_named_crashes(const Arguments *arguments, Error *error)
{
    json_auto_t *crashes = read_all_crashes(arguments, error);
    array_each (id, arguments->operands)
        if (!crashes || !find_crash(crashes, *id, error))
            return NULL;
    return json_incref(crashes);
}

static ExitStatus join_crashes(const Arguments *arguments, Error *error)
{
    const char **ids = arguments->operands;
    json_auto_t *crashes = read_named_crashes(arguments, error);
    for (size_t i = 1; crashes && i < arrlenu(ids); i++) {
        json_auto_t *bug = post_regrouping(arguments, crashes, ids[0], "join",
                                           json_pack("{ss}", "id", ids[i]), error);
        if (!bug)
            return EXIT_FAILED;
        printf("Crash %s is now part of %s.\n", ids[i], member_text(bug, "id"));
    }
    return crashes ? EXIT_DONE : EXIT_FAILED;
}

static ExitStatus split_crashes(const Arguments *arguments, Error *error)
{
    json_auto_t *crashes = read_named_crashes(arguments, error);
    if (!crashes)
        return EXIT_FAILED;
    array_each (id, arguments->operands) {
        json_auto_t *bug = post_regrouping(arguments, crashes, *id, "split", json_object(), error);
        if (!bug)
            return EXIT_FAILED;
        printf("Crash %s is now a bug of its own.\n", *id);
    }
    return EXIT_DONE;
}

const Command CRASHES_COMMAND = {
    .name = "crashes",
    .summary = "List the crashes that were found, the worst first",
    .details = "Each entry is one bug, with all the crashes that were seen to have its cause.\n"
               "Hidden are those that never happened again, stack exhaustion, running out of\n"
               "memory, time-outs and deliberate aborts.\n"
               "'crashes show ID' writes one up, and 'crashes mark ID STATE' notes its fate.\n"
               "'crashes join' and 'crashes split' correct the grouping.\n",
    .example = "specular crashes --json",
    .flags = FLAGS(&JSON_FLAG, &ALL_FLAG, READER_FLAGS),
    .run = list_crashes,
};

const Command CRASHES_SHOW_COMMAND = {
    .name = "crashes show",
    .operands = "ID",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Print a crash as a bug report, in Markdown",
    .details = "Specular files it nowhere. A memory error may be a vulnerability: see how the\n"
               "project wants to hear of those.\n",
    .example = "specular crashes show 7273ae65d5 >report.md",
    .flags = FLAGS(&AS_TEST_FLAG, READER_FLAGS),
    .run = show_crash,
};

const Command CRASHES_MARK_COMMAND = {
    .name = "crashes mark",
    .operands = "ID... STATE [LINK|ID]",
    .least_operands = 2,
    .most_operands = OPERANDS_UNBOUNDED,
    .summary = "Set the state of crashes, on a running or a stopped campaign",
    .details = "The states:\n"
               "  new\n"
               "  reported [LINK]\n"
               "  fixed [LINK]      it is flagged if it happens on another build\n"
               "  ignored [LINK]\n"
               "  duplicate ID      of that other crash\n"
               "A link outlasts later states; an empty one ('') removes it.\n",
    .example = "specular crashes mark 7273ae65d5 reported https://example.org/issues/1",
    .flags = FLAGS(READER_FLAGS),
    .run = mark_crashes,
};

const Command CRASHES_JOIN_COMMAND = {
    .name = "crashes join",
    .operands = "ID ID...",
    .least_operands = 2,
    .most_operands = OPERANDS_UNBOUNDED,
    .summary = "Make several bugs one",
    .details = "The bug keeps the first id, and the others go on working. If one of them is\n"
               "marked, all get that mark. Two that are marked differently are not joined.\n",
    .example = "specular crashes join 7273ae65d5 f96d23528b",
    .flags = FLAGS(READER_FLAGS),
    .run = join_crashes,
};

const Command CRASHES_SPLIT_COMMAND = {
    .name = "crashes split",
    .operands = "ID...",
    .least_operands = 1,
    .most_operands = OPERANDS_UNBOUNDED,
    .summary = "Make a member of a bug a bug of its own",
    .details = "'crashes show' lists a bug's members. Both parts keep the bug's mark, and only\n"
               "'crashes join' brings them together again.\n",
    .example = "specular crashes split f96d23528b",
    .flags = FLAGS(READER_FLAGS),
    .run = split_crashes,
};
