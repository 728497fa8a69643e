/* One fuzz thread's index of the corpus: which program to mutate next, and where to find a value of
 * a type to splice. evaluate.h decides what gets in. Not thread-safe. An entry's address stays
 * valid, but a full corpus may reuse it for a new program, unless it is a splice source. */
#pragma once

#include "worker/model/model.h"

typedef struct {
    Program program;
    uint32_t microseconds;
    uint32_t *rare_edges;         /* that few other programs reached when it was added */
    uint32_t splice_source_count; /* how many splice sources point into it */

    /* Counts of its mutants. A costly one timed out or crashed. */
    uint32_t children;
    uint32_t valid_children;
    uint32_t costly_children;
    uint32_t kept_children;
} CorpusEntry;

/* A top-level variable, which can be copied into a mutant with the statements that it needs. */
typedef struct {
    CorpusEntry *entry;
    Variable variable;
} SpliceSource;

typedef struct Corpus Corpus;

/* The model must outlive the corpus, which updates the model's counts as programs are added. */
Corpus *corpus_new(Model *model);
void corpus_free(Corpus *corpus);

typedef struct {
    CorpusEntry *entry;   /* NULL if it is no parent */
    Attribute *last_call; /* which a minimized program was kept for; or NULL */
} CorpusAddition;

/* Also credits the signatures and the strings that the program uses. A program that is already
 * there, or that does not decode, is ignored. One that raises is credited, but is no parent. */
CorpusAddition corpus_add(Corpus *corpus, const ProgramRecord *record);
/* Decodes the record's program, and gives it the record's types. */
bool corpus_decode(Model *model, Program *program, const ProgramRecord *record);
bool corpus_has_program(Corpus *corpus, uint64_t id);
uint32_t corpus_programs_reaching(const Corpus *corpus, uint32_t edge);

/* Favors small, fast programs with rare edges or types whose mutants do well. NULL if empty.
 */
CorpusEntry *corpus_pick_parent(Corpus *corpus, Rng *rng);
/* For a walk through all of them. The number wraps around. NULL if the corpus is empty. */
const CorpusEntry *corpus_parent_at(const Corpus *corpus, uint64_t number);
/* As corpus_pick_parent(), among seeds and what was made from them. */
CorpusEntry *corpus_pick_seed(Corpus *corpus, Rng *rng);
/* The same among programs that raise. */
CorpusEntry *corpus_pick_failure(Corpus *corpus, Rng *rng);
/* NULL if no program has a value of the type. */
const SpliceSource *corpus_pick_splice_source(const Corpus *corpus, TypeId type, Rng *rng);
bool corpus_has_splice_source(const Corpus *corpus, TypeId type);
/* One of the types that have a splice source, or UNKNOWN_TYPE. */
TypeId corpus_pick_type(const Corpus *corpus, Rng *rng);

/* While a type has few splice sources, each new way to make a value of it is worth keeping. Returns
 * the program record's `novelty` for this way, or 0 if it is not new or not needed. */
uint64_t corpus_novelty(Corpus *corpus, TypeId type, const Attribute *producer);
