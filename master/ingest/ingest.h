/* What the master keeps of a batch. Every call belongs to an open transaction, and updates the
 * stats along with the store. */
#pragma once

#include "master/store/corpus.h"

typedef struct {
    Store *store;
    Stats *stats;
    EdgeState *edges; /* for each edge of the build */
    uint64_t finder;
    uint64_t second; /* of campaign time */
} Ingest;

/* corpus.c: keeps it for a new edge, a new type or a new `novelty` key. */
void ingest_program(const Ingest *ingest, const ProgramRecord *program);
/* Counts a stored program's types, makes it the favored program of the edges that it is the first
 * or the cheapest to reach, and passes it on to the workers. */
void ingest_publish_program(const Ingest *ingest, const ProgramRecord *program, uint64_t number);

/* model.c: what is known already, or over a bound, is dropped. */
void ingest_type(const Ingest *ingest, const TypeRecord *type);
void ingest_signature(const Ingest *ingest, const SignatureRecord *signature);
void ingest_hint(const Ingest *ingest, const HintRecord *hint);
void ingest_attribute_count(const Ingest *ingest, const AttributeCount *added);
void ingest_mutator_count(const Ingest *ingest, const MutatorCount *added);
