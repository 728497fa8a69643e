#include "proto/records.h"

#include "common/containers.h"
#include "common/hash.h"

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
    };
    return names[class];
}

bool crash_class_is_hidden(CrashClass class)
{
    return class >= CRASH_STACK_EXHAUSTION;
}

bool record_is_finding(const Record *record)
{
    return record->kind == RECORD_CRASH || record->kind == RECORD_PENDING_CRASH;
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

Counters counters_copy_but_attributes(const Counters *counters)
{
    Counters copy = {counters->execs, counters->programs, counters->valid, counters->timeouts};
    array_each (count, counters->crashes)
        arrput(copy.crashes, *count);
    array_each (count, counters->mutators) {
        arrput(copy.mutators, *count);
        arrlast(copy.mutators).name = string_copy(count->name);
    }
    return copy;
}

static void program_record_free(ProgramRecord *program)
{
    buffer_free(&program->encoding);
    buffer_free(&program->source);
    strings_free(program->types);
    arrfree(program->edges);
}

static void type_record_free(TypeRecord *type)
{
    free(type->name);
    array_each (attribute, type->attributes) {
        attribute_key_free(&attribute->key);
        strings_free(attribute->parameters);
    }
    arrfree(type->attributes);
}

static void signature_record_free(SignatureRecord *signature)
{
    attribute_key_free(&signature->attribute);
    free(signature->receiver);
    strings_free(signature->arguments);
    free(signature->result);
}

static void hint_record_free(HintRecord *hint)
{
    attribute_key_free(&hint->attribute);
    free(hint->kind);
    buffer_free(&hint->value);
}

void crash_record_free(CrashRecord *crash)
{
    free(crash->kind);
    strings_free(crash->frames);
    strings_free(crash->stack);
    strings_free(crash->free_stack);
    strings_free(crash->allocation_stack);
    strings_free(crash->needs);
    buffer_free(&crash->report);
    buffer_free(&crash->reproducer.script);
    free(crash->reproducer.options.variant);
    free(crash->build);
    *crash = (CrashRecord){0};
}

void record_free(Record *record)
{
    switch (record->kind) {
    case RECORD_PROGRAM:
        program_record_free(&record->program);
        break;
    case RECORD_TYPE:
        type_record_free(&record->type);
        break;
    case RECORD_SIGNATURE:
        signature_record_free(&record->signature);
        break;
    case RECORD_HINT:
        hint_record_free(&record->hint);
        break;
    case RECORD_CRASH:
        crash_record_free(&record->crash);
        break;
    case RECORD_PENDING_CRASH:
        crash_record_free(&record->pending.seen);
        program_record_free(&record->pending.program);
        buffer_free(&record->pending.query);
        break;
    case RECORD_KIND_COUNT:
        break;
    }
    memset(record, 0, sizeof *record);
}

void counters_free(Counters *counters)
{
    array_each (count, counters->attributes)
        attribute_key_free(&count->attribute);
    array_each (count, counters->mutators)
        free(count->name);
    arrfree(counters->attributes);
    arrfree(counters->mutators);
    arrfree(counters->crashes);
    *counters = (Counters){0};
}
