/* Follows a kept program's numbers, characters and lengths to the comparisons that they reach. Two
 * traced runs differ by one in a single input, so an operand that differs depends on that input,
 * and the difference is its slope. The input is then set to where the operands meet, or wrap.
 * Unlike Redqueen's search for the input's own bytes, that sees through tags, sums and products. */
#include <sys/param.h>

#include "worker/stage/stage.h"
#include "worker/stage/walk.h"

enum {
    INPUTS_TRIED = 4,
    SOLUTIONS_MAX = 40, /* for one input */
    /* An edge that more than one program in so many reaches is the parser's or the like. */
    RARE_ONE_IN = 12,
    HOPEFUL_PARENTS = 64, /* after which a build that has reported no hit never will */
    TRAP_MILLISECONDS = 20,
    SLOPE_MAX = 1 << 20, /* a steeper one is a hash */
    LENGTH_MAX = 1 << 17,
};

static const double SHARE = 0.1;
static const double FAILURE_RATE = 0.3;
static const double LENGTH_RATE = 0.2;

typedef enum { INPUT_NUMBER, INPUT_CHARACTER, INPUT_LENGTH } InputKind;

typedef struct {
    InputKind kind;
    Variable literal;
    size_t position; /* of a character */
    int64_t value;
} Input;

/* The operands that each site had, in turn. */
typedef struct {
    uint8_t counts[TRACEPOINTS_MAX];
    int64_t values[TRACEPOINTS_MAX][TRACEPOINT_HITS_MAX][2];
} Trace;

typedef struct {
    Walk walk;
    CompareSite *sites;      /* growable, */
    Tracepoint *tracepoints; /* as are these */
    int64_t *solutions;
    Trace before, after;
    size_t parents; /* that were run */
    bool has_traced;
} Solver;

static double share(void *context, const Planner *planner)
{
    const Solver *solver = context;
    bool can_trace = solver->has_traced || solver->parents < HOPEFUL_PARENTS;
    return planner->state->model->comparisons && can_trace ? SHARE : 0;
}

static bool is_input(const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    return opcode == OP_INTEGER || opcode == OP_STRING || opcode == OP_BYTES;
}

static Input input_in(const Program *program, Variable literal, Rng *rng)
{
    Text text = program_text(program, literal);
    if (program_opcode(program, literal) == OP_INTEGER)
        return (Input){INPUT_NUMBER, literal, 0, program_integer(program, literal)};
    if (text.size == 0 || rng_chance(rng, LENGTH_RATE))
        return (Input){INPUT_LENGTH, literal, 0, (int64_t)text.size};
    size_t position = rng_below(rng, text.size);
    return (Input){INPUT_CHARACTER, literal, position, (uint8_t)text.bytes[position]};
}

/* Its last byte is repeated, by the script if that would be long. */
static Variable add_resized(Generator *generator, Opcode opcode, Text text, size_t size)
{
    const Text *glue = generator->model->language->syntax.glue;
    const char *last = text.size > 0 ? &text.bytes[text.size - 1] : "a";
    bool is_glued = size > MAX(text.size, STRING_SIZE_MAX) && glue[GLUE_REPEAT].size > 0 &&
                    glue[GLUE_CONCATENATE].size > 0;
    buffer_set_text(&generator->text, (Text){text.bytes, MIN(text.size, size)});
    while (!is_glued && generator->text.size < size)
        buffer_add_byte(&generator->text, *last);
    Variable head = add_literal(generator, opcode);
    if (!is_glued)
        return head;
    buffer_set_text(&generator->text, (Text){last, 1});
    Variable unit = add_literal(generator, opcode);
    Variable count = make_small_integer(generator, (int)(size - text.size));
    return add_glued(generator, GLUE_CONCATENATE, head,
                     add_glued(generator, GLUE_REPEAT, unit, count));
}

