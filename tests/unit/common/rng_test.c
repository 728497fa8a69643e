#include <criterion/criterion.h>

#include "common/rng.h"

Test(rng, picks_in_proportion_to_weight_and_never_a_weight_of_zero)
{
    enum { PICKS = 40000 };
    const double totals[] = {0, 1, 1, 4};
    int picked[4] = {0};
    Rng rng = {1};
    for (int i = 0; i < PICKS; i++)
        picked[rng_weighted(&rng, totals, 4)]++;
    cr_assert_eq(picked[0] + picked[2], 0);
    cr_assert_float_eq((double)picked[3] / PICKS, 0.75, 0.01);
}
