/* The main thread of a master or a worker. It turns the loop and shows the status line, until a
 * signal, the time limit or a failure ends the work and all that was found is saved. */
#pragma once

#include "cli/follower.h"
#include "master/master.h"
#include "worker/worker.h"

typedef struct {
    uv_loop_t *loop;
    Master *master;                  /* or NULL */
    VariantBuilder *variant_builder; /* the master's, or NULL */
    Worker *worker;                  /* or NULL; it has ended on return */
    uint64_t seconds;                /* from the worker's first execution; 0 is no limit */
    bool is_quiet;                   /* the worker reports its own progress */
    Follower *follower;              /* the master's, or NULL */
    const char *seeded_folder;       /* the master's, if its campaigns are to import their tests */
} Supervised;

/* The usual soft limit is too low for a large node's interpreters, or a master's workers. */
void allow_many_descriptors(void);
/* From now on Ctrl-C, SIGTERM and a hang-up are left for supervise() to act on. */
void catch_stop_signals(void);
bool has_caught_stop_signal(void);
void supervise(const Supervised *work);
/* Lets handles that are closing finish, and closes the loop. */
void loop_close(uv_loop_t *loop);
