#include <criterion/criterion.h>

#include "common/containers.h"
#include "common/rng.h"
#include "proto/messages.h"

enum { SEEDS = 200, FEW = 4, GARBLINGS = 50 };

static const char TOKEN[] = "secret";

/* Of any magnitude, since msgpack has a form for each. */
static uint64_t any_count(Rng *rng)
{
    return rng_next(rng) >> rng_between(rng, 2, 63);
}

static char *any_name(Rng *rng)
{
    size_t size = rng_chance(rng, 0.05) ? NAME_SIZE_MAX : rng_below(rng, 40);
    char *name = allocate(size + 1);
    for (size_t i = 0; i < size; i++)
        name[i] = (char)rng_between(rng, 1, UINT8_MAX);
    return name;
}

static char **any_names(Rng *rng)
{
    char **names = NULL;
    for (size_t left = rng_below(rng, FEW); left > 0; left--)
        arrput(names, any_name(rng));
    return names;
}

static Buffer any_bytes(Rng *rng)
{
    Buffer bytes = {0};
    for (size_t left = rng_below(rng, HINT_SIZE_MAX); left > 0; left--)
        buffer_add_byte(&bytes, (char)rng_next(rng));
    return bytes;
}

static AttributeKey any_key(Rng *rng)
{
    return (AttributeKey){any_name(rng), any_name(rng), any_name(rng)};
}

static uint32_t *any_edges(Rng *rng)
{
    uint32_t *edges = NULL;
    for (uint64_t edge = rng_below(rng, 2); edge < EDGES_MAX; edge += 1 + (any_count(rng) >> 39))
        arrput(edges, (uint32_t)edge);
    return edges;
}

static CrashRecord any_crash(Rng *rng)
{
    return (CrashRecord){rng_next(rng),
                         any_name(rng),
                         rng_below(rng, CRASH_CLASS_COUNT),
                         any_names(rng),
                         any_names(rng),
                         any_names(rng),
                         any_bytes(rng),
                         {any_bytes(rng)},
                         .attempts = FEW,
                         .free_stack = any_names(rng)};
}

static Record any_record(Rng *rng)
{
    Record record = {rng_below(rng, RECORD_KIND_COUNT)};
    int32_t small = rng_between(rng, -1, 300);
    if (record.kind == RECORD_PROGRAM) {
        record.program =
            (ProgramRecord){rng_next(rng),  any_bytes(rng),          any_bytes(rng), any_names(rng),
                            any_edges(rng), (uint32_t)rng_next(rng), small % 2,      rng_next(rng)};
    } else if (record.kind == RECORD_TYPE) {
        record.type = (TypeRecord){any_name(rng)};
        arrput(record.type.attributes, ((AttributeRecord){any_key(rng), 0, small, any_names(rng)}));
    } else if (record.kind == RECORD_SIGNATURE) {
        record.signature =
            (SignatureRecord){any_key(rng), any_name(rng), any_names(rng), any_name(rng)};
    } else if (record.kind == RECORD_HINT) {
        record.hint = (HintRecord){any_key(rng), any_name(rng), small, any_bytes(rng)};
    } else if (record.kind == RECORD_SWEEP) {
        record.sweep = (SweepRecord){any_key(rng), any_name(rng), .left = (uint32_t)rng_next(rng)};
        arrput(record.sweep.tried, (uint32_t)rng_next(rng));
    } else if (record.kind == RECORD_CRASH) {
        record.crash = any_crash(rng);
    } else {
        record.pending =
            (PendingCrash){rng_next(rng), .seen = any_crash(rng),
                           .program.encoding = any_bytes(rng), .query = any_bytes(rng)};
    }
    return record;
}

static Buffer any_page(Rng *rng)
{
    Buffer page = {0};
    Error error;
    for (size_t left = 1 + rng_below(rng, FEW); left > 0; left--) {
        Record record = any_record(rng);
        cr_assert(record_pack(&record, &page, &error), "%s", error.message);
        record_free(&record);
    }
    return page;
}

