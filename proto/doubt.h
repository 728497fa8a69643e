/* What a worker's retest tells the master, besides a crash. */
#pragma once

/* A doubt that begins so is about the build or the oracle, and is no hint of a fix at all. */
#define DOUBT_NOT_JUDGED "could not be judged"
