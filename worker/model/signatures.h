/* The method signature map: the argument types that each attribute is known to accept.
 * learn/signatures.c decides what goes in. A signature lives as long as its set. */
#pragma once

#include "common/rng.h"
#include "proto/records.h"
#include "worker/program/program.h"

typedef struct Attribute Attribute;
typedef struct Model Model;

/* A position in a call. Those of the arguments count from 0. */
enum { RECEIVER = -1 };

typedef enum { PASS_PLAIN, PASS_SPLAT, PASS_KEYWORD, PASS_BLOCK, PASS_HOOK } Passing;

typedef struct {
    Passing passing;
    TypeId type; /* unknown for a block or a hook */
    Text name;   /* of a keyword or a hook */
} Argument;

typedef struct {
    TypeId receiver;
    TypeId result;
    bool result_varies;
    uint32_t tries, failures; /* in this thread */
    size_t count;
    Argument arguments[SIGNATURE_ARGUMENTS_MAX];
} Signature;

/* Argument types that failed one of a call's checks, and so passed the checks before it. */
typedef struct {
    uint64_t check; /* a hash of its error message */
    TypeId wanted;  /* the type that the error names, often without saying for which argument */
    Signature signature;
} NearMiss;

/* The signatures of one attribute. {0} is empty. */
typedef struct {
    Signature **all;
    size_t with_coverage;  /* this many, at the front, are used by programs of the corpus */
    NearMiss *near_misses; /* only until there is a signature */
} SignatureSet;

/* Reads the signature of a call; its names point into the program. Returns false if the call has
 * too many arguments, or one of unknown type. */
bool signature_read(Signature *signature, bool has_receiver, const Program *program, Variable at);
/* UNKNOWN_TYPE if it has no such position. */
TypeId signature_type_at(const Signature *signature, int position);
/* The number of positional arguments. */
int signature_arity(const Signature *signature);
double signature_success_rate(const Signature *signature);
bool argument_equals(const Argument *left, const Argument *right);

/* The signature with the same receiver and arguments, or NULL. */
Signature *signatures_find(const SignatureSet *set, const Signature *signature);
/* Notes that a program of the corpus uses the signature. */
void signatures_credit(SignatureSet *set, const Signature *signature);
/* Keeps the latest near miss for each check, if all its arguments are plain. */
void signatures_note_miss(SignatureSet *set, const NearMiss *miss);
void signatures_free(SignatureSet *set);

/* Prefers one that has this receiver, has coverage and seldom fails. NULL if there is none.
 */
Signature *signatures_pick(const SignatureSet *set, TypeId receiver, Rng *rng);
/* A signature that takes this type at this position, or NULL. */
Signature *signatures_pick_taking(const SignatureSet *set, int position, TypeId type, Rng *rng);

/* A signature enters the map only as a record, whichever thread has learned it. */
Record signature_record(const Model *model, const Attribute *attribute, const Signature *signature);
void signatures_add_record(Model *model, const SignatureRecord *record);
