/* Choosing what is rare (Reflecta 4.2), and keeping the counts that say what is. */
#pragma once

#include "worker/model/knowledge.h"
#include "worker/program/builder.h"

/* A time-out or a crash takes about as long as this many programs. */
enum { COSTLY_PROGRAMS = 100 };

/* A variable in scope that has attributes, in inverse proportion to its type's count in the corpus;
 * or NO_VARIABLE. */
Variable pick_rare_variable(const Builder *builder, const Knowledge *known, Rng *rng);

/* In inverse proportion to how often each was chosen, and less still if it mostly fails, hangs or
 * crashes. NULL if the choices is empty. */
Attribute *pick_rare_attribute(ChoiceTable *choices, Rng *rng);

/* The rarer of a few, or NULL if there are none. */
const Use *pick_use(const Use *uses, Rng *rng);

/* The share of its calls that hung, crashed or were very slow. */
double attribute_costly_rate(const Attribute *attribute);
void attribute_count(Attribute *attribute, bool succeeded, bool costly);

/* Appends what was counted since the last call. */
void counts_take_unsent(Knowledge *known, AttributeCount **counts);
/* Takes in the whole campaign's counts. */
void counts_pull(Knowledge *known, const AttributeCount *totals);
