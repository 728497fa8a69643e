/* Whether a script that no longer crashes still comes to the call that did. Most fixes make that
 * call raise; but a script may also raise earlier, and then it shows nothing. */
#pragma once

#include "worker/exec/runner.h"

/* For a script that raises on the runner's fast binary. False where there is no telling, as on a
 * build without coverage by function. */
bool retest_reaches_fault(Runner *runner, const Build *build, const CrashRecord *old);
