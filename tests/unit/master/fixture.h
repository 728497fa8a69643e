/* A campaign named "test" in a folder of its own, and ways to feed it. */
#pragma once

#include "master/campaign/campaign.h"

enum { TEST_EDGES = 5000, NO_EDGE = -1 };

extern char folder[];
extern char *store_path;
extern Campaign *campaign;

void fixture_open(void);
void fixture_close(void);
void reopen_campaign(void);
const Progress *progress(void);

/* `type` may be NULL. */
Record program(uint64_t id, int edge, const char *type);
Record crash(uint64_t bucket, CrashClass class, const char *script, uint32_t reproduced);

/* Commits one batch and returns its answer, for the caller to free. It takes over the growable
 * array of records, and nothing of the batch. */
Message deliver(Batch batch, Record *records);
/* The same, as the next batch of one worker. */
void deliver_all(Record *records);
void deliver_one(Record record);
/* The first page that a new worker gets, for records_free(). Once a test. */
Record *records_for_a_newcomer(void);
