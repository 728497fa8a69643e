#include "master/store/bugs.h"

#include "common/containers.h"
#include "master/store/database.h"
#include "proto/crash.h"

uint64_t store_bug_of(Store *store, uint64_t bucket)
{
    return query_number(store, "SELECT bug FROM crashes WHERE bucket = ?", VALUES(NUMBER(bucket)));
}

Listing store_listing_of(Store *store, uint64_t bucket)
{
    return (Listing)query_number(store, "SELECT 1 + max(listed) FROM crashes WHERE bug = ?",
                                 VALUES(NUMBER(store_bug_of(store, bucket))));
}

uint64_t store_find_bug(Store *store, const char *id)
{
    uint64_t digits;
    if (!crash_id_parse(id, &digits))
        return 0;
    return query_number(
        store, "SELECT bug FROM crashes WHERE ?2 IN (bucket & ?1, bug & ?1) AND listed NOT NULL",
        VALUES(NUMBER(CRASH_ID_MASK), NUMBER(digits)));
}

/* A script that shows the bug on the present build counts for more than a short one. */
static bool shows_better(const Bucket *member, const Bucket *best)
{
    bool is_late = member->best.build && *member->best.build;
    if (is_late != (best->best.build && *best->best.build) &&
        crash_is_listed(&member->best) == crash_is_listed(&best->best))
        return !is_late;
    return crash_is_better(&member->best, &best->best);
}

static void put_best_first(Bucket *members)
{
    size_t best = 0;
    for (size_t i = 1; i < arrlenu(members); i++)
        best = shows_better(&members[i], &members[best]) ? i : best;
    Bucket first = members[best];
    memmove(members + 1, members, best * sizeof *members);
    members[0] = first;
}

/* How much of a title an earlier bug has taken. */
typedef enum { TITLE_FREE, TITLE_TAKEN, TITLE_TAKEN_WITH_PLACE } Taken;

static char *unique_title(const Bug *bug, Taken taken)
{
    const CrashRecord *best = &bug->members->best;
    AUTO_FREE char *title = crash_title(best);
    CrashId id = crash_id(bug->id);
    if (taken == TITLE_FREE)
        return string_copy(title);
    bool place_tells = taken == TITLE_TAKEN && !strstr(title, crash_place(best));
    return string_format("%s (%s)", title, place_tells ? crash_place(best) : id.text);
}

Bug store_read_bug(Store *store, uint64_t id)
{
    Bug bug = {id, store_read_members(store, id)};
    if (!bug.members)
        return bug;
    put_best_first(bug.members);
    uint64_t taken = query_number(
        store,
        "SELECT max(1 + (other.place = own.place)) FROM crashes AS own JOIN crashes AS other"
        " USING (title) WHERE own.bucket = ? AND other.bug != own.bug AND other.listed NOT NULL"
        " AND (NOT other.listed, other.second, other.bucket)"
        " < (NOT own.listed, own.second, own.bucket)",
        VALUES(NUMBER(bug.members->best.bucket)));
    bug.title = unique_title(&bug, (Taken)taken);
    return bug;
}

uint64_t *store_read_listed_bugs(Store *store)
{
    return query_numbers(store, "SELECT bug FROM bugs WHERE listed ORDER BY second, bug");
}

void bug_free(Bug *bug)
{
    buckets_free(bug->members);
    free(bug->title);
    *bug = (Bug){0};
}

static Taken taken_by_earlier(const Bug *bugs, const Bug *bug)
{
    const CrashRecord *own = &bug->members->best;
    AUTO_FREE char *title = crash_title(own);
    Taken taken = TITLE_FREE;
    for (const Bug *other = bugs; other < bug; other++) {
        AUTO_FREE char *other_title = crash_title(&other->members->best);
        bool shares_place = strcmp(crash_place(own), crash_place(&other->members->best)) == 0;
        if (strcmp(title, other_title) == 0)
            taken = MAX(taken, shares_place ? TITLE_TAKEN_WITH_PLACE : TITLE_TAKEN);
    }
    return taken;
}

Bug *bugs_gather(const Bucket *buckets)
{
    Bug *bugs = NULL;
    array_each (bucket, buckets) {
        size_t at = 0;
        while (at < arrlenu(bugs) && bugs[at].id != bucket->bug)
            at++;
        if (at == arrlenu(bugs))
            arrput(bugs, (Bug){bucket->bug});
        arrput(bugs[at].members, *bucket);
    }
    array_each (bug, bugs) {
        put_best_first(bug->members);
        bug->title = unique_title(bug, taken_by_earlier(bugs, bug));
    }
    return bugs;
}

