#include "worker/sync/counters.h"

#include "common/containers.h"
#include "common/hash.h"
#include "proto/record_schema.h"

enum { ATTRIBUTES_MAX = 256 * 1024 };

/* The key's place, which is `length` if it is new; or -1 if it is new and there is no room. */
static ptrdiff_t place_of(SumIndex **places, uint64_t key, size_t length, size_t limit)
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

static void add_attribute(CounterSums *sums, AttributeCount *added)
{
    if (!key_fits(&added->attribute))
        return;
    ptrdiff_t place = place_of(&sums->attributes, attribute_key_hash(&added->attribute),
                               arrlenu(sums->sums.attributes), ATTRIBUTES_MAX);
    if (place == arrlen(sums->sums.attributes)) {
        arrput(sums->sums.attributes, *added);
        added->attribute = (AttributeKey){0};
    } else if (place >= 0 && sums->sums.attributes) {
        AttributeCount *sum = &sums->sums.attributes[place];
        sum->chosen += added->chosen;
        sum->succeeded += added->succeeded;
        sum->costly += added->costly;
    }
}

static void add_mutator(CounterSums *sums, MutatorCount *added)
{
    ptrdiff_t place = place_of(&sums->mutators, hash_string(0, added->name),
                               arrlenu(sums->sums.mutators), MUTATOR_COUNTS_MAX);
    if (place == arrlen(sums->sums.mutators)) {
        arrput(sums->sums.mutators, *added);
        added->name = NULL;
    } else if (place >= 0 && sums->sums.mutators) {
        mutator_count_add(&sums->sums.mutators[place], added);
    }
}

static void add_oracle(CounterSums *sums, OracleCount *added)
{
    array_each (sum, sums->sums.oracles) {
        if (strcmp(sum->name, added->name) == 0) {
            oracle_count_add(sum, added);
            return;
        }
    }
    if (arrlen(sums->sums.oracles) < ORACLE_COUNTS_MAX) {
        arrput(sums->sums.oracles, *added);
        added->name = NULL;
    }
}

static void add_hits(CounterSums *sums, const CrashCount *added)
{
    ptrdiff_t place =
        place_of(&sums->crashes, added->bucket, arrlenu(sums->sums.crashes), CRASH_COUNTS_MAX);
    if (place == arrlen(sums->sums.crashes))
        arrput(sums->sums.crashes, *added);
    else if (place >= 0 && sums->sums.crashes)
        sums->sums.crashes[place].hits += added->hits;
}

void sums_add(CounterSums *sums, Counters *added)
{
    sums->sums.execs += added->execs;
    sums->sums.programs += added->programs;
    sums->sums.valid += added->valid;
    sums->sums.timeouts += added->timeouts;
    array_each (count, added->attributes)
        add_attribute(sums, count);
    array_each (count, added->mutators)
        add_mutator(sums, count);
    array_each (count, added->oracles)
        add_oracle(sums, count);
    array_each (count, added->crashes)
        add_hits(sums, count);
    counters_free(added);
}

AttributeCount *sums_take_attributes(CounterSums *sums)
{
    AttributeCount *attributes = sums->sums.attributes;
    sums->sums.attributes = NULL;
    hmfree(sums->attributes);
    return attributes;
}

Counters sums_take_rest(CounterSums *sums)
{
    Counters rest = sums->sums;
    sums->sums = (Counters){.attributes = rest.attributes};
    rest.attributes = NULL;
    hmfree(sums->mutators);
    hmfree(sums->crashes);
    return rest;
}

void sums_free(CounterSums *sums)
{
    counters_free(&sums->sums);
    hmfree(sums->attributes);
    hmfree(sums->mutators);
    hmfree(sums->crashes);
}
