#include "proto/records.h"

#include "common/containers.h"
#include "common/hash.h"
#include "common/text.h"

const char *crash_class_name(CrashClass class)
{
    static const char *const names[CRASH_CLASS_COUNT] = {
        [CRASH_MEMORY_WRITE] = "memory-write",
        [CRASH_MEMORY_READ] = "memory-read",
        [CRASH_NULL_DEREFERENCE] = "null-dereference",
        [CRASH_ASSERTION] = "assertion",
        [CRASH_UNDEFINED_BEHAVIOUR] = "undefined-behaviour",
        [CRASH_STACK_EXHAUSTION] = "stack-exhaustion",
        [CRASH_OUT_OF_MEMORY] = "out-of-memory",
        [CRASH_TIMEOUT] = "timeout",
        [CRASH_DELIBERATE_ABORT] = "deliberate-abort",
        [CRASH_UNINITIALIZED_READ] = "uninitialized-read",
        [CRASH_LEAK] = "leak",
        [CRASH_WRONG_RESULT] = "wrong-result",
    };
    return names[class];
}

bool crash_class_is_hidden(CrashClass class)
{
    return class >= CRASH_STACK_EXHAUSTION && class <= CRASH_DELIBERATE_ABORT;
}

CrashClass crash_class_at(size_t place)
{
    for (int is_hidden = 0; is_hidden <= 1; is_hidden++)
        for (CrashClass class = 0; class < CRASH_CLASS_COUNT; class ++)
            if (crash_class_is_hidden(class) == is_hidden && place-- == 0)
                return class;
    return CRASH_CLASS_COUNT;
}

bool record_is_finding(const Record *record)
{
    return record->kind == RECORD_CRASH || record->kind == RECORD_PENDING_CRASH;
}

bool hint_is_denial(const HintRecord *hint)
{
    return text_lists(text_of(HINT_KIND_EXITS " " HINT_KIND_ABORTS " " HINT_KIND_BLOCKS),
                      text_of(hint->kind));
}

AttributeKey attribute_key_make(const char *owner, const char *kind, const char *name)
{
    return (AttributeKey){string_copy(owner), string_copy(kind), string_copy(name)};
}

uint64_t attribute_key_hash(const AttributeKey *key)
{
    return hash_string(hash_string(hash_string(0, key->owner), key->kind), key->name);
}

void attribute_key_free(AttributeKey *key)
{
    free(key->owner);
    free(key->kind);
    free(key->name);
    *key = (AttributeKey){0};
}

AttributeCount attribute_count_copy(const AttributeCount *count)
{
    AttributeCount copy = *count;
    const AttributeKey *key = &count->attribute;
    copy.attribute = attribute_key_make(key->owner, key->kind, key->name);
    return copy;
}

void mutator_count_add(MutatorCount *sum, const MutatorCount *added)
{
    sum->programs += added->programs;
    sum->valid += added->valid;
    sum->microseconds += added->microseconds;
    sum->edges += added->edges;
    sum->types += added->types;
    sum->crashes += added->crashes;
    sum->known_calls += added->known_calls;
    sum->known_successes += added->known_successes;
}

void oracle_count_add(OracleCount *sum, const OracleCount *added)
{
    sum->programs += added->programs;
    sum->microseconds += added->microseconds;
    sum->bugs += added->bugs;
}

Counters counters_copy_but_attributes(const Counters *counters)
{
    Counters copy = {counters->execs, counters->programs, counters->valid, counters->timeouts};
    array_each (count, counters->crashes)
        arrput(copy.crashes, *count);
    array_each (count, counters->mutators) {
        arrput(copy.mutators, *count);
        arrlast(copy.mutators).name = string_copy(count->name);
    }
    array_each (count, counters->oracles) {
        arrput(copy.oracles, *count);
        arrlast(copy.oracles).name = string_copy(count->name);
    }
    return copy;
}
