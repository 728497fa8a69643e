#include "proto/record_schema.h"

#include "common/containers.h"

enum { PARAMETERS_MAX = 64 };

#define NAME(type, member) FIELD(type, member, SHAPE_STRING, NAME_SIZE_MAX)
#define NAMES(type, member, most) FIELD(type, member, SHAPE_LIST, most, &ANY_NAME, sizeof(char *))
#define CLIPPED_NAMES(type, member, most)                                                          \
    FIELD(type, member, SHAPE_LIST, most, &CLIPPED_NAME, sizeof(char *), .clipped = true)
#define KEY(type, member) FIELD(type, member, SHAPE_STRUCT, .parts = KEY_FIELDS)

static const Shape ANY_NAME = {SHAPE_STRING, "name", .limit = NAME_SIZE_MAX};
static const Shape CLIPPED_NAME = {SHAPE_STRING, "name", .limit = NAME_SIZE_MAX, .clipped = true};

static const Shape KEY_FIELDS[] = {
    NAME(AttributeKey, owner),
    NAME(AttributeKey, kind),
    NAME(AttributeKey, name),
    {0},
};

static const Shape PROGRAM_FIELDS[] = {
    FIELD(ProgramRecord, id, SHAPE_UINT64),
    FIELD(ProgramRecord, encoding, SHAPE_BYTES, PROGRAM_SIZE_MAX),
    FIELD(ProgramRecord, source, SHAPE_BYTES, PROGRAM_SIZE_MAX),
    NAMES(ProgramRecord, types, PROGRAM_TYPES_MAX),
    FIELD(ProgramRecord, edges, SHAPE_EDGES, EDGES_MAX),
    FIELD(ProgramRecord, microseconds, SHAPE_UINT32, UINT32_MAX),
    FIELD(ProgramRecord, raises, SHAPE_BOOL),
    FIELD(ProgramRecord, novelty, SHAPE_UINT64),
    FIELD(ProgramRecord, edge_count, SHAPE_UINT32, EDGES_MAX, .optional = true),
    {0},
};

static const Shape ATTRIBUTE_FIELDS[] = {
    KEY(AttributeRecord, key),
    FIELD(AttributeRecord, min_arity, SHAPE_INT32),
    FIELD(AttributeRecord, max_arity, SHAPE_INT32),
    CLIPPED_NAMES(AttributeRecord, parameters, PARAMETERS_MAX),
    {0},
};
static const Shape ATTRIBUTE = STRUCT_OF("attribute", ATTRIBUTE_FIELDS);

static const Shape TYPE_FIELDS[] = {
    NAME(TypeRecord, name),
    FIELD(TypeRecord, attributes, SHAPE_LIST, TYPE_ATTRIBUTES_MAX, &ATTRIBUTE,
          sizeof(AttributeRecord)),
    {0},
};

static const Shape SIGNATURE_FIELDS[] = {
    KEY(SignatureRecord, attribute),
    NAME(SignatureRecord, receiver),
    NAMES(SignatureRecord, arguments, SIGNATURE_ARGUMENTS_MAX),
    NAME(SignatureRecord, result),
    {0},
};

static const Shape HINT_FIELDS[] = {
    KEY(HintRecord, attribute),
    NAME(HintRecord, kind),
    FIELD(HintRecord, position, SHAPE_INT32),
    FIELD(HintRecord, value, SHAPE_BYTES, HINT_SIZE_MAX),
    {0},
};

