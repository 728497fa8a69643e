/* Which programs join the corpus, and which retire. Each edge has a holder, the cheapest program
 * that reaches it. One that has lost all its edges to others retires: workers that join later do
 * not get it, but its source stays for exports. */
#include <math.h>

#include "common/containers.h"
#include "master/ingest/ingest.h"
#include "master/store/corpus.h"
#include "master/store/journal.h"
#include "master/store/model.h"

enum { RARE_EDGE_PROGRAMS = 32, RARE_TYPE_PROGRAMS = 16, OVERHEAD_MICROSECONDS = 50 };

static bool has_new_edge(const Intake *intake, const ProgramRecord *program)
{
    array_each (edge, program->edges)
        if (intake->edges[*edge].programs == 0)
            return true;
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A growable array of borrowed names. A program that raises is no source of values. */
static const char **distinct_types(const ProgramRecord *program)
{
    const char **names = NULL;
    array_each (name, program->types)
        if (**name && !program->raises)
            arrput(names, *name);
    if (!names)
        return NULL;
    qsort(names, arrlenu(names), sizeof *names, compare_names);
    size_t kept = 1;
    array_each (name, names)
        if (strcmp(*name, names[kept - 1]) != 0)
            names[kept++] = *name;
    arrsetlen(names, kept);
    return names;
}

static bool has_room(const Intake *intake, const TypeRow *type)
{
    return type->known || intake->figures->progress.types < TYPES_MAX;
}

static bool has_new_type(const Intake *intake, const ProgramRecord *program)
{
    const char **types = distinct_types(program);
    bool has_new = false;
    array_each (name, types) {
        TypeRow type = store_find_type(intake->store, *name);
        has_new |= type.programs == 0 && has_room(intake, &type);
    }
    arrfree(types);
    return has_new;
}

/* Returns whether any of them is rare. */
static bool count_types(const Intake *intake, const char **types)
{
    bool has_rare = false;
    array_each (name, types) {
        TypeRow type = store_find_type(intake->store, *name);
        if (!has_room(intake, &type))
            continue;
        intake->figures->progress.types += !type.known;
        has_rare |= ++type.programs <= RARE_TYPE_PROGRAMS;
        store_put_type(intake->store, *name, &type);
    }
    return has_rare;
}

/* The lower the better. A program that raises is never a parent, so any other beats it. */
static uint32_t cost_of(const ProgramRecord *program)
{
    double cost = sqrt((double)program->encoding.size) *
                  (double)(program->microseconds + (uint64_t)OVERHEAD_MICROSECONDS);
    return (uint32_t)MIN(cost, INT32_MAX) + (program->raises ? (uint32_t)INT32_MAX : 0);
}

static void release(const Intake *intake, uint64_t holder)
{
    uint64_t id;
    if (store_release_program(intake->store, holder, &id)) {
        store_drop_record(intake->store, RECORD_PROGRAM, id);
        intake->figures->retired++;
    }
}

/* Returns how many it now holds. Workers are told of those and of the rare ones: every edge is in
 * its holder's record, so a new worker still learns them all. */
static uint32_t claim_edges(const Intake *intake, const ProgramRecord *program, uint64_t number,
                            uint32_t **told)
{
    uint32_t cost = cost_of(program), held = 0;
    array_each (edge, program->edges) {
        EdgeState *state = &intake->edges[*edge];
        bool is_new = state->programs == 0, takes_over = is_new || cost < state->cost;
        if (!takes_over && state->programs >= RARE_EDGE_PROGRAMS)
            continue;
        if (takes_over && !is_new)
            release(intake, state->holder);
        if (takes_over)
            *state = (EdgeState){(uint32_t)number, cost, state->programs};
        state->programs++;
        held += takes_over;
        intake->figures->progress.edges += is_new;
        store_put_edge(intake->store, *edge, state, program->id);
        arrput(*told, *edge);
    }
    return held;
}

void intake_share(const Intake *intake, const ProgramRecord *program, uint64_t number)
{
    const char **types = distinct_types(program);
    bool is_source = count_types(intake, types) || program->novelty;
    arrfree(types);
    Record shared = {RECORD_PROGRAM, .program = *program};
    shared.program.source = (Buffer){0};
    shared.program.edges = NULL;
    uint32_t held = claim_edges(intake, program, number, &shared.program.edges);
    store_set_holds(intake->store, number, held, is_source);
    store_put_record(intake->store, &shared, program->id, intake->finder);
    arrfree(shared.program.edges);
}

void intake_program(const Intake *intake, const ProgramRecord *program)
{
    if (store_has_program(intake->store, program->id))
        return;
    if (!has_new_edge(intake, program) && !has_new_type(intake, program) &&
        (!program->novelty || store_has_novelty(intake->store, program->novelty)))
        return;
    intake_share(intake, program, store_add_program(intake->store, program, intake->second));
    intake->figures->progress.corpus++;
}
