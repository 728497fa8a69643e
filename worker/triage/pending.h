/* A crash that has to wait for triage, as a record and back. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/triage/history.h"

/* Takes over `raw->seen`, and leaves the keys to the caller. */
PendingCrash pending_from_raw(const Model *model, const RawCrash *raw);

typedef struct {
    RawCrash raw; /* points into the record, and to the rest of this */
    Program program;
    History history;
} DecodedPending;

DecodedPending *pending_decode(FuzzState *state, PendingCrash *pending);
void decoded_pending_free(DecodedPending *decoded);