static Variable add_input(Generator *generator, const Program *parent, Input input, int64_t value)
{
    Opcode opcode = program_opcode(parent, input.literal);
    Text text = program_text(parent, input.literal);
    if (input.kind == INPUT_NUMBER)
        return make_wide_integer(generator, literal_type(generator, OP_INTEGER), value);
    if (input.kind == INPUT_LENGTH)
        return add_resized(generator, opcode, text, (size_t)value);
    buffer_set_text(&generator->text, text);
    generator->text.data[input.position] = (char)value;
    return add_literal(generator, opcode);
}

static void write_with(Planner *planner, const Program *parent, Input input, int64_t value)
{
    Generator *generator = planner_start(planner);
    generator->mutant->traits = input.kind == INPUT_CHARACTER ? 0 : TRAIT_EXTREME_VALUES;
    copy_until(generator, parent, input.literal);
    generator->renaming[generator->copied++] = add_input(generator, parent, input, value);
    copy_until(generator, parent, program_length(parent));
}

/* No crash of such a run is believed, since a script may have taken over the traps. */
static void trace(Solver *solver, Planner *planner, const Program *program, Trace *trace)
{
    Runner *runner = &planner->state->runner;
    Run *run = &planner->run;
    runner_write(runner, run, program, RUN_NO_EDGES);
    run->request.milliseconds = planner->milliseconds + TRAP_MILLISECONDS;
    run->request.tracepoints = (Text){(const char *)solver->tracepoints,
                                      arrlenu(solver->tracepoints) * sizeof(Tracepoint)};
    runner_run(runner, run, 1);
    solver->has_traced |= run->reports.size > 0;
    memset(trace->counts, 0, sizeof trace->counts);
    TracepointHit hit;
    for (size_t at = 0; at + sizeof hit <= run->reports.size; at += sizeof hit) {
        memcpy(&hit, run->reports.data + at, sizeof hit);
        if (hit.tracepoint < arrlenu(solver->sites) &&
            trace->counts[hit.tracepoint] < TRACEPOINT_HITS_MAX)
            memcpy(trace->values[hit.tracepoint][trace->counts[hit.tracepoint]++], hit.values,
                   sizeof hit.values);
    }
}

static bool can_be(Input input, Wide value)
{
    Wide most = input.kind == INPUT_CHARACTER ? UINT8_MAX : LENGTH_MAX;
    return input.kind == INPUT_NUMBER ? value == (int64_t)value : value >= 0 && value <= most;
}

static void add_solution(Solver *solver, Input input, Wide step)
{
    Wide value = input.value + step;
    if (step != 0 && can_be(input, value) && !array_contains(solver->solutions, (int64_t)value))
        arrput(solver->solutions, (int64_t)value);
}

static void add_neighbourhood(Solver *solver, Input input, Wide step)
{
    for (int beside = -1; beside <= 1; beside++)
        add_solution(solver, input, step + beside);
}

static void solve(Solver *solver, Input input, const CompareSite *site, const int64_t before[2],
                  const int64_t after[2])
{
    Wide slopes[] = {(Wide)after[0] - before[0], (Wide)after[1] - before[1]};
    Wide slope = slopes[0] - slopes[1];
    if (slope == 0 || slope > SLOPE_MAX || slope < -SLOPE_MAX)
        return;
    Wide limit = (Wide)1 << site->tracepoint.size * NBBY;
    Wide gap = (Wide)before[1] - before[0], meeting = gap / slope;
    /* A loop compares a number with each one below it. */
    if (input.kind == INPUT_CHARACTER || (meeting < 0 && input.value + meeting >= 0))
        add_solution(solver, input, meeting);
    else
        add_neighbourhood(solver, input, meeting);
    /* What looks negative may be unsigned. */
    if (before[0] < 0 || before[1] < 0)
        add_solution(solver, input, (gap + (before[1] < 0 ? limit : -limit)) / slope);
    for (int label = 0; label < CASES_MAX; label++)
        if (isset(site->cases, label))
            add_solution(solver, input, ((Wide)label - before[0]) / slope);
    /* The input itself gets such limits from the stage `extremes`. */
    for (size_t side = 0; side < 2 && input.kind == INPUT_NUMBER; side++)
        for (Wide end = limit / 2; end <= limit && slopes[side] != 0 && before[side] != input.value;
             end *= 2)
            add_solution(solver, input, (end - before[side] - 1) / slopes[side] + 1);
}

