#include "proto/record_schema.h"

#include "common/containers.h"

enum { PARAMETERS_MAX = 64, SENTENCES_SIZE_MAX = 2048 };

#define NAME(type, member) FIELD(type, member, SCHEMA_STRING, NAME_SIZE_MAX)
#define NAMES(type, member, most) FIELD(type, member, SCHEMA_LIST, most, &ANY_NAME, sizeof(char *))
#define CLIPPED_NAMES(type, member, most, ...)                                                     \
    FIELD(type, member, SCHEMA_LIST, most, &CLIPPED_NAME, sizeof(char *), .clipped = true,         \
          __VA_ARGS__)
#define KEY(type, member) FIELD(type, member, SCHEMA_STRUCT, .parts = KEY_FIELDS)

static const Schema ANY_NAME = {SCHEMA_STRING, "name", .limit = NAME_SIZE_MAX};
static const Schema CLIPPED_NAME = {SCHEMA_STRING, "name", .limit = NAME_SIZE_MAX, .clipped = true};

static const Schema KEY_FIELDS[] = {
    NAME(AttributeKey, owner),
    NAME(AttributeKey, kind),
    NAME(AttributeKey, name),
    {0},
};

static const Schema PROGRAM_FIELDS[] = {
    FIELD(ProgramRecord, id, SCHEMA_UINT64),
    FIELD(ProgramRecord, encoding, SCHEMA_BYTES, PROGRAM_SIZE_MAX),
    FIELD(ProgramRecord, source, SCHEMA_BYTES, PROGRAM_SIZE_MAX),
    NAMES(ProgramRecord, types, PROGRAM_TYPES_MAX),
    FIELD(ProgramRecord, edges, SCHEMA_EDGES, EDGES_MAX),
    FIELD(ProgramRecord, microseconds, SCHEMA_UINT32, UINT32_MAX),
    FIELD(ProgramRecord, raises, SCHEMA_BOOL),
    FIELD(ProgramRecord, novelty, SCHEMA_UINT64),
    FIELD(ProgramRecord, edge_count, SCHEMA_UINT32, EDGES_MAX, .optional = true),
    FIELD(ProgramRecord, is_unjudged, SCHEMA_BOOL, .optional = true),
    FIELD(ProgramRecord, judged_by, SCHEMA_UINT32, UINT32_MAX, .optional = true),
    {0},
};
static const Schema PROGRAM = STRUCT_OF("program", PROGRAM_FIELDS);

static const Schema ATTRIBUTE_FIELDS[] = {
    KEY(AttributeRecord, key),
    FIELD(AttributeRecord, min_arity, SCHEMA_INT32),
    FIELD(AttributeRecord, max_arity, SCHEMA_INT32),
    CLIPPED_NAMES(AttributeRecord, parameters, PARAMETERS_MAX),
    {0},
};
static const Schema ATTRIBUTE = STRUCT_OF("attribute", ATTRIBUTE_FIELDS);

static const Schema TYPE_FIELDS[] = {
    NAME(TypeRecord, name),
    FIELD(TypeRecord, attributes, SCHEMA_LIST, TYPE_ATTRIBUTES_MAX, &ATTRIBUTE,
          sizeof(AttributeRecord)),
    {0},
};

static const Schema SIGNATURE_FIELDS[] = {
    KEY(SignatureRecord, attribute),
    NAME(SignatureRecord, receiver),
    NAMES(SignatureRecord, arguments, SIGNATURE_ARGUMENTS_MAX),
    NAME(SignatureRecord, result),
    {0},
};

static const Schema HINT_FIELDS[] = {
    KEY(HintRecord, attribute),
    NAME(HintRecord, kind),
    FIELD(HintRecord, position, SCHEMA_INT32),
    FIELD(HintRecord, value, SCHEMA_BYTES, HINT_SIZE_MAX),
    {0},
};

static const Schema RUN_OPTIONS_FIELDS[] = {
    NAME(RunOptions, variant),
    FIELD(RunOptions, oracle, SCHEMA_STRING, NAME_SIZE_MAX, .optional = true),
    FIELD(RunOptions, site, SCHEMA_STRING, SENTENCES_SIZE_MAX, .optional = true, .clipped = true),
    {0},
};

