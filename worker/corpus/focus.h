/* Where one fuzz thread aims: at what --focus names, or else at the build's recent changes.
 *
 * Each kept program teaches that its last call reaches its edges. Program and call together are a
 * lead for those edges. A lead is worth most where it ends beside edges of the focus that nothing
 * has reached, and less the more time it has had. Not thread-safe. */
#pragma once

#include "worker/corpus/corpus.h"
#include "worker/target/build.h"

typedef struct Focus Focus;
typedef struct Aim Aim;

/* What a mutant should be made from. Either may be NULL. */
typedef struct {
    CorpusEntry *parent;
    Attribute *attribute;
    Aim *aim; /* NULL if the mutant is not aimed */
} Lead;

/* NULL if there is nothing to aim at. The other calls take that, and do nothing. The model must
 * outlive the focus. */
Focus *focus_new(const Build *build, Model *model, char **patterns);
void focus_free(Focus *focus);

/* For each type once it is described, and each program that is new to the corpus. */
void focus_add_type(Focus *focus, TypeId type);
void focus_add_program(Focus *focus, CorpusAddition added, const uint32_t *edges);

/* An empty lead for the share of mutants that are not aimed. */
Lead focus_pick(Focus *focus, Rng *rng);
/* What the lead's mutant has cost, counted in usual programs. */
void focus_charge(Lead lead, double programs);
