/* The sweep: for each call, each of its sites and each disturbance of that site's victim, one
 * program under the sanitizer. Chance seldom brings the right hook, victim and size together among
 * thousands of methods.
 *
 * A visit probes the call, and tries a few disturbances at each site, so every site has the
 * strongest before any has the rest. A thread takes the attributes that it has visited least, and
 * first those whose operands are known to change. */
#include "proto/sweep.h"
#include "common/hash.h"
#include "worker/stage/fingerprints.h"
#include "worker/stage/sites.h"
#include "worker/stage/stage.h"

enum {
    /* In the first visit, and in each later one. */
    FIRST_PROGRAMS = 4,
    LATER_PROGRAMS = 6,
    FAINT_A_PROGRAM = 8,
    /* A method of a dozen types, with several hooks that stand in for each other, has hundreds. */
    SITES_A_VISIT = 12,
    /* A view is stale after any disturbance, so it needs only the strongest. */
    VIEW_DISTURBANCES = 3,
    HARNESSES_MAX = 256,
    HARNESS_LENGTH_MAX = INSTRUCTIONS_MAX / 8,
    ROUND_LENGTH = 256,
    /* The sweep is nearly idle if a round has work for only one attribute in so many. */
    IDLE_PARTS = 50,
};

/* First visits find the most. */
static const double FIRST_SHARE = 1;
static const double BUSY_SHARE = 0.15;
static const double IDLE_SHARE = 0.02;
static const double COLLECT_RATE = 0.1;

typedef struct {
    Attribute *attribute;
    double turn; /* the lower, the sooner */
} Visit;

typedef struct {
    Fingerprints fingerprints;
    Visit *round; /* growable: what is left of it, the next one last */
    struct {
        const Attribute *key;
        uint32_t value;
    } * visits;
    size_t first_visits, busy_visits; /* in this round */
    double share;
    SweepRecord *unsent; /* growable: until the planned programs have run */
    Harness harness;
    uint32_t *edges;
    Site *reached, *missed; /* growable: in this visit */
} Sweep;

/* The crash oracle cannot run a program before its variant is compiled. */
static double share(void *context, const Planner *planner)
{
    const Sweep *sweep = context;
    if (!planner_has_basics(planner) || !build_is_complete(planner->state->build))
        return 0;
    return sweep->share > 0 ? sweep->share : FIRST_SHARE;
}

static SweepRecord copy_record(const SweepRecord *record)
{
    SweepRecord copy = {0};
    sweep_merge(&copy, record);
    return copy;
}

/* The campaign's record of the site, for the caller to free. */
static SweepRecord read_record(FuzzState *state, const Attribute *attribute, const char *site)
{
    const SweptSite *known = hmgetp_null(state->swept, sweep_key(&attribute->key, site));
    return known ? copy_record(&known->record)
                 : (SweepRecord){attribute_key_copy(attribute), string_copy(site)};
}

/* Opens the sites again whose code this build has changed. */
static void reopen_changed(Sweep *sweep, FuzzState *state)
{
    for (ptrdiff_t i = 0; i < hmlen(state->swept); i++) {
        if (fingerprints_have(&sweep->fingerprints, state->swept[i].record.functions))
            continue;
        SweepRecord record = copy_record(&state->swept[i].record);
        record.generation++;
        record.left = MAX(record.left + (uint32_t)arrlen(record.tried), 1);
        record.misses = 0;
        arrfree(record.tried);
        arrfree(record.functions);
        state_publish(state, (Record){RECORD_SWEEP, .sweep = record});
    }
}

/* How much oftener than others the attribute is visited. */
static double promise_of(const Model *model, const Attribute *attribute)
{
    enum { ARGUMENT = 2, RECEIVER_TOO = 4 };
    const Signature *usual = attribute->signatures.all[0];
    double promise = 1;
    for (size_t i = 0; i < usual->count; i++)
        promise = model->types[usual->arguments[i].type].is_mutable ? ARGUMENT : promise;
    bool is_own = attribute->has_receiver && attribute->opcode != OP_PROPERTY &&
                  model->types[usual->receiver].is_mutable &&
                  !type_is_namespace(&model->types[usual->receiver]);
    return is_own ? RECEIVER_TOO : promise;
}

static int by_turn_backwards(const void *left, const void *right)
{
    double one = ((const Visit *)left)->turn, other = ((const Visit *)right)->turn;
    return (one < other) - (one > other);
}