static Counters any_counters(Rng *rng)
{
    Counters counters = {any_count(rng), any_count(rng), any_count(rng), any_count(rng)};
    for (size_t left = rng_below(rng, FEW); left > 0; left--) {
        arrput(counters.attributes, ((AttributeCount){any_key(rng), any_count(rng)}));
        arrput(counters.mutators, ((MutatorCount){any_name(rng), any_count(rng)}));
        arrput(counters.crashes, ((CrashCount){rng_next(rng), any_count(rng)}));
    }
    return counters;
}

static Message any_message(Rng *rng)
{
    Message message;
    memset(&message, 0, sizeof message);
    message.kind = rng_below(rng, MESSAGE_KIND_COUNT);
    Cursor cursor = {rng_next(rng), any_count(rng), any_count(rng)};
    if (message.kind == MESSAGE_ERROR)
        message.error_reply = (ErrorReply){any_name(rng), rng_chance(rng, 0.5)};
    if (message.kind == MESSAGE_HELLO)
        message.hello = (Hello){any_name(rng), any_name(rng)};
    if (message.kind == MESSAGE_FETCH)
        message.fetch = (Fetch){any_name(rng), {any_count(rng), any_count(rng)}, any_name(rng)};
    if (message.kind == MESSAGE_CHUNK)
        arrput(message.chunk.pieces, ((Piece){any_name(rng), PIECE_FILE, 0, any_bytes(rng)}));
    if (message.kind == MESSAGE_HELLO_REPLY)
        arrput(message.hello_reply.campaigns,
               ((CampaignOffer){any_name(rng), any_name(rng), any_name(rng)}));
    if (message.kind == MESSAGE_BATCH)
        message.batch = (Batch){any_name(rng),
                                any_name(rng),
                                rng_next(rng),
                                any_name(rng),
                                FEW,
                                any_count(rng),
                                .cursor = cursor,
                                .records = any_page(rng),
                                .added = any_counters(rng)};
    if (message.kind == MESSAGE_ACK)
        message.ack = (Ack){any_count(rng), cursor, .records = any_page(rng),
                            .totals = any_counters(rng), .progress = {any_count(rng)}};
    return message;
}

static Buffer pack(const Message *message)
{
    Buffer packed = {0};
    Error error;
    cr_assert(message_pack(message, TOKEN, &packed, &error), "%s", error.message);
    return packed;
}

static Buffer any_packed_message(uint64_t seed)
{
    Message message = any_message(&(Rng){seed});
    Buffer packed = pack(&message);
    message_free(&message);
    return packed;
}

/* From a copy of the exact size, so that the sanitizer sees any read past the end. */
static bool is_accepted(const char *bytes, size_t size, Error *error)
{
    uint8_t *copy = memcpy(allocate(size), bytes, size);
    Message message;
    bool accepted = message_unpack(&message, (MsgpackReader){copy, size}, TOKEN, error);
    if (accepted)
        message_free(&message);
    free(copy);
    return accepted;
}

static bool are_equal(const Buffer *a, const Buffer *b)
{
    return a->size == b->size && memcmp(buffer_string(a), buffer_string(b), a->size) == 0;
}

Test(messages, survive_a_round_trip)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Buffer packed = any_packed_message(seed);
        Message message;
        Error error;
        cr_assert(message_unpack(&message, (MsgpackReader){(uint8_t *)packed.data, packed.size},
                                 TOKEN, &error),
                  "seed %lu: %s", seed, error.message);
        Buffer again = pack(&message);
        cr_assert(are_equal(&packed, &again), "seed %lu", seed);
        message_free(&message);
        buffer_free(&packed);
        buffer_free(&again);
    }
}

Test(records, survive_a_round_trip)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Buffer page = any_page(&(Rng){seed}), again = {0};
        Record *records;
        Error error;
        cr_assert(records_unpack(&page, &records, &error), "seed %lu: %s", seed, error.message);
        array_each (record, records)
            cr_assert(record_pack(record, &again, &error));
        cr_assert(are_equal(&page, &again), "seed %lu", seed);
        records_free(records);
        buffer_free(&page);
        buffer_free(&again);
    }
}

