/* What victims.c and specimens.c share: a type's specimen, and the means to experiment on it. */
#pragma once

#include "worker/stage/victims.h"

/* How a disturbance is given its arguments. */
typedef enum {
    DOSE_DRAIN,    /* zeros and short strings, many times over */
    DOSE_SPAN,     /* a zero and then large numbers, or a string that is shorter but not tiny */
    DOSE_FLOOD,    /* large values */
    DOSE_COUNTING, /* many times over, with the turn as each argument */
    DOSE_COUNT,
} Dose;

typedef struct {
    Victim victim;
    Program specimen;
    Variable value;
    double size;
    size_t producers; /* that were known when it was chosen */
    Attribute **tried;
    bool is_under_study;
} Study;

struct Victims {
    Study *studies; /* by TypeId */
    struct {
        const Attribute *key;
        bool value;
    } * rebinding_forms;
};

typedef struct {
    double size; /* 0 if the program did not return */
    uint64_t hash;
} Measure;

static inline bool is_text_type(const Generator *generator, TypeId type)
{
    return type == literal_type(generator, OP_STRING) || type == literal_type(generator, OP_BYTES);
}

Variable copy_specimen(Generator *generator, const Study *study);
/* Runs the program in the writing. */
Measure measure(Planner *planner, Variable value);
/* The subject is the receiver, or else the first argument. It and the turn may be NO_VARIABLE. */
Variable add_dosed_call(Planner *planner, Attribute *attribute, const Signature *signature,
                        Variable subject, Dose dose, Variable turn);

/* The program in the writing becomes the specimen, if its value is clearly larger. */
bool offer_specimen(Planner *planner, TypeId type, Variable value);
/* Tries the type's producers. Returns whether the specimen has grown. */
bool find_specimen(Planner *planner, TypeId type);
