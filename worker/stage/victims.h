/* Victims: the values that a callback changes while native code is using them. For each type,
 * experiments find a large specimen, and the disturbances: the calls that shrink, grow or otherwise
 * change it. A value's size is read from the text of its state, so no method is known by name. */
#pragma once

#include "worker/stage/planner.h"

/* The lengths of large operands, which are past what any interpreter keeps inside the object. */
enum { LARGE_STRING = 1000, LARGE_ARRAY = 100, LARGE_MAP = 24 };

typedef struct {
    uint32_t id;     /* the same in every thread and on every build */
    Program program; /* its first instruction stands for the victim */
    double effect;   /* the logarithm of the size after it over the size before */
    /* It has no clear effect on the size, but may still close, move or initialize the storage. */
    bool is_faint;
} Disturbance;

/* A call that puts its last argument into the value. */
typedef struct {
    Attribute *attribute;
    Signature *signature;
} Storer;

typedef struct {
    Disturbance *disturbances; /* growable; the strongest and least alike first */
    Storer *storers;           /* growable */
    /* Whoever is given one gets a copy, as of a PHP array, unless it is passed by reference. */
    bool is_copied;
} Victim;

Victims *victims_new(void);
void victims_free(Victims *victims);

/* Tries the calls that have got a signature since the type was last studied. It runs trials, so no
 * program may be in the writing. The result lives as long as the planner. */
const Victim *victim_study(Planner *planner, TypeId type);
/* The same without trials, which is empty if the type has not been studied. */
const Victim *victim_of(const Planner *planner, TypeId type);

/* As large a value of the type as is known. */
Variable make_large(Planner *planner, TypeId type, const Parameter *parameter);
/* A larger value that begins like this one, which is itself if it can grow. */
Variable enlarge(Planner *planner, Variable value);
/* The disturbance that makes it grow the most, or NULL. */
const Disturbance *victim_grower(const Victim *victim);
/* Any of its disturbances, mostly a strong one; or NULL. */
const Disturbance *pick_disturbance(const Victim *victim, Rng *rng);
/* It is guarded, so the program goes on if it raises. */
void add_disturbance(Generator *generator, const Disturbance *disturbance, Variable victim);
/* The element may be the key too. */
void add_store(Generator *generator, Storer storer, Variable container, Variable key,
               Variable element);

/* Wraps a value as the argument is passed. */
Variable pass_as(Generator *generator, const Argument *argument, Variable value);
/* Whether the attribute has a signature, and is neither denied nor often slow. */
bool is_worth_trying(const Attribute *attribute);