static const Schema STEPS_FIELDS[] = {
    FIELD(ReproSteps, note, SCHEMA_STRING, SENTENCES_SIZE_MAX, .clipped = true),
    NAME(ReproSteps, file_name),
    FIELD(ReproSteps, file, SCHEMA_BYTES, REPORT_SIZE_MAX, .clipped = true),
    FIELD(ReproSteps, command, SCHEMA_STRING, SENTENCES_SIZE_MAX, .clipped = true),
    FIELD(ReproSteps, test, SCHEMA_BYTES, REPORT_SIZE_MAX, .clipped = true, .optional = true),
    {0},
};

static const Schema PATTERN_PART = {SCHEMA_UINT64, "part"};
static const Schema CAUSE_FIELDS[] = {
    FIELD(Cause, is_examined, SCHEMA_BOOL),
    FIELD(Cause, key, SCHEMA_UINT64),
    FIELD(Cause, symptom, SCHEMA_UINT64),
    FIELD(Cause, call, SCHEMA_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(Cause, circumstance, SCHEMA_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(Cause, finding, SCHEMA_STRING, SENTENCES_SIZE_MAX, .clipped = true),
    FIELD(Cause, pattern, SCHEMA_LIST, PATTERN_PARTS_MAX, &PATTERN_PART, sizeof(uint64_t)),
    {0},
};

static const Schema CRASH_FIELDS[] = {
    FIELD(CrashRecord, bucket, SCHEMA_UINT64),
    FIELD(CrashRecord, kind, SCHEMA_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(CrashRecord, class, SCHEMA_UINT32, CRASH_CLASS_COUNT - 1),
    CLIPPED_NAMES(CrashRecord, frames, STACK_FRAMES_MAX),
    CLIPPED_NAMES(CrashRecord, stack, STACK_FRAMES_MAX),
    CLIPPED_NAMES(CrashRecord, needs, STACK_FRAMES_MAX),
    FIELD(CrashRecord, report, SCHEMA_BYTES, REPORT_SIZE_MAX, .clipped = true),
    FIELD(CrashRecord, reproducer.script, SCHEMA_BYTES, CRASH_SCRIPT_SIZE_MAX),
    {SCHEMA_UNUSED, "encoding"},
    FIELD(CrashRecord, reproduced, SCHEMA_UINT32, UINT32_MAX),
    FIELD(CrashRecord, attempts, SCHEMA_UINT32, UINT32_MAX),
    FIELD(CrashRecord, build, SCHEMA_STRING, NAME_SIZE_MAX, .optional = true),
    FIELD(CrashRecord, reproducer.options, SCHEMA_STRUCT, .parts = RUN_OPTIONS_FIELDS,
          .optional = true),
    CLIPPED_NAMES(CrashRecord, free_stack, STACK_FRAMES_MAX, .optional = true),
    CLIPPED_NAMES(CrashRecord, allocation_stack, STACK_FRAMES_MAX, .optional = true),
    FIELD(CrashRecord, steps, SCHEMA_STRUCT, .parts = STEPS_FIELDS, .optional = true),
    FIELD(CrashRecord, cause, SCHEMA_STRUCT, .parts = CAUSE_FIELDS, .optional = true),
    FIELD(CrashRecord, build_commands, SCHEMA_BYTES, PROGRAM_SIZE_MAX, .clipped = true,
          .optional = true),
    FIELD(CrashRecord, refusal, SCHEMA_STRING, SENTENCES_SIZE_MAX, .clipped = true,
          .optional = true),
    {0},
};

static const Schema PENDING_CRASH_FIELDS[] = {
    FIELD(PendingCrash, key, SCHEMA_UINT64),
    FIELD(PendingCrash, bucket, SCHEMA_UINT64),
    FIELD(PendingCrash, dedup_key, SCHEMA_UINT64),
    FIELD(PendingCrash, seen, SCHEMA_STRUCT, .parts = CRASH_FIELDS),
    FIELD(PendingCrash, program, SCHEMA_STRUCT, .parts = PROGRAM_FIELDS),
    FIELD(PendingCrash, query, SCHEMA_BYTES, PROGRAM_SIZE_MAX, .clipped = true),
    FIELD(PendingCrash, fault_hash, SCHEMA_UINT64),
    FIELD(PendingCrash, milliseconds, SCHEMA_UINT32, UINT32_MAX),
    FIELD(PendingCrash, history, SCHEMA_LIST, PENDING_HISTORY_MAX, &PROGRAM, sizeof(ProgramRecord)),
    FIELD(PendingCrash, is_stale, SCHEMA_BOOL),
    {0},
};

static const Schema ANY_HASH = {SCHEMA_UINT32, "hash", .limit = UINT32_MAX};
static const Schema SWEEP_FIELDS[] = {
    KEY(SweepRecord, attribute),
    NAME(SweepRecord, site),
    FIELD(SweepRecord, generation, SCHEMA_UINT32, UINT32_MAX),
    FIELD(SweepRecord, tried, SCHEMA_LIST, SWEEP_TRIED_MAX, &ANY_HASH, sizeof(uint32_t)),
    FIELD(SweepRecord, left, SCHEMA_UINT32, UINT32_MAX),
    FIELD(SweepRecord, misses, SCHEMA_UINT32, UINT32_MAX),
    FIELD(SweepRecord, functions, SCHEMA_LIST, SWEEP_FUNCTIONS_MAX, &ANY_HASH, sizeof(uint32_t)),
    {0},
};

static const Schema RECORD_KIND = {SCHEMA_UINT32, "record", .limit = RECORD_KIND_COUNT - 1};
static const Schema RECORD_BODIES[RECORD_KIND_COUNT] = {
    [RECORD_PROGRAM] = STRUCT_OF("program", PROGRAM_FIELDS),
    [RECORD_TYPE] = STRUCT_OF("type", TYPE_FIELDS),
    [RECORD_SIGNATURE] = STRUCT_OF("signature", SIGNATURE_FIELDS),
    [RECORD_HINT] = STRUCT_OF("hint", HINT_FIELDS),
    [RECORD_CRASH] = STRUCT_OF("crash", CRASH_FIELDS),
    [RECORD_PENDING_CRASH] = STRUCT_OF("pending crash", PENDING_CRASH_FIELDS),
    [RECORD_SWEEP] = STRUCT_OF("sweep", SWEEP_FIELDS),
};

static const Schema ATTRIBUTE_COUNT_FIELDS[] = {
    KEY(AttributeCount, attribute),
    FIELD(AttributeCount, chosen, SCHEMA_COUNT),
    FIELD(AttributeCount, succeeded, SCHEMA_COUNT),
    FIELD(AttributeCount, costly, SCHEMA_COUNT),
    {0},
};
static const Schema ATTRIBUTE_COUNT = STRUCT_OF("attribute count", ATTRIBUTE_COUNT_FIELDS);

static const Schema MUTATOR_COUNT_FIELDS[] = {
    FIELD(MutatorCount, name, SCHEMA_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(MutatorCount, programs, SCHEMA_COUNT),
    FIELD(MutatorCount, valid, SCHEMA_COUNT),
    FIELD(MutatorCount, microseconds, SCHEMA_COUNT),
    FIELD(MutatorCount, edges, SCHEMA_COUNT),
    FIELD(MutatorCount, types, SCHEMA_COUNT),
    FIELD(MutatorCount, crashes, SCHEMA_COUNT),
    FIELD(MutatorCount, known_calls, SCHEMA_COUNT),
    FIELD(MutatorCount, known_successes, SCHEMA_COUNT),
    {0},
};
static const Schema MUTATOR_COUNT = STRUCT_OF("mutator count", MUTATOR_COUNT_FIELDS);

static const Schema CRASH_COUNT_FIELDS[] = {
    FIELD(CrashCount, bucket, SCHEMA_UINT64),
    FIELD(CrashCount, hits, SCHEMA_COUNT),
    {0},
};
static const Schema CRASH_COUNT = STRUCT_OF("crash count", CRASH_COUNT_FIELDS);

static const Schema ORACLE_COUNT_FIELDS[] = {
    NAME(OracleCount, name),
    FIELD(OracleCount, programs, SCHEMA_COUNT),
    FIELD(OracleCount, microseconds, SCHEMA_COUNT),
    FIELD(OracleCount, bugs, SCHEMA_COUNT),
    {0},
};
static const Schema ORACLE_COUNT = STRUCT_OF("oracle count", ORACLE_COUNT_FIELDS);

const Schema COUNTERS_FIELDS[] = {
    FIELD(Counters, execs, SCHEMA_COUNT),
    FIELD(Counters, programs, SCHEMA_COUNT),
    FIELD(Counters, valid, SCHEMA_COUNT),
    FIELD(Counters, timeouts, SCHEMA_COUNT),
    FIELD(Counters, attributes, SCHEMA_LIST, ATTRIBUTE_COUNTS_MAX, &ATTRIBUTE_COUNT,
          sizeof(AttributeCount)),
    FIELD(Counters, mutators, SCHEMA_LIST, MUTATOR_COUNTS_MAX, &MUTATOR_COUNT,
          sizeof(MutatorCount)),
    FIELD(Counters, crashes, SCHEMA_LIST, CRASH_COUNTS_MAX, &CRASH_COUNT, sizeof(CrashCount)),
    FIELD(Counters, oracles, SCHEMA_LIST, ORACLE_COUNTS_MAX, &ORACLE_COUNT, sizeof(OracleCount),
          .optional = true),
    {0},
};

static bool check_size(size_t size, Error *error)
{
    return size <= RECORD_SIZE_MAX ||
           fail(error, "a record has %zu bytes, and the limit is %d", size, RECORD_SIZE_MAX);
}

bool record_pack(const Record *record, Buffer *packed, Error *error)
{
    size_t start = packed->size;
    /* Every member of the union starts where `program` does. */
    bool ok = schema_pack(&RECORD_KIND, &record->kind, packed, error) &&
              schema_pack(&RECORD_BODIES[record->kind], &record->program, packed, error) &&
              check_size(packed->size - start, error);
    if (!ok)
        buffer_truncate(packed, start);
    return ok;
}

bool record_unpack(MsgpackReader *reader, Record *record, Error *error)
{
    size_t left = reader->left;
    memset(record, 0, sizeof *record);
    bool ok = schema_unpack(&RECORD_KIND, &record->kind, reader, error) &&
              schema_unpack(&RECORD_BODIES[record->kind], &record->program, reader, error) &&
              check_size(left - reader->left, error);
    if (!ok)
        record_free(record);
    return ok;
}

void crash_record_free(CrashRecord *crash)
{
    schema_free(&RECORD_BODIES[RECORD_CRASH], crash);
    *crash = (CrashRecord){0};
}

void cause_free(Cause *cause)
{
    schema_free(&(Schema)STRUCT_OF("cause", CAUSE_FIELDS), cause);
    *cause = (Cause){0};
}

void record_free(Record *record)
{
    if (record->kind < RECORD_KIND_COUNT)
        schema_free(&RECORD_BODIES[record->kind], &record->program);
    memset(record, 0, sizeof *record);
}

void counters_free(Counters *counters)
{
    schema_free(&(Schema)STRUCT_OF("counters", COUNTERS_FIELDS), counters);
    *counters = (Counters){0};
}

/* Passes over records of the kinds of later releases. Returns whether anything follows. */
static bool records_go_on(MsgpackReader *reader)
{
    uint64_t kind;
    MsgpackReader ahead = *reader;
    while (msgpack_read_unsigned(&ahead, &kind) && kind >= RECORD_KIND_COUNT &&
           msgpack_skip(&ahead, 1))
        *reader = ahead;
    return reader->left > 0;
}

bool records_unpack(const Buffer *page, Record **records, Error *error)
{
    *records = NULL;
    for (MsgpackReader reader = READER_OF(page); records_go_on(&reader);) {
        Record record;
        if (!record_unpack(&reader, &record, error)) {
            records_free(*records);
            *records = NULL;
            return false;
        }
        arrput(*records, record);
    }
    return true;
}

void records_free(Record *records)
{
    array_each (record, records)
        record_free(record);
    arrfree(records);
}
