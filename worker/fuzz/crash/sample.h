/* From a program that crashes to the short, readable script that is reported. */
#pragma once

#include "worker/fuzz/crash/inquest.h"
#include "worker/fuzz/knowledge/knowledge.h"

/* Writes the program as it was run. */
void sample_write(const Knowledge *known, const Program *program, Buffer *script);
/* Reduces and closes an inquest into such a script. The caller frees the record. */
CrashRecord sample_make(const Knowledge *known, const Program *program, Inquest *inquest);
