/* What users call a crash: a bucket, shown by the best of its samples. */
#pragma once

#include "proto/records.h"

enum { CRASH_ID_DIGITS = 10 };

typedef struct {
    char text[CRASH_ID_DIGITS + 1];
} CrashId;

/* The same for a bucket in every campaign. */
CrashId crash_id(uint64_t bucket);
/* Whether it is shown without being asked for. */
bool crash_is_listed(const CrashRecord *sample);
