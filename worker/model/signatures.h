/* The method signature map: the argument types that each attribute is known to accept. */
#pragma once

#include "worker/model/knowledge.h"

typedef enum { PASS_PLAIN, PASS_SPLAT, PASS_KEYWORD, PASS_BLOCK, PASS_HOOK } Passing;

typedef struct {
    Passing passing;
    TypeId type; /* none for a block or a hook */
    Text name;   /* of a keyword or a hook */
} Argument;

struct Signature {
    TypeId receiver;
    TypeId result;
    bool result_varies;
    uint32_t tries; /* by this thread */
    uint32_t failures;
    size_t count;
    Argument arguments[SIGNATURE_ARGUMENTS_MAX];
};

/* Arguments that got as far as one of the checks that a call makes in turn. */
struct NearMiss {
    uint64_t check; /* a hash of its error */
    TypeId wanted;  /* by the error, which may not say of which argument */
    Signature signature;
};

/* The signature of a call, whose names point into the program. Returns false if it has too many
 * arguments, or one of unknown type. */
bool signature_read(Signature *signature, const Attribute *attribute, const Program *program,
                    Variable at);
/* How many of its arguments go by position. */
int signature_arity(const Signature *signature);
double signature_success_rate(const Signature *signature);

/* The known one with the same receiver and arguments, or NULL. */
Signature *signatures_find(const Attribute *attribute, const Signature *signature);
/* Whether an unknown signature is worth its room. A method that takes anything has no end of them,
 * so after the first few, one must be fruitful or show something that none before it did. */
bool signatures_want(const Attribute *attribute, const Signature *signature, bool has_coverage);
/* Notes that a program of the corpus uses it. */
void signatures_credit(Attribute *attribute, const Signature *signature);

/* Keeps the latest for each check, if all its arguments are plain. */
void signatures_note_miss(Attribute *attribute, const NearMiss *miss);

/* Prefers those that are for this receiver, that are fruitful and that seldom fail. NULL if there
 * are none. */
Signature *signatures_pick(const Attribute *attribute, TypeId receiver, Rng *rng);
/* One that takes this type at this position, or NULL. */
Signature *signatures_pick_taking(const Attribute *attribute, int position, TypeId type, Rng *rng);

Record signature_record(const Knowledge *known, const Attribute *attribute,
                        const Signature *signature);
void signatures_add_record(Knowledge *known, const SignatureRecord *record);
