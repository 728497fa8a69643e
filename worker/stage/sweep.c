/* The sweep: for each call, each of its sites and each disturbance of that site's victim, one
 * program under the sanitizer. Chance seldom brings the right hook, victim and size together among
 * thousands of methods.
 *
 * A thread visits the attributes in an order of its own, lap after lap. A visit probes the call,
 * and tries a few disturbances at each site, so every site has the strongest before any has the
 * rest. Once a lap finds little to do, the sweep goes on more slowly, with new operands. */
#include "proto/sweep.h"
#include "common/hash.h"
#include "worker/stage/fingerprints.h"
#include "worker/stage/sites.h"
#include "worker/stage/stage.h"

enum {
    /* In the first visit, and in each later one. */
    FIRST_PROGRAMS = 3,
    LATER_PROGRAMS = 6,
    FAINT_A_PROGRAM = 8,
    /* A view is stale after any disturbance, so it needs only the strongest. */
    VIEW_DISTURBANCES = 3,
    HARNESSES_MAX = 256,
    HARNESS_LENGTH_MAX = INSTRUCTIONS_MAX / 8,
    /* A lap is nearly idle if it has work for only one attribute in so many. */
    IDLE_PARTS = 50,
};

static const double BUSY_SHARE = 0.3;
static const double IDLE_SHARE = 0.05;
static const double COLLECT_RATE = 0.15;

typedef struct {
    Fingerprints fingerprints;
    Attribute **lap;   /* growable: what is left of it */
    size_t lap_length; /* at its start */
    size_t laps;
    size_t busy_visits;
    bool is_idle;
    SweepRecord *unsent; /* growable: until the planned programs have run */
    Harness harness;
    uint32_t *edges;
    Site *missed; /* growable: in this visit */
} Sweep;

/* The crash oracle cannot run a program before its variant is compiled. */
static double share(void *context, const Planner *planner)
{
    const Sweep *sweep = context;
    if (!planner_has_basics(planner) || !build_is_complete(planner->state->build))
        return 0;
    return sweep->is_idle ? IDLE_SHARE : BUSY_SHARE;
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
        sweep->is_idle = false;
    }
}

static void start_lap(Sweep *sweep, Planner *planner)
{
    if (!sweep->fingerprints.all)
        fingerprints_read(&sweep->fingerprints, planner->state->build);
    sweep->is_idle = ++sweep->laps > 2 && sweep->busy_visits * IDLE_PARTS < sweep->lap_length;
    reopen_changed(sweep, planner->state);
    array_each (attribute, planner->state->model->attributes) {
        if (!(*attribute)->signatures.all)
            continue;
        arrput(sweep->lap, *attribute);
        size_t place = rng_below(planner->generator.rng, arrlenu(sweep->lap));
        arrlast(sweep->lap) = sweep->lap[place];
        sweep->lap[place] = *attribute;
    }
    sweep->lap_length = arrlenu(sweep->lap);
    sweep->busy_visits = 0;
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

static void survey(Sweep *sweep, Planner *planner, Attribute *attribute)
{
    FuzzState *state = planner->state;
    AUTO_ARRAY Site *probes = is_sweepable(attribute) && state->language.queries[QUERY_PROBE].size
                                  ? sites_list_probes(planner, attribute)
                                  : NULL;
    bool is_new = hmgeti(state->swept, sweep_key(&attribute->key, SURVEY_SITE)) < 0;
    SweepRecord record = read_record(state, attribute, SURVEY_SITE);
    is_new |= record.left > 0;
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

/* Another victim will not make the call run a hook that it has just ignored. */
static bool is_missed(const Sweep *sweep, const Site *site)
{
    array_each (other, sweep->missed)
        if (other->kind == site->kind && other->is_nested == site->is_nested &&
            other->position == site->position && site->kind < PLACE_BODY &&
            other->victim != site->victim && text_equals(other->hook, site->hook))
            return true;
    return false;
}

static void sweep_site(Sweep *sweep, Planner *planner, const Site *site)
{
    AUTO_FREE char *name = site_name(planner->state->model, site);
    SweepRecord record = read_record(planner->state, site->attribute, name);
    AUTO_ARRAY const Disturbance **due = list_due(planner, site, &record);
    size_t count = record.misses < SWEEP_MISSES_MAX ? arrlenu(due) : 0, taken = 0;
    if (count == 0 && record.left == 0) {
        sweep_record_free(&record);
        return;
    }
    bool is_due = count > 0 && (sweep->laps > 1 || site_is_promising(planner, site));
    if (is_due && !is_missed(sweep, site) && find_harness(sweep, planner, site)) {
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

/* Other operands take other paths through the call, and may reach a site that was given up. */
static void sweep_again(Sweep *sweep, Planner *planner, const Site *site)
{
    AUTO_ARRAY const Disturbance **all = list_due(planner, site, &(SweepRecord){0});
    if (!all || !find_harness(sweep, planner, site))
        return;
    for (int left = FIRST_PROGRAMS; left > 0; left--) {
        size_t first =
            rng_below(planner->generator.rng, 1 + rng_below(planner->generator.rng, arrlenu(all)));
        plan_program(planner, site, &sweep->harness, all + first, arrlenu(all) - first);
    }
}

static void plan(void *context, Planner *planner)
{
    Sweep *sweep = context;
    if (arrlen(sweep->lap) == 0)
        start_lap(sweep, planner);
    bool is_aimed = planner->aim && planner->aim->signatures.all;
    if (!is_aimed && arrlen(sweep->lap) == 0)
        return;
    Attribute *attribute = is_aimed ? planner->aim : arrpop(sweep->lap);
    survey(sweep, planner, attribute);
    AUTO_ARRAY Site *sites = is_sweepable(attribute) ? sites_list(planner, attribute) : NULL;
    array_clear(sweep->missed);
    array_each (site, sites)
        sweep_site(sweep, planner, site);
    sweep->busy_visits += arrlen(sweep->unsent) > 0;
    if (sites && arrlen(sweep->unsent) == 0 && (sweep->is_idle || is_aimed))
        sweep_again(sweep, planner, &rng_pick(planner->generator.rng, sites));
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
    arrfree(sweep->lap);
    arrfree(sweep->unsent);
    arrfree(sweep->edges);
    arrfree(sweep->missed);
}

const Stage SWEEP_STAGE = {"sweep", sizeof(Sweep), share, plan, review, close_sweep};
