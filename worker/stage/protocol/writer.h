/* What the files that write a mock's program share. */
#pragma once

#include "worker/stage/protocol/mock.h"

typedef struct {
    Planner *planner;
    Generator *generator;
    const Mock *mock;
    const Fault *fault;
    Rng *chance; /* the planner's own, for what may differ each time */
    Rng seeded;
    PendingCall call;
    Variable replaced; /* the operand whose place the mock takes */
    Variable path;     /* a string among the operands, or NO_VARIABLE */
    Variable calls, self, kept, storage, object, result;
} MockWriter;

static inline void reseed(MockWriter *writer, uint64_t seed)
{
    writer->seeded.state = seed;
    writer->generator->rng = &writer->seeded;
}

/* methods.c: returns the closure. */
Variable add_mock_method(MockWriter *writer, size_t index);
/* With one of the type's disturbances, if it has any. */
void disturb(MockWriter *writer, Variable value, TypeId type);

/* follow_ups.c */

/* One for each of the types, with the receiver. */
void add_operands(Generator *generator, const Signature *types, PendingCall *call);
/* Prepares a call that has an operand at the use's position. */
bool guess_call(Generator *generator, Use use, PendingCall *call);
/* A call that may lead to the mock again. */
void add_follow_up(MockWriter *writer);
/* The mock's own. After a fault, they meet whatever state the failed call has left. */
void write_follow_ups(MockWriter *writer);