void gathered_bugs_free(Bug *bugs)
{
    array_each (bug, bugs) {
        arrfree(bug->members);
        free(bug->title);
    }
    arrfree(bugs);
}

const Bucket *bug_worst_member(const Bug *bug)
{
    const Bucket *worst = bug->members;
    array_each (member, bug->members)
        if (crash_is_listed(&member->best) == crash_is_listed(&worst->best) &&
            member->best.class < worst->best.class)
            worst = member;
    return worst;
}

/* To add a link to a fixed bug is not to call it fixed anew. */
void store_set_state(Store *store, uint64_t bug, const char *state, const char *link,
                     uint64_t original)
{
    execute(
        store,
        "UPDATE crashes SET state = ?2, link = iif(?5 OR ?2 = 'new', ?3, link),"
        " duplicate_of = nullif(?4, 0), came_back = 0,"
        " marked_on = iif(state = 'fixed' AND NOT came_back, marked_on, (SELECT hash FROM build))"
        " WHERE bug = ?1",
        VALUES(NUMBER(bug), TEXT(state), TEXT(link ? link : ""), NUMBER(original),
               NUMBER(link != NULL)));
}

bool store_leads_to(Store *store, uint64_t bug, uint64_t original)
{
    return query_number(
        store,
        "WITH RECURSIVE chain (bug) AS (VALUES (?1) UNION SELECT next.bug FROM chain"
        " JOIN crashes AS own ON own.bucket = chain.bug"
        " JOIN crashes AS next ON next.bucket = own.duplicate_of)"
        " SELECT 1 FROM chain WHERE bug = ?2",
        VALUES(NUMBER(bug), NUMBER(original)));
}

/* To be a duplicate of the other is no mark once they are one. */
static bool has_mark(Store *store, uint64_t bug, uint64_t other)
{
    return query_number(store, "SELECT state != 'new' FROM crashes WHERE bucket = ?",
                        VALUES(NUMBER(bug))) &&
           !store_leads_to(store, bug, other);
}

/* Whose mark the two will have as one bug, or 0 if one would be lost. */
static uint64_t prevailing_mark(Store *store, uint64_t bug, uint64_t other)
{
    if (!has_mark(store, other, bug))
        return store_leads_to(store, bug, other) ? other : bug;
    if (!has_mark(store, bug, other))
        return other;
    return query_number(store,
                        "SELECT iif(one.link = '', two.bucket, one.bucket)"
                        " FROM crashes AS one, crashes AS two WHERE one.bucket = ? AND"
                        " two.bucket = ? AND one.state = two.state AND"
                        " one.duplicate_of IS two.duplicate_of AND"
                        " (one.link IN ('', two.link) OR two.link = '')",
                        VALUES(NUMBER(bug), NUMBER(other)));
}

/* The other's members change their bug and their state at once, which the webhook takes for no
 * news. Both sides are first put under the one that has the mark for that reason. */
static void merge(Store *store, uint64_t bug, uint64_t other, uint64_t marked)
{
    const Value *values = VALUES(NUMBER(marked), NUMBER(marked == bug ? other : bug));
    execute(store,
            "UPDATE crashes SET joined = ?1, (state, link, duplicate_of, marked_on) ="
            " (SELECT state, iif(link = '', crashes.link, link), duplicate_of, marked_on"
            " FROM crashes AS marked WHERE bucket = ?1) WHERE bug = ?2",
            values);
    execute(store, "UPDATE crashes SET joined = nullif(?1, bucket) WHERE bug = ?2",
            VALUES(NUMBER(bug), NUMBER(marked)));
    /* Any member may come to have the best script, and so to show the link. */
    execute(store,
            "UPDATE crashes SET link = (SELECT max(link) FROM crashes WHERE bug = ?1)"
            " WHERE bug = ?1 AND link = ''",
            VALUES(NUMBER(bug)));
    execute(store, "DELETE FROM bisections WHERE bucket = ? AND NOT is_done",
            VALUES(NUMBER(other)));
}

static bool is_earlier(Store *store, uint64_t bucket, uint64_t other)
{
    return query_number(store,
                        "SELECT one.listed AND one.second < two.second FROM crashes AS one,"
                        " crashes AS two WHERE one.bucket = ? AND two.bucket = ?",
                        VALUES(NUMBER(bucket), NUMBER(other)));
}

