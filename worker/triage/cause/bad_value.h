/* Experiments on the operands of a crash's last statement. Each returns the key of a cause, or 0,
 * and adds what it has seen to `finding`. */
#pragma once

#include "worker/triage/cause/trial.h"

/* An operand crashes many of its own methods, where a healthy value of its type does not. */
uint64_t find_bad_value(Trial *trial, Buffer *finding);
/* The receiver is a class that lets through what its parent refuses with a type error. */
uint64_t find_skipped_check(Trial *trial, Buffer *finding);
