/* The generators of calls, values and bodies. Each appends to the generator's mutant. They call
 * each other, since an argument may be a closure that makes calls, to a depth that
 * generator_is_at_depth_limit() bounds. */
#pragma once

#include "worker/generate/choose_method.h"

/* calls.c: writes a call of an attribute: with a known signature, or exploring (Reflecta 4.2). An
 * operator or a form is called like any other attribute. */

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
} PendingCall;

/* NO_VARIABLE if the call cannot be written here. */
Variable add_call(Generator *generator, CallOptions options);

/* The two halves of add_call(). */
bool call_prepare(Generator *generator, CallOptions options, PendingCall *call);
Variable call_finish(Generator *generator, const PendingCall *call);
/* Instead of preparing: takes over the parent's next instruction, if that is a known call. */
bool call_take_from_parent(Generator *generator, PendingCall *call);
/* NULL if the call has no plain operand there. */
Variable *call_operand(const Generator *generator, PendingCall *call, int position);

/* Calls a rare attribute of the variable, or passes it to one that accepts it. */
Variable add_call_on(Generator *generator, Variable subject, bool must_succeed);
/* A call that is known to return such a value. */
Variable add_producer_of(Generator *generator, TypeId type);
/* A call that is known to change such a value. */
Variable add_mutating_call(Generator *generator, Variable subject);

/* arguments.c: guesses at arguments that an attribute may accept, within what its declaration and
 * its errors have shown. */

/* Fills in the arguments of a shape that has its receiver. `known` is a signature to stray from, or
 * NULL. */
void explore_arguments(Generator *generator, const Attribute *attribute, const Signature *base,
                       Signature *guess);

/* values.c: values of a wanted type: a variable in scope, a new literal or call, or a splice from
 * the corpus (Reflecta 4.2). None of these fails: where the type cannot be had, the value is of
 * another. The parameter that a value is for may be NULL. */

Variable make_value(Generator *generator, TypeId type, const Parameter *parameter);
/* A type to try, and none that the parameter has refused if that can be helped. */
TypeId pick_any_type(Generator *generator, const Parameter *parameter);
bool can_make(const Generator *generator, TypeId type);

Variable make_any_literal(Generator *generator);
Variable make_small_integer(Generator *generator, int value);
/* Appends a scalar whose text is the generator's. */
Variable add_literal(Generator *generator, Opcode opcode);
/* Replaces the generator's text with that of a new scalar. */
void write_literal(Generator *generator, Opcode opcode, const Parameter *parameter);
/* Appends an array, a map or a range. */
Variable add_collection(Generator *generator, Opcode opcode, const Variable *operands,
                        size_t count);

/* A longer copy of a string or an array literal, which no interpreter keeps inline. Any other value
 * is returned as it is. */
Variable make_longer(Generator *generator, Variable value);

/* NO_VARIABLE if none is in scope. */
Variable pick_visible(Generator *generator, TypeId type);
Variable pick_any_visible(Generator *generator);

/* blocks.c: what goes inside closures, loops and conditions. The victim is what the call that runs
 * the body is working on, or NO_VARIABLE; a hostile generator's bodies disturb it. */

/* Writes the parameters, the statements and the end of the body that was just opened. */
void fill_body(Generator *generator, Variable opener, Variable target);

/* In a language without closures, this is some other value. */
Variable make_closure(Generator *generator, Variable target);

/* Begins the usual closure, or a control form whose operands are written, with its parameters. */
Variable open_usual_closure(Generator *generator);
void add_parameters(Generator *generator, Variable opener);
/* The result may be NO_VARIABLE. */
void close_body(Generator *generator, Variable result);

/* Changes the victim, closes it, or collects garbage. */
void mutate_target(Generator *generator, Variable target);

/* An object whose method of this name calls the closure. */
Variable add_hook(Generator *generator, Text name, Variable closure);

/* strings.c: the contents of strings, which are made in the generator's text. The parameter that a
 * string is for may be NULL. */

void write_string(Generator *generator, const Parameter *parameter);
/* Mostly a name that the interpreter knows. */
void write_name(Generator *generator, const Parameter *parameter);
/* A program of the corpus, as source code. */
void write_source(Generator *generator);
/* Changes the text a few times over. */
void mutate_string(Generator *generator, const Parameter *parameter);

/* numbers.c: numbers at which code tends to change its ways. Each appends a literal's text to the
 * buffer. */

/* A length at which a representation may change, as from inline to the heap. */
size_t pick_size(Rng *rng);

/* A modest one is too small to make a loop slow. */
void write_integer(Buffer *text, bool wants_small_values, Rng *rng);
void write_small_integer(Buffer *text, long long value);
void write_big_integer(Buffer *text, Rng *rng);
void write_float(Buffer *text, bool wants_small_values, Rng *rng);
