/* Writes a call of an attribute: with a known signature, or exploring (Reflecta 4.2). An operator
 * or a form is called like any other attribute. */
#pragma once

#include "worker/generate/generator.h"

typedef struct {
    Attribute *attribute;
    Variable subject;     /* a value that the call must use, or NO_VARIABLE */
    int position;         /* of the subject */
    bool must_succeed;    /* more follows the call, so it must not explore */
    Signature *signature; /* one that it must follow, or NULL */
} CallOptions;

/* A call whose operands have been written, and may still be replaced. */
typedef struct {
    Attribute *attribute;
    Signature *signature;
    bool explores;
    size_t count;
    Variable operands[1 + SIGNATURE_ARGUMENTS_MAX];
} Invocation;

/* NO_VARIABLE if the call cannot be written here. */
Variable add_call(Generator *generator, CallOptions plan);

/* The two halves of add_call(). */
bool invocation_prepare(Generator *generator, CallOptions plan, Invocation *invocation);
Variable invocation_finish(Generator *generator, const Invocation *invocation);
/* Instead of preparing: takes over the parent's next instruction, if that is a known call. */
bool invocation_take_over(Generator *generator, Invocation *invocation);
/* NULL if the call has no plain operand there. */
Variable *invocation_operand(const Generator *generator, Invocation *invocation, int position);

/* Calls a rare attribute of the variable, or passes it to one that accepts it. */
Variable add_call_on(Generator *generator, Variable subject, bool must_succeed);
/* A call that is known to return such a value. */
Variable add_producer_of(Generator *generator, TypeId type);
/* A call that is known to change such a value. */
Variable add_change_to(Generator *generator, Variable subject);
