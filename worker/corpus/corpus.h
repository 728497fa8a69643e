/* One fuzz thread's index of the corpus: which program to mutate next, and where to find a value of
 * a type. Not thread-safe. An entry lives as long as the corpus, but once that is full, adding a
 * program may put it in the place of one that is no splice source. */
#pragma once

#include "worker/model/knowledge.h"

typedef struct {
    Program program;
    uint32_t microseconds;
    uint32_t *rare_edges;         /* that few others reached when it came */
    uint32_t splice_source_count; /* how many splice sources are its */

    /* Of the programs that were made from it. */
    uint32_t children;
    uint32_t valid_children;
    uint32_t costly_children;
    uint32_t kept_children;
} CorpusEntry;

/* A variable at the top level of a program. */
typedef struct {
    CorpusEntry *entry;
    Variable variable;
} SpliceSource;

typedef struct Corpus Corpus;

/* The knowledge must outlive the corpus, which keeps its type count map. */
Corpus *corpus_new(Knowledge *known);
void corpus_free(Corpus *corpus);

/* Also credits the signatures and the strings that the program uses. A program that is known
 * already, or that does not decode, is passed over. */
void corpus_add(Corpus *corpus, const ProgramRecord *record);
/* Fills in the record's program, with its types. */
bool corpus_decode(Knowledge *known, Program *program, const ProgramRecord *record);
bool corpus_has_program(Corpus *corpus, uint64_t id);

/* By rare edges, rare types, cost, and how its children have fared. NULL if there is none. */
CorpusEntry *corpus_pick_parent(Corpus *corpus, Rng *rng);
/* The same, among seeds and what was made from them. */
CorpusEntry *corpus_pick_seed(Corpus *corpus, Rng *rng);
/* NULL if no program has a value of the type. */
const SpliceSource *corpus_pick_splice_source(const Corpus *corpus, TypeId type, Rng *rng);
bool corpus_has_splice_source(const Corpus *corpus, TypeId type);
/* One of the types that have a splice source, or UNKNOWN_TYPE. */
TypeId corpus_pick_type(const Corpus *corpus, Rng *rng);

/* While a type has few splice sources, each new way to make one is worth keeping. Returns the
 * program record's `novelty` for it, or 0. */
uint64_t corpus_novelty(Corpus *corpus, TypeId type, const Attribute *producer);
