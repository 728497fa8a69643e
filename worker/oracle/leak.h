/* The part of the leak oracle that others build on. */
#pragma once

#include "worker/oracle/replay.h"

/* Runs the script several times under the experiment, and shuts the interpreter down. Fills in the
 * crash if that leaks, or if it does crash. */
bool leak_or_crash(Replayer *replayer, Text script, ReplayOptions options, Experiment experiment,
                   CrashRecord *crash);
