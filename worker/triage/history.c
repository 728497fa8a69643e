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

struct Tracer {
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

void history_free(History *history)
{
    for (size_t i = 0; i < HISTORY_SIZE; i++)
        program_free(&history->programs[i]);
}

Tracer *tracer_new(Replayer *replayer, const Language *language)
{
    Tracer *tracer = allocate(sizeof *tracer);
    tracer->replayer = replayer;
    runner_open(&tracer->runner, replayer_build(replayer), language, VARIANT_SANITIZED, NULL);
    tracer->runner.milliseconds = PROGRAM_MILLISECONDS;
    return tracer;
}

void tracer_free(Tracer *tracer)
{
    for (size_t i = 0; i < REPLAY_BATCH_SIZE; i++)
        run_free(&tracer->runs[i]);
    runner_close(&tracer->runner);
    arrfree(tracer->steps);
    free(tracer);
}

uint64_t tracer_take_execs(Tracer *tracer)
{
    uint64_t execs = tracer->runner.execs;
    tracer->runner.execs = 0;
    return execs;
}

static bool is_crash(Tracer *tracer, const Run *run)
{
    CrashRecord crash;
    bool found = replayer_read(tracer->replayer, run, &crash) && !crash_is_limit(&crash);
    crash_record_free(&crash);
    return found;
}

static bool batch_crashes(Tracer *tracer, const size_t *kept, size_t first)
{
    size_t count = MIN(arrlenu(kept) - first, REPLAY_BATCH_SIZE);
    if (replayer_is_out_of_time(tracer->replayer))
        return false;
    for (size_t i = 0; i < count; i++)
        runner_write(&tracer->runner, &tracer->runs[i], tracer->steps[kept[first + i]].program,
                     first + i == 0 ? RUN_FRESH : 0);
    runner_run(&tracer->runner, tracer->runs, count);
    for (size_t i = 0; i < count; i++) {
        const Run *run = &tracer->runs[i];
        tracer->steps[kept[first + i]].latest_line = run->outcome == OUTCOME_RAISED ? run->line : 0;
        if (is_crash(tracer, run))
            return true;
    }
    return false;
}

static bool replay_crashes(void *context, const size_t *kept)
{
    Tracer *tracer = context;
    bool crashes = false;
    if (tracer->replays++ >= REPLAYS_MAX)
        return false;
    for (size_t first = 0; !crashes && first < arrlenu(kept); first += REPLAY_BATCH_SIZE)
        crashes = batch_crashes(tracer, kept, first);
    for (size_t i = 0; crashes && i < arrlenu(tracer->steps); i++)
        tracer->steps[i].raising_line = tracer->steps[i].latest_line;
    return crashes;
}

/* An exception would keep the later programs from running, so each ends before its own. */
static Variable end_of(Tracer *tracer, const Step *step)
{
    runner_write(&tracer->runner, &tracer->runner.run, step->program, 0);
    Variable raising =
        lift_statement_at(step->program, tracer->runner.lifter.lines, step->raising_line);
    return raising == NO_VARIABLE ? program_length(step->program) : raising;
}

static bool join(Tracer *tracer, const size_t *kept, Program *joined)
{
    Builder builder = {0};
    Renaming renaming;
    Error invalid;
    bool fits = true;
    builder_start(&builder, joined);
    array_each (index, kept) {
        const Step *step = &tracer->steps[*index];
        Variable end = end_of(tracer, step);
        fits = fits && program_length(joined) + end <= INSTRUCTIONS_MAX;
        if (fits)
            builder_copy_range(&builder, step->program, 0, end, renaming);
    }
    builder_free(&builder);
    return fits && program_validate(joined, &invalid);
}

bool tracer_join(Tracer *tracer, const History *history, uint32_t age, const Program *last,
                 Program *joined)
{
    array_clear(tracer->steps);
    for (size_t back = MIN(MIN(age, HISTORY_SIZE), history->added); back > 0; back--)
        arrput(tracer->steps, (Step){&history->programs[(history->added - back) % HISTORY_SIZE]});
    arrput(tracer->steps, (Step){last});
    tracer->replays = 0;
    size_t *kept = ddmin_indexes(arrlenu(tracer->steps));
    bool crashes = replay_crashes(tracer, kept);
    if (crashes)
        ddmin(&kept, replay_crashes, tracer);
    crashes = crashes && join(tracer, kept, joined);
    arrfree(kept);
    return crashes;
}
