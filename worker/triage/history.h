/* A warm interpreter may crash because of what earlier programs left in it. A history remembers
 * those programs, and a search finds out which of them matter. */
#pragma once

#include "worker/exec/runner.h"
#include "worker/oracle/replay.h"
#include "worker/triage/raw_crash.h"

/* As many as an interpreter runs before it is replaced. */
enum { HISTORY_SIZE = 256 };

/* The latest programs of one interpreter. {0} is a history. */
struct History {
    uint64_t cold_runs; /* in a row: an interpreter that is never warm needs no history */
    size_t added;
    Program programs[HISTORY_SIZE]; /* a ring */
};

void history_add(History *history, const Program *program, const Run *run);
/* How many of the programs before the crash's may have left traces; and one of them, from 1. */
size_t history_length(const RawCrash *raw);
const Program *history_program(const History *history, size_t back);
void history_free(History *history);

typedef struct HistorySearch HistorySearch;

/* All that it is given must outlive it. Its interpreter starts with the first search. */
HistorySearch *history_search_new(Replayer *replayer, const Language *language);
/* These two take NULL as well. */
void history_search_free(HistorySearch *search);
/* The executions since the last call. */
uint64_t history_search_take_execs(HistorySearch *search);

/* Runs the programs before the crash's, and then that. If they crash, it joins those that are
 * needed into one program, which has yet to be reproduced. */
bool history_search_join(HistorySearch *search, const RawCrash *raw, Program *joined);
