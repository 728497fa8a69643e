/* Reads of uninitialized memory where there is no MSan. From its snapshot, the fast variant runs a
 * script the same way each time. If it goes another way when malloc's memory is filled with ones
 * than with zeros, it has used bytes that nobody wrote. */
#include "common/hash.h"
#include "common/strlist.h"
#include "worker/oracle/oracle.h"
#include "worker/oracle/sites.h"
#include "worker/oracle/steps.h"
#include "worker/target/edge_lines.h"

enum { ONES = 0xff, CONTROL_RUNS = 3, STACKS_TRIED_MAX = 256, PLACES_SHOWN = 4 };

/* How a run went. */
typedef struct {
    Outcome outcome;
    uint64_t error;
    uint32_t *edges;
} Course;

static bool is_needed(const Build *build)
{
    return build_runs_experiments(build) && !build_has_variant(build, VARIANT_MSAN);
}

static Course course_of(const Run *run)
{
    Course course = {run->outcome, hash_text(text_of_buffer(&run->error))};
    array_each (edge, run->feedback.edges)
        arrput(course.edges, *edge);
    return course;
}

/* 0 if they went alike, or if a limit ended either. */
static uint64_t difference(const Course *course, const Run *run)
{
    const uint32_t *edges = run->feedback.edges;
    if (course->outcome > OUTCOME_RAISED ||
        (run->outcome > OUTCOME_RAISED && run->outcome != OUTCOME_SIGNALLED))
        return 0;
    if (run->outcome == OUTCOME_SIGNALLED)
        return run->fault_hash | 1;
    size_t count = arrlenu(edges), other_count = arrlenu(course->edges), at = 0;
    while (at < count && at < other_count && edges[at] == course->edges[at])
        at++;
    if (at < count || at < other_count)
        return 1 + (uint64_t)(at < count ? edges[at] : course->edges[at]);
    uint64_t error = hash_text(text_of_buffer(&run->error));
    return run->outcome != course->outcome || error != course->error ? course->error | 1 : 0;
}

/* Breakpoints tell only of what is new, so a ready binary goes by its outcome alone. */
static unsigned edge_flag(const Build *build)
{
    return build->variants[VARIANT_FAST].is_packaged ? RUN_NO_EDGES : RUN_EDGES;
}

static const Run *run_filled(Screen *screen, const Run *first, uint8_t fill)
{
    Run *run = &screen->runner->run;
    buffer_set_text(&run->request.script, text_of_buffer(&first->request.script));
    run->request.flags = RUN_FRESH | edge_flag(screen->state->build);
    run->request.milliseconds = first->request.milliseconds;
    run->request.experiment = (Experiment){.flags = EXPERIMENT_FILL, .fill = fill};
    runner_run(screen->runner, run, 1);
    return run;
}

static void judge(Screen *screen, const Program *program, const Run *run)
{
    (void)program;
    Course zeros = course_of(run_filled(screen, run, 0));
    uint64_t key = difference(&zeros, run_filled(screen, run, ONES));
    if (key && !difference(&zeros, run_filled(screen, run, 0)))
        screen_suspect(screen, key, "");
    arrfree(zeros.edges);
}

typedef struct {
    Replayer *replayer;
    Text script;
    ReplayOptions options;
    Course zeros;
} Trial;

static const Run *try_fill(const Trial *trial, uint64_t stack, uint8_t fill)
{
    return replayer_execute(trial->replayer, trial->script, trial->options,
                            (Experiment){stack, EXPERIMENT_FILL, .fill = fill});
}

/* A script may also go another way by the clock, or by chance. */
static bool depends_on(const Trial *trial, uint64_t stack)
{
    uint64_t first = difference(&trial->zeros, try_fill(trial, stack, ONES));
    for (int i = 0; first && i < CONTROL_RUNS; i++)
        if (difference(&trial->zeros, try_fill(trial, stack, 0)) ||
            difference(&trial->zeros, try_fill(trial, stack, ONES)) != first)
            return false;
    return first;
}

static void add_places(Buffer *report, const Trial *trial, const Run *ones)
{
    EdgeLines lines;
    edge_lines_read(&lines, replayer_build(trial->replayer)->folder);
    Run zeros = {.feedback.edges = trial->zeros.edges};
    const Run *runs[] = {&zeros, ones};
    for (int side = 0; side < 2; side++) {
        int shown = 0;
        const char *last = "";
        array_each (edge, runs[side]->feedback.edges) {
            if (*edge >= arrlenu(lines.places) || run_reaches(runs[!side], *edge) ||
                shown == PLACES_SHOWN || strcmp(lines.places[*edge].function, last) == 0)
                continue;
            const EdgePlace *place = &lines.places[*edge];
            if (shown++ == 0)
                buffer_printf(report, "\nReached only with %s:\n", side ? "0xff" : "0x00");
            buffer_printf(report, "    %s %s:%u\n", last = place->function, place->file,
                          place->line);
        }
    }
    edge_lines_free(&lines);
}

static void describe(const Trial *trial, const Allocation *allocation, CrashRecord *crash)
{
    const Run *ones = replayer_last_run(trial->replayer, trial->options.variant);
    AUTO_BUFFER Buffer text = {0};
    buffer_printf(&text, "ERROR: heap check: uninitialized-heap is read; its %zu bytes are from:\n",
                  allocation->size);
    buffer_add_text(&text, allocation->stack);
    report_read_text(replayer_reader(trial->replayer), text_of_buffer(&text), crash);
    strlist_extend(&crash->allocation_stack, crash->stack);
    buffer_printf(&crash->report, "\nThe script %s if they start as 0xff, and not as 0x00.\n",
                  ones->outcome == OUTCOME_SIGNALLED ? "crashes" : "goes another way");
    if (ones->outcome != OUTCOME_SIGNALLED)
        add_places(&crash->report, trial, ones);
    arrput(crash->needs, string_copy("valgrind or MSan"));
    steps_write(crash, replayer_build(trial->replayer),
                "Run a build without ASan under valgrind:", "valgrind --track-origins=yes");
}

static bool replay(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    options.skips_shutdown = true;
    options.flags = edge_flag(replayer_build(replayer));
    Trial trial = {replayer, script, options};
    trial.zeros = course_of(try_fill(&trial, 0, 0));
    Survey survey = depends_on(&trial, 0) ? survey_take(replayer, script, options) : (Survey){0};
    for (size_t i = arrlenu(survey.allocations), tried = 0;
         i-- > 0 && tried < STACKS_TRIED_MAX && !crash->kind;) {
        const Allocation *allocation = &survey.allocations[i];
        if (allocation->site & SITE_OCCURRENCE_MASK)
            continue;
        tried++;
        if (depends_on(&trial, allocation->site))
            describe(&trial, allocation, crash);
    }
    survey_free(&survey);
    arrfree(trial.zeros.edges);
    return crash->frames;
}

/* Its judge makes the runs, since only that knows whether the build has edges to compare. */
const Oracle FILL_ORACLE = {
    .name = "fill",
    .screening_variant = VARIANT_FAST,
    .replaying_variant = VARIANT_FAST,
    .is_needed = is_needed,
    .share = 0.05,
    .slowdown = 2,
    .run_flags = RUN_FRESH | RUN_NO_EDGES,
    .wanted_traits = TRAIT_COLLECTS,
    .judge = judge,
    .replay = replay,
};
