/* DIR, the folder in which campaigns live:
 *
 *     NAME.db        a campaign's store
 *     NAME.seeds     how far it has imported the tests of its source
 *     builds/HASH/   the campaigns' own copies of their builds
 *     master.lock    locked by the running master; it also marks the folder as Specular's
 *     master.sock    where workers on this machine call
 *     master.pem     its certificate and key for TLS
 *     join.conf      what a worker needs
 *     http-token     what an HTTP client needs
 *
 * Returned paths are for the caller to free. */
#pragma once

#include "common/error.h"

#define WORKDIR_BUILDS "builds"
#define WORKDIR_RESTORE_STAGING "restoring"
/* The names of the files that admit workers and clients, up to a NULL. */
extern const char *const WORKDIR_SECRETS[];

bool campaign_name_check(const char *name, Error *error);

char *workdir_store_path(const char *folder, const char *campaign);
char *workdir_seeds_path(const char *folder, const char *campaign);
char *workdir_build_path(const char *folder, const char *hash);
char *workdir_socket_path(const char *folder);
char *workdir_certificate_path(const char *folder);
char *workdir_join_path(const char *folder);
char *workdir_http_token_path(const char *folder);

bool workdir_has_campaign(const char *folder, const char *campaign);
/* Removes its store, which nobody may have open for writing. */
void workdir_remove_campaign(const char *folder, const char *campaign);
/* Fills in the names in order, for strings_free(). A missing folder has none. */
bool workdir_campaigns(const char *folder, char ***names, Error *error);
bool workdir_is_served(const char *folder, const char *campaign);
/* Whether its master cannot save it. A lock says so, as a full disk takes nothing else. */
bool workdir_is_failing(const char *folder, const char *campaign);
/* Where this machine reaches the HTTP API of the folder's master, or NULL if none runs. */
char *workdir_master_url(const char *folder);

/* A master's hold on the folder, which ends with its process at the latest. */
typedef struct DirLock DirLock;

/* Makes the folder if need be. Refuses one that holds something else, has a master, or is on a
 * network file system. Clears what a holder that was killed left half made. */
DirLock *workdir_lock(const char *folder, Error *error);
void dir_lock_advertise(DirLock *dir_lock, const char *url);
void dir_lock_serve(DirLock *dir_lock, const char *campaign);
void dir_lock_report_failing(DirLock *dir_lock, const char *campaign, bool failing);
/* If no campaign was ever made, it leaves nothing behind. */
void dir_lock_release(DirLock *dir_lock);