static void plan_input(Solver *solver, Planner *planner, Input input)
{
    const Program *parent = &solver->walk.parent;
    if (!can_be(input, (Wide)input.value + 1))
        return;
    write_with(planner, parent, input, input.value + 1);
    trace(solver, planner, &planner->mutant.program, &solver->after);
    array_clear(solver->solutions);
    for (size_t site = 0; site < arrlenu(solver->sites); site++)
        for (size_t i = 0; i < MIN(solver->before.counts[site], solver->after.counts[site]); i++)
            solve(solver, input, &solver->sites[site], solver->before.values[site][i],
                  solver->after.values[site][i]);
    for (size_t left = SOLUTIONS_MAX; left > 0 && arrlen(solver->solutions) > 0; left--) {
        size_t picked = rng_below(planner->generator.rng, arrlenu(solver->solutions));
        write_with(planner, parent, input, solver->solutions[picked]);
        arrdelswap(solver->solutions, picked);
        planner_submit(planner, false);
    }
}

static int compare_rarity(const void *left, const void *right, void *corpus)
{
    uint32_t a = corpus_programs_reaching(corpus, *(const uint32_t *)left);
    uint32_t b = corpus_programs_reaching(corpus, *(const uint32_t *)right);
    return (a > b) - (a < b);
}

/* Around the parent's rarest edges. Returns false if there are none. */
static bool choose_sites(Solver *solver, Planner *planner)
{
    FuzzState *state = planner->state;
    Run *run = &planner->run;
    runner_write(&state->runner, run, &solver->walk.parent, RUN_EDGES);
    run->request.milliseconds = planner->milliseconds + TRAP_MILLISECONDS;
    runner_run_watched(&state->runner, &solver->walk.parent, run);
    solver->parents++;
    uint32_t *edges = run->feedback.edges;
    size_t count = arrlenu(edges);
    if (count == 0)
        return false;
    qsort_r(edges, count, sizeof *edges, compare_rarity, state->corpus);
    uint32_t most = 1 + corpus_programs_reaching(state->corpus, arrlast(edges)) / RARE_ONE_IN;
    while (count > 0 && corpus_programs_reaching(state->corpus, edges[count - 1]) > most)
        count--;
    arrfree(solver->sites);
    solver->sites = comparisons_near(state->model->comparisons, edges, count);
    array_clear(solver->tracepoints);
    array_each (site, solver->sites)
        arrput(solver->tracepoints, site->tracepoint);
    return solver->sites;
}

static void plan(void *context, Planner *planner)
{
    Solver *solver = context;
    Rng *rng = planner->generator.rng;
    const Program *parent = &solver->walk.parent;
    bool has_parent =
        rng_chance(rng, FAILURE_RATE)
            ? walk_visit(&solver->walk, planner, corpus_pick_failure(planner->state->corpus, rng))
            : walk_step(&solver->walk, planner);
    if (!has_parent || pick_instruction(parent, is_input, rng) == NO_VARIABLE ||
        !choose_sites(solver, planner))
        return;
    trace(solver, planner, parent, &solver->before);
    Input tried[INPUTS_TRIED];
    for (size_t i = 0; i < INPUTS_TRIED; i++) {
        Input input = tried[i] = input_in(parent, pick_instruction(parent, is_input, rng), rng);
        bool is_new = true;
        for (size_t j = 0; j < i; j++)
            is_new &= tried[j].literal != input.literal || tried[j].kind != input.kind ||
                      tried[j].position != input.position;
        if (is_new)
            plan_input(solver, planner, input);
    }
}

static void close_solver(void *context)
{
    Solver *solver = context;
    walk_free(&solver->walk);
    arrfree(solver->sites);
    arrfree(solver->tracepoints);
    arrfree(solver->solutions);
}

const Stage COMPARISON_STAGE = {"comparison", sizeof(Solver), share, plan, NULL, close_solver};
