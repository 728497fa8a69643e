#include "worker/triage/history.h"

#include "worker/minimize/ddmin.h"
#include "worker/program/builder.h"
#include "worker/triage/compare.h"

enum { REPLAYS_MAX = 100, REPLAY_BATCH_SIZE = 32, PROGRAM_MILLISECONDS = 200 };

typedef struct {
    const Program *program;
    int raising_line; /* in the last replay that crashed, or 0 */
    int latest_line;
} Step;

struct HistorySearch {
    Replayer *replayer;
    Runner runner;
    Run runs[REPLAY_BATCH_SIZE];
    Step *steps;
    int replays;
};

void history_add(History *history, const Program *program, const Run *run)
{
    history->cold_runs = run->age > 0 ? 0 : history->cold_runs + 1;
    if (history->cold_runs <= HISTORY_SIZE && run->outcome <= OUTCOME_RAISED)
        program_copy(&history->programs[history->added++ % HISTORY_SIZE], program);
}

size_t history_length(const RawCrash *raw)
{
    return raw->age > 0 ? MIN(MIN(raw->age, HISTORY_SIZE), raw->history->added) : 0;
}

const Program *history_program(const History *history, size_t back)
{
    return &history->programs[(history->added - back) % HISTORY_SIZE];
}

void history_free(History *history)
{
    for (size_t i = 0; i < HISTORY_SIZE; i++)
        program_free(&history->programs[i]);
}

HistorySearch *history_search_new(Replayer *replayer, const Language *language)
{
    HistorySearch *search = allocate(sizeof *search);
    search->replayer = replayer;
    runner_open(&search->runner, replayer_build(replayer), language, VARIANT_SANITIZED, NULL);
    search->runner.milliseconds = PROGRAM_MILLISECONDS;
    return search;
}

void history_search_free(HistorySearch *search)
{
    if (!search)
        return;
    for (size_t i = 0; i < REPLAY_BATCH_SIZE; i++)
        run_free(&search->runs[i]);
    runner_close(&search->runner);
    arrfree(search->steps);
    free(search);
}

uint64_t history_search_take_execs(HistorySearch *search)
{
    if (!search)
        return 0;
    uint64_t execs = search->runner.execs;
    search->runner.execs = 0;
    return execs;
}

static bool is_crash(HistorySearch *search, const Run *run)
{
    CrashRecord crash;
    bool found = replayer_read(search->replayer, run, &crash) && !crash_is_limit(&crash);
    crash_record_free(&crash);
    return found;
}

static bool batch_crashes(HistorySearch *search, const size_t *kept, size_t first)
{
    size_t count = MIN(arrlenu(kept) - first, REPLAY_BATCH_SIZE);
    if (replayer_is_out_of_time(search->replayer))
        return false;
    for (size_t i = 0; i < count; i++)
        runner_write(&search->runner, &search->runs[i], search->steps[kept[first + i]].program,
                     first + i == 0 ? RUN_FRESH : 0);
    runner_run(&search->runner, search->runs, count);
    for (size_t i = 0; i < count; i++) {
        const Run *run = &search->runs[i];
        search->steps[kept[first + i]].latest_line = run->outcome == OUTCOME_RAISED ? run->line : 0;
        if (is_crash(search, run))
            return true;
    }
    return false;
}

static bool replay_crashes(void *context, const size_t *kept)
{
    HistorySearch *search = context;
    bool crashes = false;
    if (search->replays++ >= REPLAYS_MAX)
        return false;
    for (size_t first = 0; !crashes && first < arrlenu(kept); first += REPLAY_BATCH_SIZE)
        crashes = batch_crashes(search, kept, first);
    for (size_t i = 0; crashes && i < arrlenu(search->steps); i++)
        search->steps[i].raising_line = search->steps[i].latest_line;
    return crashes;
}

/* An exception would keep the later programs from running, so each ends before its own. */
static Variable end_of(HistorySearch *search, const Step *step)
{
    runner_write(&search->runner, &search->runner.run, step->program, 0);
    Variable raising =
        lift_statement_at(step->program, search->runner.lifter.lines, step->raising_line);
    return raising == NO_VARIABLE ? program_length(step->program) : raising;
}

static bool join(HistorySearch *search, const size_t *kept, Program *joined)
{
    Builder builder = {0};
    Renaming renaming;
    Error invalid;
    bool fits = true;
    builder_start(&builder, joined);
    array_each (index, kept) {
        const Step *step = &search->steps[*index];
        Variable end = end_of(search, step);
        fits = fits && program_length(joined) + end <= INSTRUCTIONS_MAX;
        if (fits)
            builder_copy_range(&builder, step->program, 0, end, renaming);
    }
    builder_free(&builder);
    return fits && program_validate(joined, &invalid);
}

bool history_search_join(HistorySearch *search, const RawCrash *raw, Program *joined)
{
    if (raw->age == 0)
        return false;
    array_clear(search->steps);
    for (size_t back = history_length(raw); back > 0; back--)
        arrput(search->steps, (Step){history_program(raw->history, back)});
    arrput(search->steps, (Step){raw->program});
    search->replays = 0;
    size_t *kept = ddmin_indexes(arrlenu(search->steps));
    bool crashes = replay_crashes(search, kept);
    if (crashes)
        ddmin(&kept, replay_crashes, search);
    crashes = crashes && join(search, kept, joined);
    arrfree(kept);
    return crashes;
}
