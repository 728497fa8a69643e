/* The attribute count map (Reflecta 4.2): how often each attribute was used, and with what result.
 * generate/choose_method.c turns the counts into weights. */
#pragma once

#include "proto/records.h"

typedef struct Model Model;

/* A costly call, which is one that timed out or crashed, takes as long as this many programs. */
enum { COSTLY_PROGRAMS = 100 };
/* Every rate starts as if this many calls had succeeded. */
enum { PRIOR_CALLS = 8 };

typedef struct {
    uint64_t chosen, succeeded, costly;
} CallCounts;

/* The counts of one attribute. */
typedef struct {
    CallCounts calls; /* in the whole campaign, as far as this thread has heard */
    CallCounts unsent;
    CallCounts extremes;    /* this thread's calls with extreme values, which `calls` leaves out */
    uint32_t kept_programs; /* programs of the corpus that end in it, and so were kept for it */
    uint32_t probes;        /* runs that looked for the hooks that it calls */
    uint32_t blank_calls;   /* turns at being called on an uninitialized object */
    uint32_t experiments;   /* tests of whether it mutates an operand */
    uint32_t trials;        /* tests of whether it exits or blocks */
} Counts;

void counts_add_call(Counts *counts, bool succeeded, bool costly);
double counts_costly_rate(const Counts *counts);

/* Appends the calls of every attribute that were counted since the last time. */
void counts_take_unsent(Model *model, AttributeCount **counts);
/* Takes in the master's totals. */
void counts_pull(Model *model, const AttributeCount *totals);
