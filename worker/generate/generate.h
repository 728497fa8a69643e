/* The generators of calls, values and bodies. Each appends to the generator's mutant. They call
 * each other, since an argument may be a closure that makes calls, to a depth that
 * generator_is_at_depth_limit() bounds. */
#pragma once

#include "worker/generate/choose_method.h"

/* A class or a module, such as Class#File. It has no contents, and its methods seldom take it. */
static inline bool type_is_namespace(const Type *type)
{
    return strchr(type->name, '#');
}

/* Whether a call may leave a value of the type changed. */
static inline bool type_has_state(const Model *model, TypeId type)
{
    const Type *described = &model->types[type];
    return type != UNKNOWN_TYPE && !type_is_namespace(described) &&
           (described->is_mutable || !is_literal_type(model, type) ||
            type == model->literal_types[OP_CLOSURE]);
}

/* calls.c: a call follows a known signature or explores a new one (Reflecta 4.2). Operators and
 * forms are called like any other attribute. NO_VARIABLE or false means that the call cannot be
 * written. */

typedef enum {
    MAY_EXPLORE,
    MUST_SUCCEED, /* more code follows the call, so it takes a known signature */
} CallMode;

Variable add_call(Generator *generator, Attribute *attribute, CallMode mode);
/* The same, with a given value, the subject, as the receiver or as one argument. */
Variable add_call_using(Generator *generator, Use use, Variable subject, CallMode mode);
/* A call with new values of the signature's types. */
Variable add_call_like(Generator *generator, Attribute *attribute, Signature *signature);
/* Calls a rare attribute of the subject, or passes the subject to a call that accepts it. */
Variable add_call_on(Generator *generator, Variable subject, CallMode mode);
/* Uses what a call has returned, or else what it may have changed, if either has a state. */
void add_call_after(Generator *generator, Variable result, Variable first_operand);
/* A call that is known to return this type. */
Variable add_producer_of(Generator *generator, TypeId type);
/* The same, with arguments that give the value some contents. */
Variable add_filled_value(Generator *generator, TypeId type);
/* A call that is known to mutate the subject. */
Variable add_mutating_call(Generator *generator, Variable subject);

/* A call whose operands are written. A mutator may replace one before it finishes the call.
 */
typedef struct {
    Attribute *attribute;
    Signature *signature;
    bool explores;
    size_t count;
    Variable operands[1 + SIGNATURE_ARGUMENTS_MAX];
    const Attribute *guide; /* whose parameters suggest the values */
} PendingCall;

bool call_prepare(Generator *generator, Attribute *attribute, CallMode mode, PendingCall *call);
bool call_prepare_using(Generator *generator, Use use, Variable subject, CallMode mode,
                        PendingCall *call);
/* Instead of preparing a call, takes the parent's next instruction, if that is a known call. */
bool call_take_from_parent(Generator *generator, PendingCall *call);
/* NULL if the call has no plain operand at that position. */
Variable *call_operand(const Generator *generator, PendingCall *call, int position);
Variable call_finish(Generator *generator, const PendingCall *call);

/* arguments.c: guesses argument types within the attribute's constraints. The guess comes with its
 * receiver filled in. `base` is a known signature to vary, or NULL. Returns the attribute whose
 * parameters know values for the guess: this one, or a sibling. */
const Attribute *explore_arguments(Generator *generator, const Attribute *attribute,
                                   const Signature *base, Signature *guess);

/* siblings.c: attributes that stand side by side, or share a name, often take the same. */

/* One of the same owner that reflection listed close to it, or NULL. */
Attribute *pick_neighbour(Generator *generator, const Attribute *attribute);
/* One of the same name on another type, or the attribute itself, or NULL. */
const Attribute *pick_namesake(Generator *generator, const Attribute *attribute);
/* A parameter of the same name that a kept program has used, or else this one. */
const Parameter *pick_namesake_parameter(Generator *generator, const Parameter *parameter);
/* The type of an object that another call takes, mostly a neighbour; or UNKNOWN_TYPE. */
TypeId pick_wanted_object(Generator *generator, const Attribute *attribute);
/* Gives the guess the arguments of a sibling, and returns that; or NULL. */
const Attribute *follow_sibling(Generator *generator, const Attribute *attribute, Signature *guess);

/* values.c: a value is a variable in scope, a new literal or call, or a splice from the corpus
 * (Reflecta 4.2). Making one never fails: if the type cannot be had, the value is of another type.
 * Here and below, the parameter that a value is meant for may be NULL. */

Variable make_value(Generator *generator, TypeId type, const Parameter *parameter);
bool can_make(const Generator *generator, TypeId type);
/* A type to try, preferably one that the parameter has not refused. */
TypeId pick_any_type(Generator *generator, const Parameter *parameter);
/* These two return NO_VARIABLE if no such variable is in scope. */
Variable pick_visible(Generator *generator, TypeId type);
Variable pick_any_visible(Generator *generator);