Test(records, keep_every_field_of_a_program)
{
    Record sent = {RECORD_PROGRAM, .program = {UINT64_MAX, .microseconds = 7, true, 9}}, got;
    buffer_add(&sent.program.encoding, "a\0b", 3);
    buffer_add_string(&sent.program.source, "v0 = 1");
    arrput(sent.program.types, string_copy("Integer"));
    arrput(sent.program.edges, 0);
    arrput(sent.program.edges, EDGES_MAX - 1);
    Buffer page = {0};
    Error error;
    cr_assert(record_pack(&sent, &page, &error));
    cr_assert(record_unpack(&(MsgpackReader){(uint8_t *)page.data, page.size}, &got, &error));
    const ProgramRecord *program = &got.program;
    cr_assert(program->id == UINT64_MAX && program->microseconds == 7 && program->raises &&
              program->novelty == 9);
    cr_assert(are_equal(&program->encoding, &sent.program.encoding));
    cr_assert(are_equal(&program->source, &sent.program.source));
    cr_assert_str_eq(program->types[0], "Integer");
    cr_assert_eq(arrlen(program->edges), 2);
    cr_assert_arr_eq(program->edges, sent.program.edges, 2 * sizeof *program->edges);
    record_free(&sent);
    record_free(&got);
    buffer_free(&page);
}

Test(messages, are_refused_if_cut_anywhere_or_followed_by_more)
{
    for (uint64_t seed = 0; seed < SEEDS / FEW; seed++) {
        Buffer packed = any_packed_message(seed);
        Error error;
        size_t accepted = 0;
        for (size_t size = 0; size < packed.size; size++)
            accepted += is_accepted(packed.data, size, &error);
        cr_assert_eq(accepted, 0, "seed %lu", seed);
        cr_assert_not(is_accepted(packed.data, packed.size + 1, &error));
        buffer_free(&packed);
    }
}

Test(records, are_refused_if_cut_anywhere)
{
    for (uint64_t seed = 0; seed < SEEDS / FEW; seed++) {
        Record record = any_record(&(Rng){seed});
        Buffer page = {0};
        Error error;
        cr_assert(record_pack(&record, &page, &error));
        record_free(&record);
        size_t accepted = 0;
        for (size_t size = 0; size < page.size; size++)
            accepted +=
                record_unpack(&(MsgpackReader){(uint8_t *)page.data, size}, &record, &error);
        cr_assert_eq(accepted, 0, "seed %lu", seed);
        buffer_free(&page);
    }
}

Test(records, that_are_garbled_are_refused_or_stay_within_bounds)
{
    size_t refused = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Rng rng = {seed};
        Buffer page = any_page(&rng), again = {0};
        for (int i = 0; i < GARBLINGS; i++) {
            Record *records;
            Error error;
            page.data[rng_below(&rng, page.size)] = (char)rng_next(&rng);
            refused += !records_unpack(&page, &records, &error);
            array_each (record, records)
                cr_assert(record_pack(record, &again, &error), "seed %lu", seed);
            records_free(records);
        }
        buffer_free(&page);
        buffer_free(&again);
    }
    cr_assert_gt(refused, 0);
}

Test(records, of_a_later_release_are_read_as_far_as_they_are_known)
{
    /* A kind that is unknown, then a type with three more fields, then the unknown kind again. */
    static const char later[] = "\x63\x92\xa1x\x91\xc3"
                                "\x01\x95\xa1T\x90\xd0\x80\x92\x91\xc4\x01x\xcd\x01\x00\xc2"
                                "\x63\x90";
    Record *records;
    Error error;
    cr_assert(records_unpack(&(Buffer){(char *)later, sizeof later - 1}, &records, &error));
    cr_assert(arrlen(records) == 1 && strcmp(records[0].type.name, "T") == 0);
    records_free(records);
    cr_assert_not(records_unpack(&(Buffer){(char *)later, sizeof later - 2}, &records, &error));
}