static void start_round(Sweep *sweep, Planner *planner)
{
    const Model *model = planner->state->model;
    bool is_first = !sweep->fingerprints.all;
    if (is_first)
        fingerprints_read(&sweep->fingerprints, planner->state->build);
    reopen_changed(sweep, planner->state);
    sweep->share = is_first || sweep->first_visits * 2 > sweep->busy_visits ? FIRST_SHARE
                   : sweep->busy_visits * IDLE_PARTS > ROUND_LENGTH         ? BUSY_SHARE
                                                                            : IDLE_SHARE;
    sweep->first_visits = sweep->busy_visits = 0;
    array_each (attribute, model->attributes) {
        if (!(*attribute)->signatures.all)
            continue;
        uint32_t visits = hmget(sweep->visits, *attribute);
        double turn =
            (visits + rng_fraction(planner->generator.rng)) / promise_of(model, *attribute);
        /* Every first visit comes before any second one. */
        arrput(sweep->round, ((Visit){*attribute, turn + (visits > 0)}));
    }
    if (!sweep->round)
        return;
    qsort(sweep->round, arrlenu(sweep->round), sizeof *sweep->round, by_turn_backwards);
    if (arrlen(sweep->round) > ROUND_LENGTH)
        arrdeln(sweep->round, 0, arrlenu(sweep->round) - ROUND_LENGTH);
}

static bool is_tried(const SweepRecord *record, uint32_t id)
{
    return arrlen(record->tried) >= SWEEP_TRIED_MAX || array_contains(record->tried, id);
}

static void note_code(Sweep *sweep, const Planner *planner, SweepRecord *record,
                      const uint32_t *edges)
{
    if (!record->functions)
        record->functions =
            fingerprints_of_run(&sweep->fingerprints, planner->state->corpus, edges);
}

static bool is_sweepable(const Attribute *attribute)
{
    return is_worth_trying(attribute) && attribute->opcode != OP_CLOSURE &&
           !opcode_is(attribute->opcode, REBINDS);
}

/* Returns whether nobody had surveyed it. */
static bool survey(Sweep *sweep, Planner *planner, Attribute *attribute)
{
    FuzzState *state = planner->state;
    AUTO_ARRAY Site *probes = is_sweepable(attribute) && state->language.queries[QUERY_PROBE].size
                                  ? sites_list_probes(planner, attribute)
                                  : NULL;
    bool is_new = hmgeti(state->swept, sweep_key(&attribute->key, SURVEY_SITE)) < 0;
    SweepRecord record = read_record(state, attribute, SURVEY_SITE);
    is_new |= record.left > 0;
    bool is_first = is_new;
    record.left = 0;
    array_each (probe, probes) {
        AUTO_FREE char *name = site_name(state->model, probe);
        uint32_t id = (uint32_t)hash_string(0, name);
        if (is_tried(&record, id))
            continue;
        site_probe(planner, probe);
        arrput(record.tried, id);
        note_code(sweep, planner, &record, planner->run.feedback.edges);
        is_new = true;
    }
    if (is_new)
        arrput(sweep->unsent, record);
    else
        sweep_record_free(&record);
    return is_first;
}

static void remember_harness(Planner *planner, const Harness *harness)
{
    if (program_length(&harness->program) > HARNESS_LENGTH_MAX)
        return;
    if (arrlen(planner->harnesses) < HARNESSES_MAX)
        arrput(planner->harnesses, (Harness){0});
    Harness *slot = arrlast(planner->harnesses).program.instructions
                        ? &rng_pick(planner->generator.rng, planner->harnesses)
                        : &arrlast(planner->harnesses);
    program_copy(&slot->program, &harness->program);
    slot->hole = harness->hole;
    slot->victim = harness->victim;
}

/* Plans one strong disturbance, or several faint ones together. Returns how many it took. */
static size_t plan_program(Planner *planner, const Site *site, const Harness *harness,
                           const Disturbance *const *due, size_t count)
{
    Renaming renaming;
    Generator *generator = planner_start(planner);
    size_t taken = due[0]->is_faint ? MIN(count, FAINT_A_PROGRAM) : 1;
    harness_enter(generator, harness, renaming);
    for (size_t i = 0; i < taken; i++)
        add_disturbance(generator, due[i], renaming[harness->victim]);
    if (rng_chance(generator->rng, COLLECT_RATE)) {
        if (site->kind == PLACE_RESULT)
            drop_variable(generator, renaming[harness->victim]);
        add_idiom(generator, IDIOM_COLLECT, NULL);
    }
    harness_leave(generator, harness, renaming);
    planner_submit(planner, true);
    return taken;
}

static const Disturbance **list_due(const Planner *planner, const Site *site,
                                    const SweepRecord *record)
{
    const Disturbance **due = NULL;
    const Disturbance *all = victim_of(planner, site->victim_type)->disturbances;
    array_each (disturbance, all) {
        bool is_spared = site->kind == PLACE_RESULT && !disturbance->is_faint &&
                         disturbance - all >= VIEW_DISTURBANCES;
        if (!is_spared && !is_tried(record, disturbance->id))
            arrput(due, disturbance);
    }
    return due;
}

static bool find_harness(Sweep *sweep, Planner *planner, const Site *site)
{
    if (!site_find_harness(planner, site, &sweep->harness, &sweep->edges))
        return false;
    if (site->kind < PLACE_BODY)
        remember_harness(planner, &sweep->harness);
    return true;
}