Variable make_any_literal(Generator *generator);
Variable make_small_integer(Generator *generator, int value);
Variable add_constant(Generator *generator, Opcode opcode, const char *text);
/* Writes a random scalar into the generator's text, which add_literal() then appends. */
void write_literal(Generator *generator, Opcode opcode, const Parameter *parameter);
Variable add_literal(Generator *generator, Opcode opcode);
/* Appends an array, a map or a range. */
Variable add_collection(Generator *generator, Opcode opcode, const Variable *operands,
                        size_t count);
/* Repeats or concatenates a string. */
Variable add_glued(Generator *generator, Glue glue, Variable string, Variable other);
/* Copies a string or an array literal at a length that forces it onto the heap. Any other value is
 * returned as it is. */
Variable make_longer(Generator *generator, Variable value);

/* blocks.c: the bodies of closures, loops and conditions. The target is the value that the call
 * around a body works on, or NO_VARIABLE. If the generator is re-entrant, the body mutates it. */

/* Writes the parameters, the statements and the end of the body that was just opened. */
void fill_body(Generator *generator, Variable opener, Variable target);
/* In a language without closures, this makes an integer. */
Variable make_closure(Generator *generator, Variable target);
/* These two are for a caller that writes the statements itself. The result may be NO_VARIABLE. */
Variable open_usual_closure(Generator *generator);
void close_body(Generator *generator, Variable result);
/* Makes a few calls on the target, mostly ones that mutate it, and may then collect garbage. */
void mutate_target(Generator *generator, Variable target);
/* An object whose method of this name calls the closure. */
Variable add_hook(Generator *generator, Text name, Variable closure);
/* A result that many hooks may return. */
Variable make_plausible(Generator *generator);
/* A query without operands, such as the one that makes a probe. */
Variable add_query(Generator *generator, Query query);

/* idioms.c: the language's own ways to count, repeat and catch. */

bool has_idiom(const Generator *generator, IdiomKind kind);
/* Takes as many of the operands as its template has holes. If it has a body, that is left open. */
Variable add_this_idiom(Generator *generator, const Idiom *idiom, const Variable *operands);
/* One of the kind's alternatives. NO_VARIABLE if the language has none. */
Variable add_idiom(Generator *generator, IdiomKind kind, const Variable *operands);
/* Returns the variable that counts the turns. */
Variable open_repeat(Generator *generator, int times);
/* A counter is also a cell that closures share: it holds any one value. */
void set_counter(Generator *generator, Variable counter, Variable value);
Variable read_counter(Generator *generator, Variable counter, TypeId type);
/* Lets go of a value, so that what it was stored in is its only owner. */
void drop_variable(Generator *generator, Variable variable);
/* A call on the subject whose failure does not end the program. */
void add_guarded_call_on(Generator *generator, Variable subject);

/* strings.c: these write into the generator's text. */

enum { STRING_SIZE_MAX = 600 };

void write_string(Generator *generator, const Parameter *parameter);
/* Often a name that the interpreter knows. */
void write_name(Generator *generator, const Parameter *parameter);
/* A program of the corpus, as source code. */
void write_source(Generator *generator);
void mutate_string(Generator *generator, const Parameter *parameter);

/* structure.c */

/* Changes a token, a count or the brackets in the generator's text. */
void mutate_structure(Generator *generator);
/* One that the callee's code compares with. Returns false if none is known. */
bool add_compared_character(Generator *generator, Buffer *text);
/* A number as text, which may be too long, too precise or malformed. */
void add_numeral(Generator *generator, Buffer *text);
char pick_opener(Rng *rng);
/* NUL if the character opens no bracket. */
char closer_of(char opener);

/* boundaries.c: the functions that return bool return false if they know of no such number. */

typedef __int128 Wide;

bool is_number(const Generator *generator, TypeId type);
/* A power of two at which a C type overflows. */
Wide pick_limit(Rng *rng);
/* An integer literal's value, or the probable size of any other. */
bool find_size(Generator *generator, Variable value, int64_t *size);
/* The same, of a value in scope: mostly the first operand of the call at hand. */
bool pick_live_size(Generator *generator, int64_t *size);
bool pick_near_live_size(Generator *generator, int64_t *number);
/* A constant in the code that the call at hand has reached. */
bool pick_compared(Generator *generator, ComparedKind kind, int64_t *constant);
void write_wide(Buffer *text, Wide value);
/* Appends to the generator's text. */
void write_integer_for(Generator *generator, const Parameter *parameter);
/* It wraps to 64 bits, unless the type is that of big integers. */
Variable make_wide_integer(Generator *generator, TypeId type, Wide value);
/* One that a conversion to an integer may get wrong. The chief ones come first. */
enum { CHIEF_ODD_FLOATS = 6, ODD_FLOATS = 13 };
Variable make_odd_float(Generator *generator, size_t which);

/* numbers.c: boundary values, appended to a buffer. Small values cannot make a loop slow. */

/* A length at which a representation may change, as from inline to the heap. */
size_t pick_size(Rng *rng);
void write_integer(Buffer *text, bool wants_small_values, Rng *rng);
void write_small_integer(Buffer *text, long long value);
void write_big_integer(Buffer *text, Rng *rng);
void write_float(Buffer *text, bool wants_small_values, Rng *rng);
