/* A node's copy of one campaign: a journal of records, and the master's last totals. Thread-safe.
 * A record leaves the journal once every reader has had the next. */
#pragma once

#include "proto/records.h"

typedef struct RecordLog RecordLog;
typedef struct RecordLogItem RecordLogItem;

RecordLog *record_log_new(void);
void record_log_free(RecordLog *record_log);

/* Takes over what the record holds. */
void record_log_add(RecordLog *record_log, Record *record);

/* {0} is the start. */
typedef struct {
    RecordLogItem *last;
} RecordLogPlace;

/* All must be added before any reads. */
void record_log_add_reader(RecordLog *record_log);
/* The record at the reader's place, which it moves on; or NULL. It lives until the reader's next
 * call. */
const Record *record_log_next(RecordLog *record_log, RecordLogPlace *place);
/* Those that are still in the journal. */
size_t record_log_unread_programs(const RecordLog *record_log);

/* Takes over the totals. Attributes that they leave out keep theirs. */
void record_log_set_totals(RecordLog *record_log, Counters *totals);
/* If totals came after `*version`, moves that on and fills in a copy for the caller to free, with
 * only the attributes that changed. */
bool record_log_totals(RecordLog *record_log, uint64_t *version, Counters *totals);
