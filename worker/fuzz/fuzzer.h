/* One fuzz thread's work: Reflecta's loop, with its own interpreters and its own index of the
 * corpus and the model. A fuzzer is made, used and freed by one thread, which its sandboxes do not
 * outlive. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "common/error.h"
#include "worker/corpus/sync_port.h"
#include "worker/model/model.h"
#include "worker/target/build.h"

typedef struct Fuzzer Fuzzer;

typedef struct {
    uint64_t seed;
    Features without;
    /* Optional. Once it is set, no more programs are written, and fuzzer_run() returns when nothing
     * waits for a variant any more. */
    const atomic_bool *wind_down;
    char **focus; /* the patterns of --focus, as a growable array; or NULL */
} FuzzOptions;

/* Starts the interpreters. The build, the port's context and `stop` must outlive the fuzzer.
 * Once `stop` is set, whatever call is under way returns within a second,
 * unless it has crashes to verify. */
Fuzzer *fuzzer_new(const Build *build, SyncPort port, FuzzOptions options, const atomic_bool *stop,
                   Error *error);
/* Fuzzes until `stop` is set, and sends its last counts. Fails only if it cannot go on. */
bool fuzzer_run(Fuzzer *fuzzer, Error *error);
void fuzzer_free(Fuzzer *fuzzer);
/* What it has learned so far. */
const Model *fuzzer_model(const Fuzzer *fuzzer);
