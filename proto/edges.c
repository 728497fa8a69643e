#include "proto/edges.h"

#include "common/containers.h"

enum { DIGIT_BITS = 7, CONTINUES = 1 << DIGIT_BITS, GAP_BITS_MAX = 32 };

bool edges_encode(const uint32_t *edges, uint32_t limit, Buffer *encoded)
{
    uint32_t least = 0;
    array_each (edge, edges) {
        if (*edge < least || *edge >= limit)
            return false;
        uint32_t gap = *edge - least;
        for (; gap >= CONTINUES; gap >>= DIGIT_BITS)
            buffer_add_byte(encoded, (char)(gap | CONTINUES));
        buffer_add_byte(encoded, (char)gap);
        least = *edge + 1;
    }
    return true;
}

bool edges_decode(MsgpackReader encoded, uint32_t limit, uint32_t **edges)
{
    if (encoded.left > limit)
        return false;
    if (encoded.left > 0)
        arrsetcap(*edges, encoded.left);
    uint64_t edge = 0;
    unsigned shift = 0;
    for (size_t i = 0; i < encoded.left; i++) {
        edge += (uint64_t)(encoded.next[i] & ~CONTINUES) << shift;
        shift = encoded.next[i] & CONTINUES ? shift + DIGIT_BITS : 0;
        if (edge >= limit || shift >= GAP_BITS_MAX)
            return false;
        if (shift == 0) {
            arrput(*edges, (uint32_t)edge);
            edge++;
        }
    }
    return shift == 0;
}