/* Whether one of the sites has the same callback, and another victim. */
static bool has_alike(const Site *sites, const Site *site)
{
    array_each (other, sites)
        if (other->kind == site->kind && other->is_nested == site->is_nested &&
            other->position == site->position && site->kind < PLACE_BODY &&
            other->victim != site->victim && text_equals(other->hook, site->hook))
            return true;
    return false;
}

/* These need no victim: a callback that raises, and one that collects garbage. */
static void plan_interruptions(Planner *planner, const Harness *harness)
{
    static const IdiomKind kinds[] = {IDIOM_RAISE, IDIOM_COLLECT};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Renaming renaming;
        Generator *generator = planner_start(planner);
        harness_enter(generator, harness, renaming);
        if (add_idiom(generator, kinds[i], NULL) == NO_VARIABLE)
            continue;
        generator->mutant->traits |= kinds[i] == IDIOM_COLLECT ? TRAIT_COLLECTS : 0;
        harness_leave(generator, harness, renaming);
        planner_submit(planner, true);
    }
}

static void sweep_site(Sweep *sweep, Planner *planner, const Site *site, bool is_first_visit)
{
    AUTO_FREE char *name = site_name(planner->state->model, site);
    SweepRecord record = read_record(planner->state, site->attribute, name);
    AUTO_ARRAY const Disturbance **due = list_due(planner, site, &record);
    size_t count = record.misses < SWEEP_MISSES_MAX ? arrlenu(due) : 0, taken = 0;
    if (count == 0 && record.left == 0) {
        sweep_record_free(&record);
        return;
    }
    bool is_due = count > 0 && arrlen(sweep->reached) < SITES_A_VISIT &&
                  (!is_first_visit || site_is_promising(planner, site));
    /* Another victim will not make the call run a hook that it has just ignored. */
    if (is_due && !has_alike(sweep->missed, site) && find_harness(sweep, planner, site)) {
        if (site->kind < PLACE_BODY && !has_alike(sweep->reached, site))
            plan_interruptions(planner, &sweep->harness);
        arrput(sweep->reached, *site);
        for (int left = record.tried ? LATER_PROGRAMS : FIRST_PROGRAMS; left > 0 && taken < count;
             left--)
            taken += plan_program(planner, site, &sweep->harness, due + taken, count - taken);
        note_code(sweep, planner, &record, sweep->edges);
    } else if (is_due) {
        arrput(sweep->missed, *site);
        record.misses++;
        note_code(sweep, planner, &record, planner->run.feedback.edges);
    }
    for (size_t i = 0; i < taken && arrlen(record.tried) < SWEEP_TRIED_MAX; i++)
        arrput(record.tried, due[i]->id);
    record.left = record.misses < SWEEP_MISSES_MAX ? (uint32_t)(count - taken) : 0;
    arrput(sweep->unsent, record);
}

static void plan(void *context, Planner *planner)
{
    Sweep *sweep = context;
    if (arrlen(sweep->round) == 0)
        start_round(sweep, planner);
    bool is_aimed = planner->aim && planner->aim->signatures.all;
    if (!is_aimed && arrlen(sweep->round) == 0)
        return;
    Attribute *attribute = is_aimed ? planner->aim : arrpop(sweep->round).attribute;
    uint32_t visits = hmget(sweep->visits, attribute);
    hmput(sweep->visits, attribute, visits + 1);
    sweep->first_visits += survey(sweep, planner, attribute);
    AUTO_ARRAY Site *sites = is_sweepable(attribute) ? sites_list(planner, attribute) : NULL;
    array_clear(sweep->reached);
    array_clear(sweep->missed);
    for (size_t left = arrlenu(sites); left > 0; left--) {
        Site *site = &sites[rng_below(planner->generator.rng, left)];
        sweep_site(sweep, planner, site, visits == 0);
        *site = sites[left - 1];
    }
    sweep->busy_visits += arrlen(sweep->unsent) > 0;
}

/* What a stop has cut short is left for the next worker. */
static void review(void *context, Planner *planner)
{
    Sweep *sweep = context;
    bool is_cut_short = planner->state->stop && *planner->state->stop;
    array_each (record, sweep->unsent) {
        if (is_cut_short)
            sweep_record_free(record);
        else
            state_publish(planner->state, (Record){RECORD_SWEEP, .sweep = *record});
    }
    array_clear(sweep->unsent);
}

static void close_sweep(void *context)
{
    Sweep *sweep = context;
    fingerprints_free(&sweep->fingerprints);
    program_free(&sweep->harness.program);
    arrfree(sweep->round);
    hmfree(sweep->visits);
    arrfree(sweep->unsent);
    arrfree(sweep->edges);
    arrfree(sweep->reached);
    arrfree(sweep->missed);
}

const Stage SWEEP_STAGE = {"sweep", sizeof(Sweep), share, plan, review, close_sweep};
