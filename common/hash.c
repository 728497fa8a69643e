#include "common/hash.h"

#include <string.h>
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

uint64_t hash_string(uint64_t hash, const char *string)
{
    return XXH3_64bits_withSeed(string, strlen(string) + 1, hash);
}
