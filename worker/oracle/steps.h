/* Tells a maintainer, who has no Specular, how to see what an oracle saw. */
#pragma once

#include "proto/records.h"
#include "worker/target/build.h"

/* The command runs the script with these words, such as variables, in front. */
void steps_write(CrashRecord *crash, const Build *build, const char *note, const char *words);
/* For a bug that takes one of a sanitizer's variants. */
void steps_write_for_sanitizer(CrashRecord *crash, const Build *build, const char *flags,
                               const char *words);

typedef struct {
    const char *site; /* its name, as in sites.h */
    size_t size;
    uint32_t times; /* that it is refused in a row */
} Refusal;

/* Gives the target's own hook, or else a shim. */
void steps_write_for_refusal(CrashRecord *crash, const Build *build, const char *note,
                             Refusal refusal);
