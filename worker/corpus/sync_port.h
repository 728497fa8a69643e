/* How a fuzz thread shares what it learns. Behind the port is the worker's record log: this node's
 * threads and the master's replies append to it, and each thread reads it at its own pace. None of
 * these calls waits for the network. */
#pragma once

#include <stdbool.h>

#include "proto/records.h"

typedef struct {
    void *context;
    /* Takes over what the record holds and appends it to the log, so `next` will give it to every
     * thread, this one too. It also goes to the master. */
    void (*publish)(void *context, Record *record);
    /* The next record that this thread has not read, or NULL. It lives until the next call. Records
     * may repeat, and may come before the types that they name. A program may lack its source and
     * those of its edges that many others reach. */
    const Record *(*next)(void *context);
    /* Takes over counts that were added since the last call. */
    void (*count)(void *context, Counters *added);
    /* If the master has sent totals since the last call, fills in a copy for the caller to free. It
     * may hold only the attributes that changed. */
    bool (*totals)(void *context, Counters *totals);
} SyncPort;
