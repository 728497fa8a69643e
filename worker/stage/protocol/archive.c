#include "worker/stage/protocol/archive.h"

#include "worker/stage/protocol/choose.h"

enum {
    ENTRIES_MAX = 64,
    METHODS_MIN = 3,
    UNSOLVED_WEIGHT = 12,
    RETURNING_WEIGHT = 3,
    FOLLOWED_SCORE = 1000, /* above that of any single call */
};

static const double OTHER_CALL_RATE = 0.5;

void archive_add(Archive *archive, const Mock *mock, Headway headway, Rng *rng)
{
    bool is_rare = mock->base || mock->follow_up_count > 0 || (mock->has_failed && headway.returns);
    if (is_rare ? headway.calls == 0 : mock->method_count < METHODS_MIN || headway.calls < 2)
        return;
    Archived *slot = NULL, entry = {*mock, headway_score(headway), headway.returns};
    /* The same seed writes another call once the corpus has grown, but the methods still serve. */
    if (mock->follow_up_count > 0 && !mock->base) {
        entry.mock.follow_up_count = 0;
        entry.mock.has_failed = entry.returns = true;
        entry.score = FOLLOWED_SCORE + (int)mock->method_count;
    }
    array_each (known, archive->entries)
        if (known->mock.attribute == mock->attribute && known->mock.position == mock->position)
            slot = known;
    if (slot && entry.score >= slot->score) {
        entry.turns = entry.score > slot->score ? 0 : slot->turns;
        *slot = entry;
    } else if (!slot && arrlen(archive->entries) < ENTRIES_MAX) {
        arrput(archive->entries, entry);
    } else if (!slot) {
        rng_pick(rng, archive->entries) = entry;
    }
}

/* A call that nothing else satisfies has the most code left behind it. */
static double promise_of(const Archived *entry)
{
    double turns = entry->turns + 1.0;
    return (entry->mock.has_failed ? UNSOLVED_WEIGHT : 1) *
           (entry->returns ? RETURNING_WEIGHT : 1) / (turns * turns);
}

bool archive_pick(Archive *archive, Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    Archived *entry = NULL;
    double total = 0;
    array_each (known, archive->entries)
        if (rng_reservoir(rng, &total, promise_of(known)))
            entry = known;
    if (!entry || !rng_chance(rng, total))
        return false;
    entry->turns++;
    *mock = entry->mock;
    mock->seed = rng_chance(rng, 0.5) ? mock->seed : rng_next(rng);
    return mock->base || !rng_chance(rng, OTHER_CALL_RATE) ||
           give_to(planner, mock, pick_taker(planner, mock));
}
