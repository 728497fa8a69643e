#include "worker/exec/runner.h"

/* Each value is an argument of the query, and some languages allow only about 250 of those. */
enum { QUERIED_MAX = 120 };

void runner_open(Runner *runner, const Build *build, const Language *language, VariantId binary,
                 const atomic_bool *stop)
{
    ExecutorOptions options = {build, binary, text_of_buffer(&language->prelude), true, stop};
    *runner = (Runner){
        .language = language,
        .executor = executor_new(&options),
        .lifter.syntax = &language->syntax,
        .milliseconds = RUNNER_LONG_MILLISECONDS,
    };
}

void runner_close(Runner *runner)
{
    executor_free(runner->executor);
    run_free(&runner->run);
}

bool runner_check(const Runner *runner, Error *error)
{
    if (runner->has_failed)
        *error = runner->error;
    return !runner->has_failed;
}

void runner_write(Runner *runner, Run *run, const Program *program, unsigned flags)
{
    lift_program(&runner->lifter, program, &run->request.script);
    buffer_clear(&run->request.query);
    run->request.flags = flags;
    run->request.experiment = (Experiment){0};
    run->request.tracepoints = NO_TEXT;
    run->request.milliseconds = runner->milliseconds;
}

void runner_add_query(Runner *runner, Run *run, const Program *program, Query query,
                      const Variable *values, size_t count)
{
    lift_about(&runner->lifter, program, runner->language->queries[query], values, count,
               &run->request.query);
}

void runner_run(Runner *runner, Run *runs, size_t count)
{
    for (size_t i = 0; runner->has_failed && i < count; i++)
        run_reset(&runs[i]);
    runner->has_failed =
        runner->has_failed || !executor_run(runner->executor, runs, count, &runner->error);
    for (size_t i = 0; i < count; i++)
        runner->execs += runs[i].outcome != OUTCOME_LOST;
}

void runner_run_watched(Runner *runner, const Program *program, Run *run)
{
    runner_run(runner, run, 1);
    /* A later crash may need what a tolerant run has left behind. */
    bool leaves_traces = (run->request.flags & RUN_TOLERANT) && run->outcome <= OUTCOME_RAISED;
    if (runner->watcher && (leaves_traces || runner_may_have_crashed(run)))
        runner->watcher(runner->watcher_context, program, run);
}

const Run *runner_try(Runner *runner, const Program *program, unsigned flags)
{
    runner_write(runner, &runner->run, program, flags);
    runner_run_watched(runner, program, &runner->run);
    return &runner->run;
}

const Run *runner_try_with_query(Runner *runner, const Program *program, Text query)
{
    runner_write(runner, &runner->run, program, RUN_FRESH);
    buffer_add_text(&runner->run.request.query, query);
    runner_run_watched(runner, program, &runner->run);
    return &runner->run;
}

const Run *runner_query(Runner *runner, const Program *program, Query query, Variable value)
{
    runner_write(runner, &runner->run, program, RUN_NO_EDGES);
    runner_add_query(runner, &runner->run, program, query, &value, value != NO_VARIABLE);
    if (query != QUERY_STATE)
        runner->run.request.milliseconds = RUNNER_LONG_MILLISECONDS;
    runner_run_watched(runner, program, &runner->run);
    return &runner->run;
}

void runner_read_types(const Run *run, Model *model, Program *program, const Variable *values,
                       size_t count, Variable end)
{
    Text answer = text_of_buffer(&run->query_result);
    for (size_t i = 0; i < count; i++) {
        Text name = text_split(&answer, '\n');
        TypeId type = values[i] < end ? model_type(model, name) : UNKNOWN_TYPE;
        program->instructions[values[i]].type = type >= FIRST_REAL_TYPE ? type : UNKNOWN_TYPE;
    }
}

const Run *runner_find_types(Runner *runner, Model *model, Program *program, unsigned flags)
{
    Variable values[INSTRUCTIONS_MAX];
    size_t count = 0;
    runner_write(runner, &runner->run, program, flags);
    each_statement (at, program) {
        Opcode opcode = program_opcode(program, at);
        bool is_inline = runner->lifter.layout.places[at] == PLACE_INLINE;
        if (opcode_is(opcode, HAS_VALUE) && (!is_inline || opcode == OP_GLOBAL))
            values[count++] = at;
    }
    size_t first = count > QUERIED_MAX ? count - QUERIED_MAX : 0;
    if (count > 0)
        runner_add_query(runner, &runner->run, program, QUERY_TYPES, values + first, count - first);
    runner_run_watched(runner, program, &runner->run);
    if (runner->run.outcome == OUTCOME_RETURNED)
        runner_read_types(&runner->run, model, program, values + first, count - first, NO_VARIABLE);
    return &runner->run;
}

static int compare_edges(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

bool run_reaches(const Run *run, uint32_t edge)
{
    const uint32_t *edges = run->feedback.edges;
    return edges && bsearch(&edge, edges, arrlenu(edges), sizeof edge, compare_edges);
}

void runner_new_edges(const Runner *runner, const Run *run, uint32_t **edges)
{
    array_clear(*edges);
    array_each (edge, run->feedback.edges)
        if (!executor_has_seen(runner->executor, *edge))
            arrput(*edges, *edge);
}
