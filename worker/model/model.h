/* The model: what one fuzz thread knows of its interpreter's types and attributes. An attribute is
 * anything that a program can use by name or by syntax: a method, a property, a global, an operator
 * or a form. Not thread-safe. Every pointer into the model lives as long as the model. */
#pragma once

#include "worker/language/language.h"
#include "worker/model/constraints.h"
#include "worker/model/counts.h"
#include "worker/model/dictionary.h"
#include "worker/model/features.h"
#include "worker/model/signatures.h"
#include "worker/target/comparisons.h"

/* These two own the attributes that need no receiver. No value has them as its type. */
enum { GLOBAL_TYPE = UNKNOWN_TYPE + 1, SYNTAX_TYPE, FIRST_REAL_TYPE };

struct Attribute {
    /* How to write a use of it, from reflection or from the language's forms. */
    AttributeKey key;
    Opcode opcode;
    bool has_receiver;
    bool
        is_usable; /* it is described, the language can write it, and the target does not deny it */
    bool catches;  /* it is a form that handles exceptions */
    unsigned placements;
    TypeId *receivers;        /* the types that have it */
    int min_arity, max_arity; /* the latter may be ARITY_UNBOUNDED */
    /* If reflection has named it: its place in `reflected`, and the next in the ring of those that
     * have its name. */
    size_t rank;
    Attribute *namesake;

    /* What fuzzing has learned. Each part has a module of its own. */
    SignatureSet signatures;
    Constraints constraints;
    Counts counts;
    Denial denial;
    bool is_extension;          /* it belongs to the extension module under test */
    bool is_named_in_extension; /* so it may */
};

/* Whether it is on the learned deny list. A call that has returned does not always exit or abort.
 */
static inline bool attribute_is_denied(const Attribute *attribute)
{
    return attribute->denial == DENIAL_BLOCKS || (attribute->denial && !attribute->signatures.all);
}

/* Attributes to choose among. generate/choose_method.c keeps the weights. */
typedef struct {
    Attribute **attributes;
    double *totals;    /* running sums of their weights */
    size_t picks_left; /* until those are computed again */
} ChoiceTable;

/* A position in a call that a value can take. */
typedef struct {
    Attribute *attribute;
    int position;
} Use;

typedef struct {
    Attribute *attribute;
    Signature *signature;
} Producer;

typedef struct {
    char *name;
    uint32_t programs; /* the type count map: how many in the corpus have a value of it */
    bool is_described; /* reflection has listed its attributes */
    uint32_t failed_descriptions;
    ChoiceTable choices; /* its usable attributes, inherited ones too */
    Use *consumers;      /* arguments that accept it */
    Producer *producers; /* one for each attribute that returns it */
    Use *mutating_calls; /* calls that were seen to change it */
    bool is_mutable;     /* one of those is no form, which may only have swapped two variables */
} Type;

/* NULL if it has none that has succeeded. */
static inline Attribute *type_constructor(const Type *type)
{
    array_each (producer, type->producers)
        if (producer->attribute->opcode == OP_CONSTRUCTOR)
            return producer->attribute;
    return NULL;
}

struct Model {
    const Language *language;
    char **deny;
    Features without;

    Type *types; /* by TypeId */
    size_t type_count;
    TypeId literal_types[OPCODE_COUNT]; /* arrays, maps, ranges and closures too */
    TypeId false_type;                  /* literal_types has that of true */

    Attribute **attributes;
    ChoiceTable reflected; /* the usable attributes of all types, and the global ones */
    ChoiceTable hooked;    /* those that are known to call a hook */
    ChoiceTable constructors;
    ChoiceTable controls;      /* conditions, loops and other forms with a body */
    ChoiceTable closures;      /* the usual one first */
    ChoiceTable gc_statements; /* forms with no operands, such as one that collects garbage */
    ChoiceTable extension;     /* those of the extension module under test */
    bool has_extension;
    Buffer extension_strings;
    Text *hook_names;
    Use *string_uses;    /* once for each string that was kept there, so that parsers stand out */
    Use *number_uses;    /* the same for numbers */
    Attribute **writers; /* each as often as it has outputs */
    Dictionary dictionary;
    Comparisons *comparisons; /* optional; the model frees it */

    struct {
        uint64_t key;
        void *value;
    } * types_by_name, *attributes_by_key, *attributes_by_type, *attributes_by_name,
        *parameters_by_name;
};

/* The language and the deny list must outlive the model. */
Model *model_new(const Language *language, char **deny);
void model_free(Model *model);
/* Makes attributes of the language's operators and forms. */
void model_add_forms(Model *model);
/* Takes in what reflection has said of a type. */
void model_add_description(Model *model, const TypeRecord *record);

/* The share of choices that go to the extension module under test, if there is one. The rest find
 * its other names, and ways to make its arguments. */
static const double EXTENSION_RATE = 0.9;

static inline bool model_uses(const Model *model, Features features)
{
    return !(model->without & features);
}

/* The last word of a name such as "Class#Mine::Buffer", "Mine\Buffer::class" or "empty?". */
Text name_last_word(const char *name);
/* Whether the extension under test has the last word of a type's or an attribute's name. */
bool model_extension_names(const Model *model, const char *name);

/* Adds the type if it is new. Returns UNKNOWN_TYPE if the name is invalid or the model is full. */
TypeId model_type(Model *model, Text name);
TypeId model_find_type(Model *model, Text name);
/* The type that an error message means by a word, or UNKNOWN_TYPE. */
TypeId model_type_in_error(Model *model, Text word);
TypeId model_literal_type(const Model *model, Opcode opcode, Text text);
bool is_literal_type(const Model *model, TypeId type);
bool type_is_mutated_by(const Type *type, Use use);

/* Adds the attribute if it is new; it becomes usable once it is described. NULL if its kind is no
 * opcode. */
Attribute *model_attribute(Model *model, const AttributeKey *key);
/* The attribute that an instruction uses, looked up by its receiver's type; or NULL. */
Attribute *model_attribute_at(Model *model, const Program *program, Variable at);

/* The text of an instruction that uses the attribute. */
Text attribute_text(const Attribute *attribute);
AttributeKey attribute_key_copy(const Attribute *attribute);
/* The range is widened to cover the signatures, since an error may come from an inner call. */
void attribute_set_arity(Attribute *attribute, int min, int max);
void attribute_allow_arity(Attribute *attribute, int arity);

/* The arguments of an instruction that uses the attribute, as far as a signature can hold them. */
static inline int call_argument_count(const Attribute *attribute, const Program *program,
                                      Variable at)
{
    return MIN((int)program_operand_count(program, at) - attribute->has_receiver,
               SIGNATURE_ARGUMENTS_MAX);
}

static inline Variable call_argument(const Attribute *attribute, const Program *program,
                                     Variable at, int position)
{
    int index = position + attribute->has_receiver;
    return program_operand(program, at, (size_t)index);
}
