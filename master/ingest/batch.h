/* Storing a worker's batch, so that its counts are added once however often it is sent. */
#pragma once

#include "master/ingest/ingest.h"
#include "master/ingest/uptime.h"

/* A worker's request, such as a batch, and its reply. The caller frees all of it. */
typedef struct {
    Message request;
    Record *records;                 /* of the batch, unpacked */
    const CrashRecord **new_crashes; /* those that are new to the crash list; growable */
    bool is_repeat;                  /* its number has come before */
    Message reply;
    size_t *room; /* the bytes of records that acks may still take; NULL is no limit */
} RpcExchange;

/* Stores the batch's records and counts. If it follows a batch that the store lacks, it stores
 * nothing and sets the ack's `went_back`. It fills in the finder and the second of `ingest`. */
void ingest_batch(Ingest ingest, Uptime *uptime, RpcExchange *exchange, uint64_t now);
/* Returns true if the record is a crash that brings its bucket into the default list. */
bool ingest_record(const Ingest *ingest, const Record *record);
