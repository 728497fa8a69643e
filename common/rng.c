#include "common/rng.h"

#include <errno.h>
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
    for (size_t filled = 0; filled < size;) {
        ssize_t got = getrandom((char *)bytes + filled, size - filled, 0);
        if (got < 0 && errno != EINTR)
            abort();
        if (got > 0)
            filled += (size_t)got;
    }
}