bool store_join_by_cause(Store *store, uint64_t bucket, uint64_t cause)
{
    const Value *values = VALUES(NUMBER(bucket), NUMBER(cause));
    if (!cause ||
        !execute(store, "UPDATE crashes SET cause = ?2 WHERE bucket = ?1 AND cause IS NULL",
                 values))
        return false;
    uint64_t own = store_bug_of(store, bucket);
    uint64_t other = query_number(
        store,
        "SELECT other.bug FROM crashes AS own JOIN crashes AS other USING (cause)"
        " WHERE own.bucket = ? AND other.bug != own.bug AND other.listed AND NOT own.is_apart"
        " AND NOT other.is_apart"
        " ORDER BY other.state = 'fixed' AND NOT other.came_back, other.second LIMIT 1",
        VALUES(NUMBER(bucket)));
    uint64_t marked = other ? prevailing_mark(store, other, own) : 0;
    if (!marked)
        return false;
    /* The id that a user has marked or quoted stays, or else the older one. */
    bool keeps_own =
        marked == own || (!has_mark(store, other, own) && is_earlier(store, own, other));
    merge(store, keeps_own ? own : other, keeps_own ? other : own, marked);
    return true;
}

bool store_join_bugs(Store *store, uint64_t bug, uint64_t other)
{
    uint64_t marked = bug == other ? bug : prevailing_mark(store, bug, other);
    if (marked && bug != other)
        merge(store, bug, other, marked);
    store->is_regrouped = true;
    return marked;
}

/* The members that a condition picks, less the one that gives the bug its id, go to their oldest.
 */
#define MOVE_OUT(condition)                                                                        \
    "UPDATE crashes SET joined = nullif(oldest.bucket, crashes.bucket) FROM (SELECT bucket"        \
    " FROM crashes WHERE bug = ?1 AND " condition " ORDER BY listed DESC, second, bucket LIMIT 1)" \
    " AS oldest WHERE bug = ?1 AND " condition

static void start_bisections(Store *store, uint64_t old_bug, const uint64_t *members)
{
    array_each (member, members)
        if (*member != old_bug)
            store_start_cause_bisection(store, *member);
}

static uint64_t *read_member_ids(Store *store, uint64_t bug)
{
    uint64_t *ids = NULL;
    Rows rows = query(store, "SELECT bucket FROM crashes WHERE bug = ?", VALUES(NUMBER(bug)));
    while (rows_next(&rows))
        arrput(ids, row_number(&rows, 0));
    return ids;
}

void store_split_off(Store *store, uint64_t bucket)
{
    uint64_t bug = store_bug_of(store, bucket);
    AUTO_ARRAY uint64_t *members = read_member_ids(store, bug);
    if (bug == bucket)
        execute(store, MOVE_OUT("crashes.bucket != ?1"), VALUES(NUMBER(bug)));
    execute(store, "UPDATE crashes SET joined = NULL, is_apart = 1 WHERE bucket = ?",
            VALUES(NUMBER(bucket)));
    start_bisections(store, bug, members);
    store->is_regrouped = true;
}

#define IS_FIXED "(state = 'fixed' AND NOT came_back)"

void store_split_fixed(Store *store)
{
    AUTO_ARRAY uint64_t *bugs = query_numbers(
        store, "SELECT bug FROM crashes GROUP BY bug HAVING min" IS_FIXED " < max" IS_FIXED);
    array_each (bug, bugs) {
        AUTO_ARRAY uint64_t *members = read_member_ids(store, *bug);
        uint64_t is_fixed = query_number(store, "SELECT " IS_FIXED " FROM crashes WHERE bucket = ?",
                                         VALUES(NUMBER(*bug)));
        execute(store, MOVE_OUT(IS_FIXED " != ?2"), VALUES(NUMBER(*bug), NUMBER(is_fixed)));
        start_bisections(store, *bug, members);
        store->is_regrouped = true;
    }
    execute(store,
            "UPDATE OR REPLACE webhook_queue SET bucket = bug FROM crashes"
            " WHERE crashes.bucket = webhook_queue.bucket AND joined NOT NULL",
            NULL);
}

CrashTotals store_count_crashes(Store *store)
{
    CrashTotals totals = {0};
    Rows rows =
        query(store, "SELECT sum(" CRASH_IS_OPEN "), max(second) FROM bugs WHERE listed", NULL);
    while (rows_next(&rows))
        totals = (CrashTotals){row_number(&rows, 0), row_number(&rows, 1)};
    return totals;
}

void store_recount_bugs(Store *store, Stats *stats)
{
    const char *count = "SELECT count(*) FROM bugs WHERE listed = ?";
    stats->progress.crashes = query_number(store, count, VALUES(NUMBER(true)));
    stats->hidden_crashes = query_number(store, count, VALUES(NUMBER(false)));
    store->is_regrouped = false;
}

bool store_is_regrouped(const Store *store)
{
    return store->is_regrouped;
}

void store_write_bug_counts(Store *store)
{
    Stats stats;
    store_read_stats(store, &stats);
    store_recount_bugs(store, &stats);
    store_write_stats(store, &stats);
    store->is_regrouped = true;
}
