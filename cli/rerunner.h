/* Joins the two halves of a move to another build: the master's store, and the worker's runs. */
#pragma once

#include "master/campaign/retarget.h"
#include "worker/retarget/rerun.h"

typedef struct {
    const Build *build;
    Rerun *rerun;
} Rerunner;

/* Its context is the rerunner, which may be the first member of the caller's own struct. It notes
 * nothing until the caller replaces `note`. */
Retester rerunner_retester(Rerunner *rerunner);