Test(schemas, do_without_a_field_only_if_it_is_optional)
{
    static const Schema fields[] = {
        FIELD(Cursor, epoch, SCHEMA_UINT64),
        FIELD(Cursor, records, SCHEMA_COUNT, .optional = true),
        {0},
    };
    static const Schema schema = STRUCT_OF("cursor", fields);
    Cursor cursor = {0};
    Error error;
    cr_assert(
        schema_unpack(&schema, &cursor, &(MsgpackReader){(const uint8_t *)"\x91\x07", 2}, &error));
    cr_assert(cursor.epoch == 7 && cursor.records == 0);
    cr_assert_not(
        schema_unpack(&schema, &cursor, &(MsgpackReader){(const uint8_t *)"\x90", 1}, &error));
}

Test(messages, are_refused_if_oversized)
{
    Error error;
    char *huge = allocate(MESSAGE_SIZE_MAX + 1);
    cr_assert_not(is_accepted(huge, MESSAGE_SIZE_MAX + 1, &error));
    cr_assert_not_null(strstr(error.message, "the limit is"), "%s", error.message);

    Buffer packed = {0};
    Message batch = {MESSAGE_BATCH, .batch = {.records = {huge, MESSAGE_SIZE_MAX}}};
    cr_assert_not(message_pack(&batch, TOKEN, &packed, &error));
    cr_assert_not_null(strstr(error.message, "'records'"), "%s", error.message);
    buffer_free(&packed);
    free(huge);
}

Test(messages, are_refused_if_a_list_or_a_name_is_over_its_limit)
{
    static const char endless_list[] = "\x01\xa6secret\x02\x91\xdd\xff\xff\xff\xff";
    static const char long_name[] = "\x01\xa6secret\x02\x91\x91\x94\xda\x01\x00";
    Error error;
    cr_assert_not(is_accepted(endless_list, sizeof endless_list - 1, &error));
    cr_assert_not_null(strstr(error.message, "'campaigns'"), "%s", error.message);

    Buffer packed = {0};
    buffer_add(&packed, long_name, sizeof long_name - 1);
    buffer_printf(&packed, "%*s\xa0\xa0\x01", NAME_SIZE_MAX + 1, "");
    cr_assert_not(is_accepted(packed.data, packed.size, &error));
    cr_assert_not_null(strstr(error.message, "'name'"), "%s", error.message);
    buffer_free(&packed);
}

Test(messages, name_a_wrong_token_or_version)
{
    Buffer packed = {0};
    Error error;
    cr_assert(message_pack(&(Message){MESSAGE_HELLO}, "Secret", &packed, &error));
    cr_assert_not(is_accepted(packed.data, packed.size, &error));
    cr_assert_not_null(strstr(error.message, "token is wrong"), "%s", error.message);
    packed.data[0] = PROTOCOL_VERSION + 1;
    cr_assert_not(is_accepted(packed.data, packed.size, &error));
    cr_assert_not_null(strstr(error.message, "protocol version"), "%s", error.message);
    buffer_free(&packed);
}

Test(records, drop_an_oversized_program_but_only_trim_a_crash)
{
    Buffer text = {0}, page = {0};
    Error error;
    buffer_printf(&text, "%*s", PROGRAM_SIZE_MAX + 1, "");
    cr_assert_not(record_pack(&(Record){RECORD_PROGRAM, .program.source = text}, &page, &error));
    cr_assert_eq(page.size, 0);

    Record *records;
    cr_assert(
        record_pack(&(Record){RECORD_CRASH, .crash = {.report = text, .reproducer.script = text}},
                    &page, &error));
    cr_assert(records_unpack(&page, &records, &error));
    cr_assert_eq(records[0].crash.report.size, REPORT_SIZE_MAX);
    cr_assert_eq(records[0].crash.reproducer.script.size, text.size);
    records_free(records);
    buffer_free(&text);
    buffer_free(&page);
}
