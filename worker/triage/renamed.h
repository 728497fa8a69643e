/* An oracle's site begins with the name of a function, which another build may call otherwise. */
#pragma once

#include "worker/triage/triage.h"

/* If the triage's build lacks the function of the crash's site, returns a bug of the same kind that
 * the oracle sees in the script, at none of the functions of the `other_sites`. Else it is empty.
 */
CrashRecord triage_renamed(Triage *triage, const CrashRecord *crash, char **other_sites,
                           const TriageOptions *options);
