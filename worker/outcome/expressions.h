/* Nested operations on literals. A compiler folds them and picks special instructions for them,
 * and the fuzzer's own programs, which give each result a variable, have few. */
#pragma once

#include "common/rng.h"
#include "worker/outcome/comparer.h"

/* Replaces the script by a few random ones. Returns false if the language has no operators. */
bool expressions_write(const Language *language, Rng *rng, Buffer *script);
/* Replaces the script, in whose statement the difference is, by the smallest part of that which
 * still makes one. */
void expressions_shrink(Comparer *comparer, Question question, const Difference *difference,
                        Buffer *script);
