/* Objects that behave well for a while, and then badly. Each turn finds a call and a mock for it,
 * and improves the mock. Then each planned program has one method misbehave once. */
#include "worker/stage/protocol/archive.h"
#include "worker/stage/protocol/choose.h"
#include "worker/stage/stage.h"

enum {
    FAULTS_A_METHOD = 8,
    FEW_FAULTS = 2, /* if the call fails anyway, or the sweep has the same hook */
    FAULTY_CALL_MAX = 4,
};

static const double SHARE = 0.2;
static const double ARCHIVE_RATE = 0.3;
static const double FAILURE_RATE = 0.25;
static const double SUBCLASS_RATE = 0.35;
static const double SECOND_ARGUMENT_RATE = 0.3;

typedef struct {
    Bases bases;
    Archive archive;
} Protocols;

static double share(void *context, const Planner *planner)
{
    (void)context;
    const Generator *generator = &planner->generator;
    return planner_has_basics(planner) && has_idiom(generator, IDIOM_METHOD) &&
                   generator_has(generator, OP_HOOK) && generator_has(generator, OP_REASSIGN)
               ? SHARE
               : 0;
}

static TypeId query_lent_type(Planner *planner, const Mock *mock, Fault fault, FaultKind way)
{
    Generator *generator = &planner->generator;
    fault.kind = way;
    Variable kept = mock_write(planner, mock, &fault);
    if (kept == NO_VARIABLE)
        return UNKNOWN_TYPE;
    const Run *run = planner_try(planner, QUERY_TYPES, read_counter(generator, kept, UNKNOWN_TYPE),
                                 RUN_NO_EDGES);
    Text answer = text_of_buffer(&run->query_result);
    return model_find_type(generator->model, text_split(&answer, '\n'));
}

/* One of the first two arguments that the method gets. Returns false if neither can be changed. */
static bool choose_lent(Planner *planner, const Mock *mock, Fault *fault)
{
    for (int i = 0; i < 2; i++, fault->lent = !fault->lent) {
        fault->lent_type = query_lent_type(planner, mock, *fault, FAULT_LOOK);
        if (fault->lent_type == UNKNOWN_TYPE && generator_has(&planner->generator, OP_DUP))
            fault->lent_type = query_lent_type(planner, mock, *fault, FAULT_COPY);
        if (victim_study(planner, fault->lent_type)->disturbances)
            return true;
    }
    return false;
}

static void plan_faults(Planner *planner, const Mock *mock, Headway headway)
{
    static const double totals[] = {7, 8, 13, 14, 16, 18};
    Rng *rng = planner->generator.rng;
    bool is_simple = mock->method_count == 1 && !mock->base && mock->follow_up_count == 0 &&
                     mock->methods[0].name.size > 0;
    int count = __builtin_popcount(headway.called) *
                (is_simple || !(headway.returns || mock->follow_up_count > 0) ? FEW_FAULTS
                                                                              : FAULTS_A_METHOD);
    for (int i = 0; i < count; i++) {
        int call =
            rng_chance(rng, 0.5) ? 1 : rng_between(rng, 1, MIN(headway.calls, FAULTY_CALL_MAX));
        Fault fault = {(FaultKind)rng_weighted(rng, totals, COUNT_OF(totals)),
                       mock_pick_method(mock, headway.called, rng), call,
                       rng_chance(rng, SECOND_ARGUMENT_RATE)};
        bool needs_lent = fault.kind == FAULT_LENT || fault.kind == FAULT_KEEP;
        if ((!needs_lent || choose_lent(planner, mock, &fault)) &&
            mock_write(planner, mock, &fault) != NO_VARIABLE)
            planner_submit(planner, true);
    }
}

static Headway find_mock(Protocols *protocols, Planner *planner, Mock *mock)
{
    Rng *rng = planner->generator.rng;
    if (rng_chance(rng, ARCHIVE_RATE) && archive_pick(&protocols->archive, planner, mock))
        return try_mock(planner, mock);
    if (rng_chance(rng, FAILURE_RATE))
        return find_in_failures(protocols->bases, planner, mock);
    if (generator_has(&planner->generator, OP_SUBCLASS_HOOK) && rng_chance(rng, SUBCLASS_RATE))
        return find_subclass(&protocols->bases, planner, mock);
    return find_plain_mock(planner, mock);
}

static void plan(void *context, Planner *planner)
{
    Protocols *protocols = context;
    Mock mock = {0};
    Headway headway = find_mock(protocols, planner, &mock);
    if (headway_score(headway) == 0)
        return;
    headway = climb(planner, &mock, headway);
    archive_add(&protocols->archive, &mock, headway, planner->generator.rng);
    if (headway.returns)
        headway = find_follow_ups(planner, &mock, headway);
    if (mock.follow_up_count > 0)
        archive_add(&protocols->archive, &mock, headway, planner->generator.rng);
    if (headway.calls > 0)
        plan_faults(planner, &mock, headway);
}

static void close_protocols(void *context)
{
    Protocols *protocols = context;
    arrfree(protocols->bases);
    arrfree(protocols->archive.entries);
}

const Stage PROTOCOL_STAGE = {"protocol", sizeof(Protocols), share, plan, NULL, close_protocols};
