#include <criterion/criterion.h>

#include "common/rng.h"
#include "worker/driver/scan.h"

enum { SIZE = 300 };

Test(scan, the_vector_scan_and_the_portable_one_find_a_new_edge_wherever_it_is)
{
    for (size_t count = 1; count <= SIZE; count += 7) {
        for (size_t edge = 0; edge < SIZE; edge++) {
            uint8_t counters[SIZE];
            uint8_t unseen[SIZE] = {0};
            memset(counters, 1, sizeof counters);
            unseen[edge] = 0xff;
            cr_assert_eq(scan_for_new(counters, unseen, count), edge < count);
            cr_assert_eq(scan_for_new_portably(counters, unseen, count), edge < count);
            counters[edge] = 0;
            cr_assert_not(scan_for_new(counters, unseen, count));
            cr_assert_not(scan_for_new_portably(counters, unseen, count));
        }
    }
}

Test(scan, exactly_the_counters_that_are_set_are_listed)
{
    Rng rng = {1};
    for (size_t count = 0; count <= SIZE; count++) {
        uint8_t counters[SIZE];
        uint32_t edges[SIZE];
        for (size_t i = 0; i < SIZE; i++)
            counters[i] = rng_chance(&rng, 0.1) ? (uint8_t)rng_between(&rng, 1, 255) : 0;
        size_t found = scan_edges(counters, count, edges);
        size_t next = 0;
        for (size_t i = 0; i < count; i++)
            if (counters[i])
                cr_assert(next < found && edges[next++] == i);
        cr_assert_eq(next, found);
    }
}
