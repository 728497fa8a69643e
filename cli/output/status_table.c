#include "cli/output/status_table.h"

#include <string.h>
#include <time.h>

#include "cli/output/format.h"
#include "master/api/json.h"

static Phrase amount(const json_t *campaign, const char *key, const char *one, const char *many)
{
    return format_amount(member_count(campaign, key), one, many);
}

static void print_heading(const json_t *campaign)
{
    printf("Campaign %s (version %s, build %s): ", member_text(campaign, "name"),
           member_text(campaign, "version"), member_text(campaign, "build"));
    if (!json_is_true(json_object_get(campaign, "running")))
        printf("stopped\n");
    else if (json_is_true(json_object_get(campaign, "cannot_save")))
        printf("cannot be saved\n  Is the disk full? The master's log has the cause. "
               "Workers keep their finds meanwhile.\n");
    else if (member_count(campaign, "workers") == 0)
        printf("waiting for a worker\n");
    else
        printf("running, %s\n", amount(campaign, "workers", "worker", "workers").text);
}

static void print_edges(const json_t *campaign)
{
    uint64_t edges = member_count(campaign, "edges");
    uint64_t total = member_count(campaign, "edges_total");
    printf("  edges       ");
    if (!json_is_true(json_object_get(campaign, "has_coverage")))
        printf("no coverage: types and signatures guide this target\n");
    else if (total == 0)
        printf("%s\n", format_count(edges).text);
    else
        printf("%s of %s (%.1f%%)\n", format_count(edges).text, format_count(total).text,
               100.0 * (double)edges / (double)total);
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

static void print_crashes(const json_t *campaign)
{
    uint64_t hidden = member_count(campaign, "hidden_crashes");
    printf("  crashes     %s", format_count(member_count(campaign, "crashes")).text);
    if (hidden > 0)
        printf(", and %s hidden", format_count(hidden).text);
    putchar('\n');
    if (member_count(campaign, "pending_crashes") > 0)
        printf("              %s\n", pending_crashes_phrase(campaign).text);
}

/* As a target's [deny] section would name it. */
static void print_call(const json_t *call)
{
    const char *owner = member_text(call, "owner"), *mark = strchr(owner, '#');
    if (strcmp(owner, GLOBAL_SCOPE) != 0)
        printf("%s.", mark ? mark + 1 : owner);
    fputs(member_text(call, "name"), stdout);
}

/* A line for each reason, by which the list is sorted. */
static void print_deny_list(const json_t *calls)
{
    enum { NAMED_MAX = 6 };
    for (size_t first = 0, end = 0; first < json_array_size(calls); first = end) {
        const char *reason = member_text(json_array_get(calls, first), "reason");
        printf("  %-10s  %s:", first == 0 ? "denied" : "", reason);
        do {
            if (end - first < NAMED_MAX) {
                fputs(end > first ? ", " : " ", stdout);
                print_call(json_array_get(calls, end));
            }
        } while (++end < json_array_size(calls) &&
                 strcmp(member_text(json_array_get(calls, end), "reason"), reason) == 0);
        if (end - first > NAMED_MAX)
            printf(", and %zu more", end - first - NAMED_MAX);
        putchar('\n');
    }
}

static void print_oracles(const json_t *oracles)
{
    for (size_t i = 0; i < json_array_size(oracles); i++) {
        const json_t *oracle = json_array_get(oracles, i);
        printf("  %-10s  %-10s %5.1f%% of the time, %s, %s\n", i == 0 ? "oracles" : "",
               member_text(oracle, "name"), 100 * member_number(oracle, "share"),
               amount(oracle, "programs", "program", "programs").text,
               amount(oracle, "bugs", "find", "finds").text);
    }
}

/* A reason may end with a compiler's output, of which the first error says the most. */
static void print_reason(const char *reason)
{
    const char *line = strchr(reason, '\n'), *error = line ? strcasestr(line, "error:") : NULL;
    printf("%.*s\n", (int)strcspn(reason, line ? ";\n" : ""), reason);
    line = error ? memrchr(reason, '\n', (size_t)(error - reason)) : line;
    if (line)
        printf("                %.*s\n", (int)strcspn(line + 1, "\n"), line + 1);
}

static void print_following(const json_t *follow)
{
    enum { SKIPPED_SHOWN = 5 };
    uint64_t fetched = member_count(follow, "fetched_at");
    bool is_active = json_is_true(json_object_get(follow, "active"));
    printf("  %-10s  %s of %s", is_active ? "following" : "followed", member_text(follow, "ref"),
           member_text(follow, "repository"));
    if (fetched > 0)
        printf(", fetched %s ago", format_duration((double)time(NULL) - (double)fetched).text);
    putchar('\n');
    if (*member_text(follow, "problem")) {
        printf("              cannot fetch: ");
        print_reason(member_text(follow, "problem"));
    }
    if (member_count(follow, "bisections") > 0)
        printf("              %s\n",
               amount(follow, "bisections", "bisection to do", "bisections to do").text);
    const json_t *list = json_object_get(follow, "skipped");
    for (size_t i = 0; i < MIN(json_array_size(list), SKIPPED_SHOWN); i++) {
        const json_t *skipped = json_array_get(list, i);
        printf("  %-10s  %.12s (%s): ", i == 0 ? "skipped" : "", member_text(skipped, "commit"),
               member_text(skipped, "subject"));
        print_reason(member_text(skipped, "reason"));
    }
    if (json_array_size(list) > SKIPPED_SHOWN)
        printf("              and more, which --json lists\n");
}

void print_status_table(const json_t *campaign)
{
    print_heading(campaign);
    if (*member_text(campaign, "commit"))
        printf("  commit      %s\n", member_text(campaign, "commit"));
    if (json_is_object(json_object_get(campaign, "follow")))
        print_following(json_object_get(campaign, "follow"));
    printf("  time        %s\n", format_duration(member_number(campaign, "elapsed_seconds")).text);
    printf("  executions  %s (%s a second), %s\n",
           format_count(member_count(campaign, "execs")).text,
           format_count((uint64_t)member_number(campaign, "execs_per_second")).text,
           amount(campaign, "timeouts", "time-out", "time-outs").text);
    printf("  valid       %.1f%% (steered up while under 74%%)\n",
           100 * member_number(campaign, "valid_rate"));
    print_edges(campaign);
    printf("  corpus      %s\n", amount(campaign, "corpus", "program", "programs").text);
    printf("  knowledge   %s, %s, %s\n", amount(campaign, "types", "type", "types").text,
           amount(campaign, "attributes", "attribute", "attributes").text,
           amount(campaign, "signatures", "signature", "signatures").text);
    print_deny_list(json_object_get(campaign, "denied"));
    print_oracles(json_object_get(campaign, "oracles"));
    print_crashes(campaign);
}
