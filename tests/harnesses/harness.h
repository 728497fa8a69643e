/* What the libFuzzer harnesses of our own parsers share. They run no interpreter, and end
 * with success when they reach their soft limit of CPU time. */
#pragma once

#include <stdint.h>

#include "common/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Writes a file into the working folder, or aborts. */
void harness_write(const char *name, const void *bytes, size_t size);
/* Aborts unless it holds. */
void harness_check(bool promise);
