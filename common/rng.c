#include "common/rng.h"

#include <stdlib.h>
#include <sys/random.h>

size_t rng_weighted(Rng *rng, const double *totals, size_t count)
{
    double point = rng_fraction(rng) * totals[count - 1];
    size_t low = 0;
    size_t high = count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (totals[middle] > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void random_bytes(void *bytes, size_t size)
{
    if (getentropy(bytes, size) != 0)
        abort();
}