static const Shape CRASH_FIELDS[] = {
    FIELD(CrashRecord, bucket, SHAPE_UINT64),
    FIELD(CrashRecord, kind, SHAPE_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(CrashRecord, class, SHAPE_UINT32, CRASH_CLASS_COUNT - 1),
    CLIPPED_NAMES(CrashRecord, frames, STACK_FRAMES_MAX),
    CLIPPED_NAMES(CrashRecord, stack, STACK_FRAMES_MAX),
    CLIPPED_NAMES(CrashRecord, needs, STACK_FRAMES_MAX),
    FIELD(CrashRecord, report, SHAPE_BYTES, REPORT_SIZE_MAX, .clipped = true),
    FIELD(CrashRecord, script, SHAPE_BYTES, CRASH_SCRIPT_SIZE_MAX),
    {SHAPE_UNUSED, "encoding"},
    FIELD(CrashRecord, reproduced, SHAPE_UINT32, UINT32_MAX),
    FIELD(CrashRecord, attempts, SHAPE_UINT32, UINT32_MAX),
    FIELD(CrashRecord, build, SHAPE_STRING, NAME_SIZE_MAX, .optional = true),
    {0},
};

static const Shape RECORD_KIND = {SHAPE_UINT32, "record", .limit = RECORD_KIND_COUNT - 1};
static const Shape RECORD_BODIES[RECORD_KIND_COUNT] = {
    [RECORD_PROGRAM] = STRUCT_OF("program", PROGRAM_FIELDS),
    [RECORD_TYPE] = STRUCT_OF("type", TYPE_FIELDS),
    [RECORD_SIGNATURE] = STRUCT_OF("signature", SIGNATURE_FIELDS),
    [RECORD_HINT] = STRUCT_OF("hint", HINT_FIELDS),
    [RECORD_CRASH] = STRUCT_OF("crash", CRASH_FIELDS),
};

static const Shape ATTRIBUTE_COUNT_FIELDS[] = {
    KEY(AttributeCount, attribute),
    FIELD(AttributeCount, chosen, SHAPE_COUNT),
    FIELD(AttributeCount, succeeded, SHAPE_COUNT),
    FIELD(AttributeCount, costly, SHAPE_COUNT),
    {0},
};
static const Shape ATTRIBUTE_COUNT = STRUCT_OF("attribute count", ATTRIBUTE_COUNT_FIELDS);

static const Shape MUTATOR_COUNT_FIELDS[] = {
    FIELD(MutatorCount, name, SHAPE_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(MutatorCount, programs, SHAPE_COUNT),
    FIELD(MutatorCount, valid, SHAPE_COUNT),
    FIELD(MutatorCount, microseconds, SHAPE_COUNT),
    FIELD(MutatorCount, edges, SHAPE_COUNT),
    FIELD(MutatorCount, types, SHAPE_COUNT),
    FIELD(MutatorCount, crashes, SHAPE_COUNT),
    FIELD(MutatorCount, known_calls, SHAPE_COUNT),
    FIELD(MutatorCount, known_successes, SHAPE_COUNT),
    {0},
};
static const Shape MUTATOR_COUNT = STRUCT_OF("mutator count", MUTATOR_COUNT_FIELDS);

static const Shape CRASH_COUNT_FIELDS[] = {
    FIELD(CrashCount, bucket, SHAPE_UINT64),
    FIELD(CrashCount, hits, SHAPE_COUNT),
    {0},
};
static const Shape CRASH_COUNT = STRUCT_OF("crash count", CRASH_COUNT_FIELDS);

const Shape COUNTERS_FIELDS[] = {
    FIELD(Counters, execs, SHAPE_COUNT),
    FIELD(Counters, programs, SHAPE_COUNT),
    FIELD(Counters, valid, SHAPE_COUNT),
    FIELD(Counters, timeouts, SHAPE_COUNT),
    FIELD(Counters, attributes, SHAPE_LIST, ATTRIBUTE_COUNTS_MAX, &ATTRIBUTE_COUNT,
          sizeof(AttributeCount)),
    FIELD(Counters, mutators, SHAPE_LIST, MUTATOR_COUNTS_MAX, &MUTATOR_COUNT, sizeof(MutatorCount)),
    FIELD(Counters, crashes, SHAPE_LIST, CRASH_COUNTS_MAX, &CRASH_COUNT, sizeof(CrashCount)),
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
    bool ok = shape_pack(&RECORD_KIND, &record->kind, packed, error) &&
              shape_pack(&RECORD_BODIES[record->kind], &record->program, packed, error) &&
              check_size(packed->size - start, error);
    if (!ok)
        buffer_truncate(packed, start);
    return ok;
}

bool record_unpack(Scanner *scanner, Record *record, Error *error)
{
    size_t left = scanner->left;
    memset(record, 0, sizeof *record);
    bool ok = shape_unpack(&RECORD_KIND, &record->kind, scanner, error) &&
              shape_unpack(&RECORD_BODIES[record->kind], &record->program, scanner, error) &&
              check_size(left - scanner->left, error);
    if (!ok)
        record_free(record);
    return ok;
}

bool records_go_on(Scanner *scanner)
{
    uint64_t kind;
    Scanner ahead = *scanner;
    while (scan_unsigned(&ahead, &kind) && kind >= RECORD_KIND_COUNT && scan_skip(&ahead, 1))
        *scanner = ahead;
    return scanner->left > 0;
}

bool records_unpack(const Buffer *page, Record **records, Error *error)
{
    *records = NULL;
    for (Scanner scanner = {(const uint8_t *)page->data, page->size}; records_go_on(&scanner);) {
        Record record;
        if (!record_unpack(&scanner, &record, error)) {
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
