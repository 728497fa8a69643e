#include "proto/messages.h"

#include <inttypes.h>
#include <limits.h>

#include "common/token.h"

enum { PAGE_SIZE_MAX = PAGE_SIZE_FULL + RECORD_SIZE_MAX, PAUSE_MAX = 10 * 60 * 1000 };

static const Shape REFUSAL_FIELDS[] = {
    FIELD(Refusal, reason, SHAPE_STRING, ERROR_MESSAGE_SIZE, .clipped = true),
    FIELD(Refusal, lasting, SHAPE_BOOL),
    {0},
};

static const Shape HELLO_FIELDS[] = {
    FIELD(Hello, worker_name, SHAPE_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(Hello, processor, SHAPE_STRING, NAME_SIZE_MAX),
    {0},
};

static const Shape OFFER_FIELDS[] = {
    FIELD(CampaignOffer, name, SHAPE_STRING, NAME_SIZE_MAX),
    FIELD(CampaignOffer, build, SHAPE_STRING, NAME_SIZE_MAX),
    FIELD(CampaignOffer, folder, SHAPE_STRING, PATH_MAX),
    FIELD(CampaignOffer, identity, SHAPE_UINT64),
    {0},
};
static const Shape OFFER = STRUCT_OF("campaign", OFFER_FIELDS);

static const Shape WELCOME_FIELDS[] = {
    FIELD(Welcome, campaigns, SHAPE_LIST, CAMPAIGNS_MAX, &OFFER, sizeof(CampaignOffer)),
    {0},
};

static const Shape CURSOR_FIELDS[] = {
    FIELD(Cursor, epoch, SHAPE_UINT64),
    FIELD(Cursor, records, SHAPE_COUNT),
    FIELD(Cursor, totals, SHAPE_COUNT),
    {0},
};

static const Shape BATCH_FIELDS[] = {
    FIELD(Batch, campaign, SHAPE_STRING, NAME_SIZE_MAX),
    FIELD(Batch, build, SHAPE_STRING, NAME_SIZE_MAX),
    FIELD(Batch, worker, SHAPE_UINT64),
    FIELD(Batch, worker_name, SHAPE_STRING, NAME_SIZE_MAX, .clipped = true),
    FIELD(Batch, jobs, SHAPE_UINT32, WORKER_JOBS_MAX),
    FIELD(Batch, number, SHAPE_COUNT),
    FIELD(Batch, microseconds, SHAPE_COUNT),
    FIELD(Batch, leaving, SHAPE_BOOL),
    FIELD(Batch, wants_totals, SHAPE_BOOL),
    FIELD(Batch, cursor, SHAPE_STRUCT, .parts = CURSOR_FIELDS),
    FIELD(Batch, records, SHAPE_BYTES, PAGE_SIZE_MAX),
    FIELD(Batch, added, SHAPE_STRUCT, .parts = COUNTERS_FIELDS),
    FIELD(Batch, acknowledged, SHAPE_COUNT, .optional = true),
    FIELD(Batch, joined_at, SHAPE_COUNT, .optional = true),
    {0},
};

static const Shape PROGRESS_FIELDS[] = {
    FIELD(Progress, microseconds, SHAPE_COUNT), FIELD(Progress, workers, SHAPE_COUNT),
    FIELD(Progress, execs, SHAPE_COUNT),        FIELD(Progress, recent_speed, SHAPE_COUNT),
    FIELD(Progress, programs, SHAPE_COUNT),     FIELD(Progress, valid, SHAPE_COUNT),
    FIELD(Progress, edges, SHAPE_COUNT),        FIELD(Progress, edges_total, SHAPE_COUNT),
    FIELD(Progress, corpus, SHAPE_COUNT),       FIELD(Progress, types, SHAPE_COUNT),
    FIELD(Progress, crashes, SHAPE_COUNT),      {0},
};

static const Shape RECEIPT_FIELDS[] = {
    FIELD(Receipt, number, SHAPE_COUNT),
    FIELD(Receipt, cursor, SHAPE_STRUCT, .parts = CURSOR_FIELDS),
    FIELD(Receipt, more, SHAPE_BOOL),
    FIELD(Receipt, milliseconds, SHAPE_UINT32, PAUSE_MAX),
    FIELD(Receipt, records, SHAPE_BYTES, PAGE_SIZE_MAX),
    FIELD(Receipt, totals, SHAPE_STRUCT, .parts = COUNTERS_FIELDS),
    FIELD(Receipt, progress, SHAPE_STRUCT, .parts = PROGRESS_FIELDS),
    FIELD(Receipt, went_back, SHAPE_BOOL, .optional = true),
    {0},
};

static const Shape FETCH_FIELDS[] = {
    FIELD(Fetch, build, SHAPE_STRING, NAME_SIZE_MAX),
    FIELD(Fetch, place, SHAPE_STRUCT, .parts = PLACE_FIELDS),
    {0},
};

static const Shape VERSION = {SHAPE_UINT64, "version"};
static const Shape TOKEN = {SHAPE_STRING, "token", .limit = NAME_SIZE_MAX};
static const Shape KIND = {SHAPE_UINT32, "kind", .limit = MESSAGE_KIND_COUNT - 1};
static const Shape BODIES[MESSAGE_KIND_COUNT] = {
    [MESSAGE_REFUSAL] = STRUCT_OF("refusal", REFUSAL_FIELDS),
    [MESSAGE_HELLO] = STRUCT_OF("hello", HELLO_FIELDS),
    [MESSAGE_WELCOME] = STRUCT_OF("welcome", WELCOME_FIELDS),
    [MESSAGE_BATCH] = STRUCT_OF("batch", BATCH_FIELDS),
    [MESSAGE_RECEIPT] = STRUCT_OF("receipt", RECEIPT_FIELDS),
    [MESSAGE_FETCH] = STRUCT_OF("fetch", FETCH_FIELDS),
    [MESSAGE_PARCEL] = STRUCT_OF("parcel", PARCEL_FIELDS),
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
    return shape_pack(&VERSION, &version, packed, error) &&
           shape_pack(&TOKEN, &token, packed, error) &&
           shape_pack(&KIND, &message->kind, packed, error) &&
           shape_pack(&BODIES[message->kind], &message->batch, packed, error) &&
           check_size(packed->size, error);
}

static bool check_sender(Scanner *bytes, const char *token, Error *error)
{
    uint64_t version;
    Scanner given;
    if (!scan_unsigned(bytes, &version) || !scan_string(bytes, &given))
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

bool message_unpack(Message *message, Scanner bytes, const char *token, Error *error)
{
    memset(message, 0, sizeof *message);
    bool ok = check_size(bytes.left, error) && check_sender(&bytes, token, error) &&
              shape_unpack(&KIND, &message->kind, &bytes, error) &&
              shape_unpack(&BODIES[message->kind], &message->batch, &bytes, error) &&
              (bytes.left == 0 || fail(error, "%zu stray bytes follow the message", bytes.left));
    if (!ok)
        message_free(message);
    return ok;
}

void message_free(Message *message)
{
    shape_free(&BODIES[message->kind], &message->batch);
    memset(message, 0, sizeof *message);
}
