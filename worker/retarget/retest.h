/* Runs an old build's crash on a new one. If it no longer crashes, that shows a fix only if the
 * script still comes to the faulty call. Most fixes make that call raise, but a script may also
 * raise earlier. */
#pragma once

#include "worker/triage/triage.h"

/* As rerun_crash(). The runner is the fast variant's. */
CrashRecord retest_crash(Triage *triage, Runner *runner, const CrashRecord *old, Buffer *doubt);
