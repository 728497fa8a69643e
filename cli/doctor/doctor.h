/* The checks of `specular doctor`. Each tries something on this machine, changes nothing that
 * lasts, and adds its findings to a growable array. */
#pragma once

#include "common/error.h"

typedef enum {
    HEALTH_OK,
    HEALTH_SKIPPED,
    HEALTH_WARNING, /* fuzzing works, at a cost */
    HEALTH_FAILED,
} Health;

/* It owns its texts but for the name. */
typedef struct {
    const char *check;
    Health health;
    char *found;
    char *cost, *remedy; /* or NULL */
} Diagnosis;

/* Adds one, and returns it until the next is added. */
Diagnosis *diagnose(Diagnosis **all, const char *check, Health health, const char *format, ...)
    PRINTF_LIKE(4);
void diagnosis_advise(Diagnosis *diagnosis, const char *cost, const char *remedy);
void diagnoses_free(Diagnosis *all);

void doctor_check_sandbox(Diagnosis **all);
void doctor_check_kernel(Diagnosis **all);
void doctor_check_compiler(Diagnosis **all, bool is_needed);
/* `dir` is where campaigns would live, or NULL on a node. */
void doctor_check_folders(Diagnosis **all, const char *dir);
void doctor_check_master(Diagnosis **all, const char *join_file);
