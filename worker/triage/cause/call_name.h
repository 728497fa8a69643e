/* How a title names what the script does: "Array#rotate! after shift". */
#pragma once

#include "worker/triage/cause/culprit.h"

/* The last statement's call, or that statement itself; "" if it is too long. For the caller to
 * free, like the next. */
char *call_name(Trial *trial);
/* " after shift", " when a callback calls clear", or "". */
char *call_circumstance(const Culprit *culprit);
