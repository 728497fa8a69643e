/* What a worker asks and the master answers: Hello gets a HelloReply, a Batch an Ack, a Fetch a
 * Chunk, and any may get an ErrorReply. An unpacked message owns what it holds; one to be packed
 * may borrow. */
#pragma once

#include "proto/file_transfer.h"
#include "proto/record_schema.h"

enum {
    PROTOCOL_VERSION = 1, /* docs/internals/sync.md says which changes need a new one */
    MESSAGE_SIZE_MAX = 16 * 1024 * 1024,
    CAMPAIGNS_MAX = 256,
    REFERENCE_OFFERS_MAX = 8 * CAMPAIGNS_MAX,
    FOCUS_PATTERNS_MAX = 64 * 1024,
    WORKER_JOBS_MAX = 4096,
};

/* Every connection starts with it. */
typedef struct {
    char *worker_name;
    char *processor; /* as uname has it */
} Hello;

typedef struct {
    char *name;
    char *build;       /* its hash */
    char *folder;      /* of the build, on the master's machine */
    uint64_t identity; /* tells it from other campaigns of its name; a restore keeps it */
} CampaignOffer;

typedef struct {
    CampaignOffer *campaigns;
    char **focus; /* the patterns of --focus, for every campaign and each of its builds */
    CampaignOffer *references; /* the builds of --against, each under its campaign's name */
} HelloReply;

/* The folder of a build in which variants appear later, each in a folder of its name. */
#define VARIANTS_FOLDER "variants"

/* A variant that is not there yet comes as a last chunk with no pieces. */
typedef struct {
    char *build;
    ChunkPlace place;
    char *variant; /* NULL or "": all of the build but its VARIANTS_FOLDER */
} Fetch;

/* How far a worker has read. It means nothing in another epoch; {0} is the start of any. */
typedef struct {
    uint64_t epoch;
    uint64_t records;
    uint64_t totals;
} Cursor;

typedef struct {
    char *campaign;
    char *build;
    uint64_t worker; /* random, and new at each start */
    char *worker_name;
    uint32_t jobs;
    uint64_t number;       /* from 1; a batch that is sent again keeps its number and contents */
    uint64_t microseconds; /* for which the worker fuzzed this campaign since its last batch */
    bool leaving;
    bool wants_totals;
    Cursor cursor;
    Buffer records; /* a page */
    Counters added;
    uint64_t acknowledged; /* the last batch that was: a master without it has gone back in time */
    uint64_t joined_at;    /* the campaign's microseconds in the worker's first ack */
} Batch;

/* The stats of the status line. */
typedef struct {
    uint64_t microseconds;
    uint64_t workers;
    uint64_t execs;
    uint64_t recent_speed; /* executions a second */
    uint64_t programs;
    uint64_t valid;
    uint64_t edges;
    uint64_t edges_total;
    uint64_t corpus;
    uint64_t types;
    uint64_t crashes; /* those in the default list */
} Progress;

/* Says that the batch is durable, unless `went_back`. */
typedef struct {
    uint64_t number;
    Cursor cursor;
    bool more;             /* waits beyond the cursor */
    uint32_t milliseconds; /* until the next batch */
    Buffer records;        /* a page of what others found */
    Counters totals;       /* if wanted: no crashes, and only the attributes that changed */
    Progress progress;
    bool went_back; /* the batch was not taken, and `number` is the last that the master has */
} Ack;

typedef struct {
    char *reason;
    bool lasting;   /* asking again will not help */
    bool has_moved; /* the request is for a build that the master has left: greet it anew */
} ErrorReply;

typedef enum {
    MESSAGE_ERROR,
    MESSAGE_HELLO,
    MESSAGE_HELLO_REPLY,
    MESSAGE_BATCH,
    MESSAGE_ACK,
    MESSAGE_FETCH,
    MESSAGE_CHUNK,
    MESSAGE_KIND_COUNT,
} MessageKind;

typedef struct {
    MessageKind kind;
    union {
        ErrorReply error_reply;
        Hello hello;
        HelloReply hello_reply;
        Batch batch;
        Ack ack;
        Fetch fetch;
        Chunk chunk;
    };
} Message;

/* Replaces what `packed` holds. The master's answers go with the token "". */
bool message_pack(const Message *message, const char *token, Buffer *packed, Error *error);
/* Checks the version and the token before it reads on. On failure there is nothing to free. */
bool message_unpack(Message *message, MsgpackReader bytes, const char *token, Error *error);
void message_free(Message *message);
