/* A revision takes a call that works, from a parent or from the signature map, and replaces some of
 * its operands. The others stay valid, so the new ones get past the call's first checks. */
#pragma once

#include "worker/mutate/mutators.h"

typedef bool TypeFilter(const Generator *generator, TypeId type);

typedef struct {
    PendingCall call;
    Variable replaces;                          /* in the parent, or NO_VARIABLE */
    size_t count;                               /* of the operands that have a wanted type */
    int positions[1 + SIGNATURE_ARGUMENTS_MAX]; /* theirs, in random order */
} Revision;

/* Each returns false if it finds no operand of a wanted type. */
bool revise_call_of_parent(Generator *generator, TypeFilter *wants, Revision *revision);
bool revise_new_call(Generator *generator, Attribute *attribute, TypeFilter *wants,
                     Revision *revision);
/* For extreme values. It takes a parent's call or one of the uses, and seldom one that they make
 * hang or crash. */
bool revise_to_extremes(Generator *generator, const Use *uses, TypeFilter *wants,
                        Revision *revision);

/* The operand at one of `positions`. */
Variable *revision_operand(Generator *generator, Revision *revision, size_t index);
/* Writes the call, and at times another on what it returned or changed. */
void revision_finish(Generator *generator, Revision *revision);
