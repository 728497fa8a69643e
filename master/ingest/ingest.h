/* What the master keeps of a batch. Every call belongs to an open transaction, and updates the
 * stats along with the store. */
#pragma once

#include "master/ingest/uptime.h"
#include "master/store/bugs.h"
#include "master/store/corpus.h"

typedef struct {
    Store *store;
    Stats *stats;
    EdgeState *edges; /* for each edge of the build */
    uint64_t finder;
    uint64_t second; /* of campaign time */
} Ingest;

/* A worker's request, such as a batch, and its reply. The caller frees all of it. */
typedef struct {
    Message request;
    Record *records;                 /* of the batch, unpacked */
    const CrashRecord **new_crashes; /* those that are new to the crash list; growable */
    bool is_repeat;                  /* its number has come before */
    Message reply;
    size_t *room; /* the bytes of records that acks may still take; NULL is no limit */
} RpcExchange;

/* batch.c: stores the records, and adds the counts once however often the batch is sent. If it
 * follows a batch that the store lacks, it stores nothing and sets the ack's `went_back`. It fills
 * in the finder and the second of `ingest`. */
void ingest_batch(Ingest ingest, Uptime *uptime, RpcExchange *exchange, uint64_t now);
/* Returns true if the record is a crash that brings a bug into the default list. */
bool ingest_record(const Ingest *ingest, const Record *record);

/* corpus.c: keeps it for a new edge, a new type or a new `novelty` key. */
void ingest_program(const Ingest *ingest, const ProgramRecord *program);
/* Counts a stored program's types, makes it the favored program of the edges that it is the first
 * or the cheapest to reach, and passes it on to the workers. */
void ingest_publish_program(const Ingest *ingest, const ProgramRecord *program, uint64_t number);
/* Drops the edges that would not be published, if programs were published in the order of these
 * calls. `edges` starts zeroed. */
void ingest_thin_edges(EdgeState *edges, ProgramRecord *program);

/* model.c: what is known already, or over a bound, is dropped. */
void ingest_type(const Ingest *ingest, const TypeRecord *type);
void ingest_signature(const Ingest *ingest, const SignatureRecord *signature);
void ingest_hint(const Ingest *ingest, const HintRecord *hint);
void ingest_attribute_count(const Ingest *ingest, const AttributeCount *added);
void ingest_mutator_count(const Ingest *ingest, const MutatorCount *added);

/* sweep.c: merges it with what is known of its site. */
void ingest_sweep(const Ingest *ingest, const SweepRecord *sweep);

/* crashes.c: returns true if the crash brings a bug into the default list. */
bool ingest_crash(const Ingest *ingest, const CrashRecord *crash);
/* Replaces a bucket's best reproducer with what one of its scripts does on a new build. */
void ingest_retest(const Ingest *ingest, const Bucket *bucket, const CrashRecord *now);
void ingest_hits(const Ingest *ingest, const CrashCount *added);
/* Keeps the first crash of each key until the same key comes with a bucket, which is final. */
void ingest_pending_crash(const Ingest *ingest, const PendingCrash *pending);
