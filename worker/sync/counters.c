#include "worker/sync/counters.h"

#include "common/containers.h"
#include "common/hash.h"
#include "proto/record_schema.h"

enum { ATTRIBUTES_MAX = 256 * 1024 };

/* The key's place, which is `length` if it is new; or -1 if it is new and there is no room. */
static ptrdiff_t place_of(TallyPlace **places, uint64_t key, size_t length, size_t limit)
{
    ptrdiff_t entry = hmgeti(*places, key);
    if (entry >= 0)
        return (ptrdiff_t)(*places)[entry].value;
    if (length >= limit)
        return -1;
    hmput(*places, key, length);
    return (ptrdiff_t)length;
}

static bool key_fits(const AttributeKey *key)
{
    return strlen(key->owner) <= NAME_SIZE_MAX && strlen(key->kind) <= NAME_SIZE_MAX &&
           strlen(key->name) <= NAME_SIZE_MAX;
}

static void add_attribute(Tally *tally, AttributeCount *added)
{
    if (!key_fits(&added->attribute))
        return;
    ptrdiff_t place = place_of(&tally->attributes, attribute_key_hash(&added->attribute),
                               arrlenu(tally->sums.attributes), ATTRIBUTES_MAX);
    if (place == arrlen(tally->sums.attributes)) {
        arrput(tally->sums.attributes, *added);
        added->attribute = (AttributeKey){0};
    } else if (place >= 0 && tally->sums.attributes) {
        AttributeCount *sum = &tally->sums.attributes[place];
        sum->chosen += added->chosen;
        sum->succeeded += added->succeeded;
        sum->costly += added->costly;
    }
}

static void add_mutator(Tally *tally, MutatorCount *added)
{
    ptrdiff_t place = place_of(&tally->mutators, hash_string(0, added->name),
                               arrlenu(tally->sums.mutators), MUTATOR_COUNTS_MAX);
    if (place == arrlen(tally->sums.mutators)) {
        arrput(tally->sums.mutators, *added);
        added->name = NULL;
    } else if (place >= 0 && tally->sums.mutators) {
        mutator_count_add(&tally->sums.mutators[place], added);
    }
}

static void add_hits(Tally *tally, const CrashCount *added)
{
    ptrdiff_t place =
        place_of(&tally->crashes, added->bucket, arrlenu(tally->sums.crashes), CRASH_COUNTS_MAX);
    if (place == arrlen(tally->sums.crashes))
        arrput(tally->sums.crashes, *added);
    else if (place >= 0 && tally->sums.crashes)
        tally->sums.crashes[place].hits += added->hits;
}

void tally_add(Tally *tally, Counters *added)
{
    tally->sums.execs += added->execs;
    tally->sums.programs += added->programs;
    tally->sums.valid += added->valid;
    tally->sums.timeouts += added->timeouts;
    array_each (count, added->attributes)
        add_attribute(tally, count);
    array_each (count, added->mutators)
        add_mutator(tally, count);
    array_each (count, added->crashes)
        add_hits(tally, count);
    counters_free(added);
}

AttributeCount *tally_take_attributes(Tally *tally)
{
    AttributeCount *attributes = tally->sums.attributes;
    tally->sums.attributes = NULL;
    hmfree(tally->attributes);
    return attributes;
}

Counters tally_take_rest(Tally *tally)
{
    Counters rest = tally->sums;
    tally->sums = (Counters){.attributes = rest.attributes};
    rest.attributes = NULL;
    hmfree(tally->mutators);
    hmfree(tally->crashes);
    return rest;
}

void tally_free(Tally *tally)
{
    counters_free(&tally->sums);
    hmfree(tally->attributes);
    hmfree(tally->mutators);
    hmfree(tally->crashes);
}
