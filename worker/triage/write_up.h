/* The parts of a report that come of a crash's target. The master knows no target, so they travel
 * with the crash. */
#pragma once

#include "proto/records.h"
#include "worker/target/build.h"

/* Fills in `build_commands` and `refusal`, once the crash has its script, needs and steps. */
void crash_write_up(const Build *build, CrashRecord *crash);
