/* What users call a crash: a bucket, shown by the best of its samples. */
#pragma once

#include "proto/records.h"

enum { CRASH_ID_DIGITS = 10 };

/* The bits of a bucket that its id shows. */
#define CRASH_ID_MASK ((UINT64_C(1) << 4 * CRASH_ID_DIGITS) - 1)

typedef struct {
    char text[CRASH_ID_DIGITS + 1];
} CrashId;

/* The same for a bucket in every campaign. */
CrashId crash_id(uint64_t bucket);
bool crash_id_parse(const char *id, uint64_t *digits);
/* Whether it is shown without being asked for. */
bool crash_is_listed(const CrashRecord *sample);
