/* Writes up a difference: a script that prints one thing, what was expected and who says so, and an
 * assertion. */
#pragma once

#include "proto/records.h"
#include "worker/outcome/comparer.h"

/* By the operation and the kind of difference. */
uint64_t wrong_bucket(ComparisonId comparison, const Difference *difference);
/* Fills in the crash, and its script too. */
void wrong_report(const Build *build, const OutcomeRules *rules, Question question,
                  const Difference *difference, CrashRecord *crash);
