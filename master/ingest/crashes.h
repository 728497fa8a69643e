/* Which crashes the master keeps: buckets with their reproducers and hits, and the crashes that
 * wait for triage. */
#pragma once

#include "master/ingest/ingest.h"
#include "master/store/crashes.h"
#include "proto/crash.h"

/* Returns true if the crash brings its bucket into the default list. */
bool ingest_crash(const Ingest *ingest, const CrashRecord *crash);
/* Replaces a bucket's best reproducer with what one of its scripts does on a new build. */
void ingest_retest(const Ingest *ingest, const Bucket *bucket, const CrashRecord *now);
void ingest_hits(const Ingest *ingest, const CrashCount *added);
/* Keeps the first crash of each key until the same key comes with a bucket, which is final. */
void ingest_pending_crash(const Ingest *ingest, const PendingCrash *pending);
