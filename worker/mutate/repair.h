/* Repair (SoFi 4.3): programs that raised wait here, and a mutator writes them again with a rule
 * applied to the statement that failed. So each attempt is a program like any other, whose cost and
 * yield the scheduler weighs. Not thread-safe. */
#pragma once

#include "worker/mutate/testcase.h"

enum { REPAIR_ATTEMPTS_MAX = 4 };

/* Reads the patterns in the [repair] section of the language's seeds.ini, if it has one. */
Repairs *repairs_new(const Language *language, Error *error);
void repairs_free(Repairs *repairs);

/* Keeps a copy of the testcase's program if it raised, has attempts left, and there is room. */
void repairs_offer(Repairs *repairs, const Testcase *testcase);
