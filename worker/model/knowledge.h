/* What one fuzz thread knows of its interpreter: the types, with the type count map, and their
 * attributes, with the attribute count map. The signatures and the hints of an attribute have
 * modules of their own.
 *
 * Not thread-safe. Every pointer into the knowledge lives as long as it does. */
#pragma once

#include "common/rng.h"
#include "proto/records.h"
#include "worker/language/language.h"
#include "worker/model/dictionary.h"
#include "worker/model/features.h"
#include "worker/program/program.h"

/* The owners of what needs no receiver. No value has these types. */
enum { GLOBAL_TYPE = UNKNOWN_TYPE + 1, SYNTAX_TYPE, FIRST_REAL_TYPE };

/* A position in a call, besides those of the arguments, which count from 0. */
enum { RECEIVER = -1 };

typedef struct Signature Signature;
typedef struct NearMiss NearMiss;

typedef struct {
    uint64_t chosen;
    uint64_t succeeded;
    uint64_t costly;
} CallCounts;

/* Where an object must be for a call to invoke its hook. */
typedef enum { NO_CONTAINER, IN_ARRAY, IN_MAP } HookContainer;

typedef struct {
    Text name;
    int position;
    HookContainer container;
    TypeId result; /* what it returned when the call last succeeded */
    bool suffices; /* the call has succeeded with an object that had no other */
} Hook;

typedef struct {
    Text name;        /* if it can be passed by keyword too */
    TypeId *expected; /* declared, or named by an error */
    TypeId *refused;
    Text *strings; /* that reached new code, or that the interpreter looked for */
} Parameter;

typedef struct {
    AttributeKey key;
    Opcode opcode;
    bool has_receiver;
    bool is_usable; /* it is described, the language can write it, and it is not denied */
    bool catches;   /* a form that handles exceptions */
    unsigned placements;
    TypeId *receivers;

    CallCounts counts;
    CallCounts unsent;
    uint32_t kept_programs; /* programs of the corpus that end in it, and so were kept for it */

    Signature **signatures; /* the fruitful ones first */
    size_t with_coverage;
    NearMiss *near_misses; /* until it has a signature */

    int min_arity;
    int max_arity; /* or ARITY_UNBOUNDED */
    uint32_t arity_changes;
    bool wants_block;
    Parameter parameters[SIGNATURE_ARGUMENTS_MAX];
    Text *keywords;
    Hook *hooks;
    uint32_t probes;      /* for its hooks */
    uint32_t experiments; /* on whether it changes its subject */
} Attribute;

/* Attributes to choose among, with their weights as of the last refresh. */
typedef struct {
    Attribute **attributes;
    double *totals;
    size_t picks_left;
} ChoiceTable;

/* A place in a call that a value can take. */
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
    uint32_t programs; /* of the corpus that have a value of it */
    bool is_described;
    uint32_t failed_descriptions;
    ChoiceTable choices;
    Use *consumers;      /* arguments that accept it */
    Producer *producers; /* one for each attribute that returns it */
    Use *mutating_calls; /* calls that were seen to change it */
} Type;

typedef struct {
    uint64_t key;
    void *value;
} IndexEntry;

typedef struct {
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
    ChoiceTable controls;
    ChoiceTable closures;      /* the usual one first */
    ChoiceTable gc_statements; /* statements with no operands, such as a collection */
    Text *hook_names;
    Dictionary dictionary;

    IndexEntry *types_by_name;
    IndexEntry *attributes_by_key;
    IndexEntry *attributes_by_type;
} Knowledge;

/* The language and the deny list must outlive the knowledge. */
Knowledge *knowledge_new(const Language *language, char **deny);
void knowledge_free(Knowledge *known);
/* Makes attributes of the language's operators and forms. */
void knowledge_add_forms(Knowledge *known);
void knowledge_add_description(Knowledge *known, const TypeRecord *record);

/* Adds the type if it is new. UNKNOWN_TYPE for a name that cannot be one, or if there is no room.
 */
TypeId knowledge_type(Knowledge *known, Text name);
TypeId knowledge_find_type(Knowledge *known, Text name);
TypeId knowledge_literal_type(const Knowledge *known, Opcode opcode, Text text);

/* Adds the attribute if it is new, though it is usable only once it is described. NULL for an
 * unknown kind. */
Attribute *knowledge_attribute(Knowledge *known, const AttributeKey *key);
/* What an instruction calls, going by its receiver's type; or NULL. */
Attribute *knowledge_attribute_at(Knowledge *known, const Program *program, Variable at);

static inline bool knowledge_uses(const Knowledge *known, Features features)
{
    return !(known->without & features);
}

/* The text of the instruction that uses it. */
Text attribute_text(const Attribute *attribute);
AttributeKey attribute_key_copy(const Attribute *attribute);
