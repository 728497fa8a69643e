#include "worker/triage/pending.h"

#include "proto/crash.h"
#include "worker/corpus/evaluate.h"
#include "worker/program/verbatim.h"

/* Of the encodings of a history. Every fuzz thread holds all the crashes that wait. */
enum { HISTORY_BYTES_MAX = 32 * 1024 };

_Static_assert((int)HISTORY_SIZE == PENDING_HISTORY_MAX,
               "a record and a history must fit each other");

static ProgramRecord *record_history(const Model *model, const RawCrash *raw)
{
    ProgramRecord *records = NULL;
    for (size_t back = 1, size = 0; back <= history_length(raw); back++) {
        Record earlier = {RECORD_PROGRAM,
                          .program = program_record(model, history_program(raw->history, back))};
        size += earlier.program.encoding.size;
        if (size > HISTORY_BYTES_MAX) {
            record_free(&earlier);
            break;
        }
        arrins(records, 0, earlier.program);
    }
    return records;
}

PendingCrash pending_from_raw(const Model *model, const RawCrash *raw)
{
    PendingCrash pending = {.seen = *raw->seen,
                            .program = program_record(model, raw->program),
                            .fault_hash = raw->fault_hash,
                            .milliseconds = raw->milliseconds,
                            .history = record_history(model, raw)};
    *raw->seen = (CrashRecord){0};
    buffer_add_text(&pending.seen.reproducer.script, raw->script);
    crash_cut_long_script(&pending.seen);
    buffer_add_text(&pending.query, raw->query);
    if (pending.program.encoding.size > PROGRAM_SIZE_MAX)
        buffer_free(&pending.program.encoding);
    return pending;
}

DecodedPending *pending_decode(FuzzState *state, PendingCrash *pending)
{
    DecodedPending *decoded = allocate(sizeof *decoded);
    History *history = &decoded->history;
    Text script = text_of_buffer(&pending->seen.reproducer.script);
    if (!corpus_decode(state->model, &decoded->program, &pending->program))
        program_from_script(&decoded->program, &state->language.syntax, script);
    array_each (earlier, pending->history)
        history->added += corpus_decode(state->model, &history->programs[history->added], earlier);
    decoded->raw = (RawCrash){script,
                              .program = &decoded->program,
                              .seen = &pending->seen,
                              .query = text_of_buffer(&pending->query),
                              .fault_hash = pending->fault_hash,
                              .milliseconds = pending->milliseconds,
                              .history = history,
                              .age = (uint32_t)history->added};
    return decoded;
}

void decoded_pending_free(DecodedPending *decoded)
{
    program_free(&decoded->program);
    history_free(&decoded->history);
    free(decoded);
}
