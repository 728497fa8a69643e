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
    Verifier *verifier;
    Lab lab;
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

Tracer *tracer_new(Verifier *verifier, const Language *language)
{
    Tracer *tracer = allocate(sizeof *tracer);
    tracer->verifier = verifier;
    lab_open(&tracer->lab, verifier_build(verifier), language, BINARY_SANITIZED, NULL);
    tracer->lab.milliseconds = PROGRAM_MILLISECONDS;
    return tracer;
}

void tracer_free(Tracer *tracer)
{
    for (size_t i = 0; i < REPLAY_BATCH_SIZE; i++)
        run_free(&tracer->runs[i]);
    lab_close(&tracer->lab);
    arrfree(tracer->steps);
    free(tracer);
}

uint64_t tracer_take_execs(Tracer *tracer)
{
    uint64_t execs = tracer->lab.execs;
    tracer->lab.execs = 0;
    return execs;
}

static bool is_crash(Tracer *tracer, const Run *run)
{
    CrashRecord crash;
    bool found = verifier_read(tracer->verifier, run, &crash) && !verdict_is_limit(&crash);
    crash_record_free(&crash);
    return found;
}

static bool batch_crashes(Tracer *tracer, const size_t *kept, size_t first)
{
    size_t count = MIN(arrlenu(kept) - first, REPLAY_BATCH_SIZE);
    if (verifier_is_out_of_time(tracer->verifier))
        return false;
    for (size_t i = 0; i < count; i++)
        lab_write(&tracer->lab, &tracer->runs[i], tracer->steps[kept[first + i]].program,
                  first + i == 0 ? RUN_FRESH : 0);
    lab_run(&tracer->lab, tracer->runs, count);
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
    lab_write(&tracer->lab, &tracer->lab.run, step->program, 0);
    Variable raising =
        lift_statement_at(step->program, tracer->lab.lifter.lines, step->raising_line);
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
    size_t *kept = delta_all(arrlenu(tracer->steps));
    bool crashes = replay_crashes(tracer, kept);
    if (crashes)
        delta_reduce(&kept, replay_crashes, tracer);
    crashes = crashes && join(tracer, kept, joined);
    arrfree(kept);
    return crashes;
}
