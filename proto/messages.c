#include "proto/messages.h"

#include <inttypes.h>
#include <limits.h>

#include "common/token.h"

enum { PAGE_SIZE_MAX = PAGE_SIZE_FULL + RECORD_SIZE_MAX, PAUSE_MAX = 10 * 60 * 1000 };

static const Schema ERROR_REPLY_FIELDS[] = {
    FIELD(ErrorReply, reason, SCHEMA_STRING, ERROR_MESSAGE_SIZE, .clipped = true),
    FIELD(ErrorReply, lasting, SCHEMA_BOOL),
    FIELD(ErrorReply, has_moved, SCHEMA_BOOL, .optional = true),
    {0},
};

static const Schema HELLO_FIELDS[] = {
    FIELD(Hello, worker_name, SCHEMA_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(Hello, processor, SCHEMA_STRING, NAME_SIZE_MAX),
    {0},
};

static const Schema OFFER_FIELDS[] = {
    FIELD(CampaignOffer, name, SCHEMA_STRING, NAME_SIZE_MAX),
    FIELD(CampaignOffer, build, SCHEMA_STRING, NAME_SIZE_MAX),
    FIELD(CampaignOffer, folder, SCHEMA_STRING, PATH_MAX),
    FIELD(CampaignOffer, identity, SCHEMA_UINT64),
    {0},
};
static const Schema OFFER = STRUCT_OF("campaign", OFFER_FIELDS);

static const Schema PATTERN = {SCHEMA_STRING, "pattern", .limit = PATH_MAX};

static const Schema HELLO_REPLY_FIELDS[] = {
    FIELD(HelloReply, campaigns, SCHEMA_LIST, CAMPAIGNS_MAX, &OFFER, sizeof(CampaignOffer)),
    FIELD(HelloReply, focus, SCHEMA_LIST, FOCUS_PATTERNS_MAX, &PATTERN, sizeof(char *),
          .optional = true),
    FIELD(HelloReply, references, SCHEMA_LIST, REFERENCE_OFFERS_MAX, &OFFER, sizeof(CampaignOffer),
          .optional = true),
    {0},
};

static const Schema CURSOR_FIELDS[] = {
    FIELD(Cursor, epoch, SCHEMA_UINT64),
    FIELD(Cursor, records, SCHEMA_COUNT),
    FIELD(Cursor, totals, SCHEMA_COUNT),
    {0},
};

static const Schema BATCH_FIELDS[] = {
    FIELD(Batch, campaign, SCHEMA_STRING, NAME_SIZE_MAX),
    FIELD(Batch, build, SCHEMA_STRING, NAME_SIZE_MAX),
    FIELD(Batch, worker, SCHEMA_UINT64),
    FIELD(Batch, worker_name, SCHEMA_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(Batch, jobs, SCHEMA_UINT32, WORKER_JOBS_MAX),
    FIELD(Batch, number, SCHEMA_COUNT),
    FIELD(Batch, microseconds, SCHEMA_COUNT),
    FIELD(Batch, leaving, SCHEMA_BOOL),
    FIELD(Batch, wants_totals, SCHEMA_BOOL),
    FIELD(Batch, cursor, SCHEMA_STRUCT, .parts = CURSOR_FIELDS),
    FIELD(Batch, records, SCHEMA_BYTES, PAGE_SIZE_MAX),
    FIELD(Batch, added, SCHEMA_STRUCT, .parts = COUNTERS_FIELDS),
    FIELD(Batch, acknowledged, SCHEMA_COUNT, .optional = true),
    FIELD(Batch, joined_at, SCHEMA_COUNT, .optional = true),
    {0},
};

static const Schema PROGRESS_FIELDS[] = {
    FIELD(Progress, microseconds, SCHEMA_COUNT), FIELD(Progress, workers, SCHEMA_COUNT),
    FIELD(Progress, execs, SCHEMA_COUNT),        FIELD(Progress, recent_speed, SCHEMA_COUNT),
    FIELD(Progress, programs, SCHEMA_COUNT),     FIELD(Progress, valid, SCHEMA_COUNT),
    FIELD(Progress, edges, SCHEMA_COUNT),        FIELD(Progress, edges_total, SCHEMA_COUNT),
    FIELD(Progress, corpus, SCHEMA_COUNT),       FIELD(Progress, types, SCHEMA_COUNT),
    FIELD(Progress, crashes, SCHEMA_COUNT),      {0},
};

static const Schema ACK_FIELDS[] = {
    FIELD(Ack, number, SCHEMA_COUNT),
    FIELD(Ack, cursor, SCHEMA_STRUCT, .parts = CURSOR_FIELDS),
    FIELD(Ack, more, SCHEMA_BOOL),
    FIELD(Ack, milliseconds, SCHEMA_UINT32, PAUSE_MAX),
    FIELD(Ack, records, SCHEMA_BYTES, PAGE_SIZE_MAX),
    FIELD(Ack, totals, SCHEMA_STRUCT, .parts = COUNTERS_FIELDS),
    FIELD(Ack, progress, SCHEMA_STRUCT, .parts = PROGRESS_FIELDS),
    FIELD(Ack, went_back, SCHEMA_BOOL, .optional = true),
    {0},
};

static const Schema FETCH_FIELDS[] = {
    FIELD(Fetch, build, SCHEMA_STRING, NAME_SIZE_MAX),
    FIELD(Fetch, place, SCHEMA_STRUCT, .parts = PLACE_FIELDS),
    FIELD(Fetch, variant, SCHEMA_STRING, NAME_SIZE_MAX, .optional = true),
    {0},
};

static const Schema VERSION = {SCHEMA_UINT64, "version"};
static const Schema TOKEN = {SCHEMA_STRING, "token", .limit = NAME_SIZE_MAX};
static const Schema KIND = {SCHEMA_UINT32, "kind", .limit = MESSAGE_KIND_COUNT - 1};
static const Schema BODIES[MESSAGE_KIND_COUNT] = {
    [MESSAGE_ERROR] = STRUCT_OF("error", ERROR_REPLY_FIELDS),
    [MESSAGE_HELLO] = STRUCT_OF("hello", HELLO_FIELDS),
    [MESSAGE_HELLO_REPLY] = STRUCT_OF("hello reply", HELLO_REPLY_FIELDS),
    [MESSAGE_BATCH] = STRUCT_OF("batch", BATCH_FIELDS),
    [MESSAGE_ACK] = STRUCT_OF("ack", ACK_FIELDS),
    [MESSAGE_FETCH] = STRUCT_OF("fetch", FETCH_FIELDS),
    [MESSAGE_CHUNK] = STRUCT_OF("chunk", CHUNK_FIELDS),
};

static bool check_size(size_t size, Error *error)
{
    return size <= MESSAGE_SIZE_MAX ||
           fail(error, "a message has %zu bytes, and the limit is %d", size, MESSAGE_SIZE_MAX);
}

bool message_pack(const Message *message, const char *token, Buffer *packed, Error *error)
{
    uint64_t version = PROTOCOL_VERSION;
    buffer_clear(packed);
    /* Every member of the union starts where `batch` does. */
    return schema_pack(&VERSION, &version, packed, error) &&
           schema_pack(&TOKEN, &token, packed, error) &&
           schema_pack(&KIND, &message->kind, packed, error) &&
           schema_pack(&BODIES[message->kind], &message->batch, packed, error) &&
           check_size(packed->size, error);
}

static bool check_sender(MsgpackReader *bytes, const char *token, Error *error)
{
    uint64_t version;
    MsgpackReader given;
    if (!msgpack_read_unsigned(bytes, &version) || !msgpack_read_string(bytes, &given))
        return fail(error, "the message is not one of Specular's");
    if (version != PROTOCOL_VERSION)
        return fail(error,
                    "protocol version %" PRIu64 " is not %d; run the same release of Specular as "
                    "master and as worker",
                    version, PROTOCOL_VERSION);
    if (!token_matches(token, given.next, given.left))
        return fail(error, "the token is wrong; use the master's current join.conf");
    return true;
}

bool message_unpack(Message *message, MsgpackReader bytes, const char *token, Error *error)
{
    memset(message, 0, sizeof *message);
    bool ok = check_size(bytes.left, error) && check_sender(&bytes, token, error) &&
              schema_unpack(&KIND, &message->kind, &bytes, error) &&
              schema_unpack(&BODIES[message->kind], &message->batch, &bytes, error) &&
              (bytes.left == 0 || fail(error, "%zu stray bytes follow the message", bytes.left));
    if (!ok)
        message_free(message);
    return ok;
}

void message_free(Message *message)
{
    schema_free(&BODIES[message->kind], &message->batch);
    memset(message, 0, sizeof *message);
}
