/* Hashes that are the same on every machine and in every release. They name things; they do not
 * resist an attacker. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/text.h"

uint64_t hash_bytes(const void *bytes, size_t size);
/* Extends `hash` (0 to begin with) by a string, so that "ab", "c" differs from "a", "bc". */
uint64_t hash_string(uint64_t hash, const char *string);

static inline uint64_t hash_text(Text text)
{
    return hash_bytes(text.bytes, text.size);
}
