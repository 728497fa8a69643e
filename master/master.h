/* The master: the one writer of a folder of campaigns. It works on the caller's loop, and all calls
 * here belong to that loop's thread. */
#pragma once

#include <uv.h>

#include "common/address.h"
#include "master/api/http.h"
#include "master/rpc.h"

typedef struct Master Master;

typedef struct {
    const char *folder;
    const Address *listen; /* NULL: a socket in the folder */
    const Address *http;   /* NULL: the usual loopback port, or the next that is free */
    CrashListener *on_crash;
    const char *webhook;       /* to post new crashes to, or NULL; it must outlive the master */
    const Address *advertised; /* what workers dial; NULL: worked out from `listen` */
    bool has_no_http;
} MasterOptions;

/* Locks the folder and binds the ports. */
Master *master_open(uv_loop_t *loop, const MasterOptions *options, Error *error);
/* Opens a campaign of the folder; or first makes it, if a build is given. That build's files must
 * be at workdir_build_path() already. */
bool master_serve(Master *master, const char *campaign, const BuildFacts *new_build, Error *error);
/* Has workers aim at a growable array of patterns, which it copies. */
bool master_set_focus(Master *master, char **patterns, Error *error);
/* Has a campaign's workers compare their results with the build of that hash in a folder. */
void master_add_reference(Master *master, const char *campaign, const char *hash,
                          const char *folder);
/* Writes join.conf. Workers are answered once the loop runs. */
bool master_write_join_file(Master *master, Error *error);
/* Has it answer the batches that waited for a campaign that was held. Any thread may call this. */
void master_wake(Master *master);
/* Fails, with the cause, if the last batch of any campaign could not be saved. */
bool master_is_saving(const Master *master, Error *error);
/* The loop must run once more to free what is left. */
void master_close(Master *master);

/* A growable array, in the order of master_serve(). */
const Served *master_served(const Master *master);
/* As join.conf has it. */
const char *master_address(const Master *master);
const Http *master_http(const Master *master);
