/* Which programs join the corpus, and which are culled. As in AFL, each edge has a favored program:
 * the cheapest that reaches it. A program that no edge favors any longer is culled: workers that
 * join later do not get it, but its source stays for exports. */
#include <math.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "master/ingest/ingest.h"
#include "master/store/corpus.h"
#include "master/store/journal.h"
#include "master/store/model.h"

enum { RARE_EDGE_PROGRAMS = 32, RARE_TYPE_PROGRAMS = 16, OVERHEAD_MICROSECONDS = 50 };

static bool has_new_edge(const Ingest *ingest, const ProgramRecord *program)
{
    array_each (edge, program->edges)
        if (ingest->edges[*edge].programs == 0)
            return true;
    return false;
}

/* A growable array of borrowed names. A program that raises is no source of values. */
static char **distinct_types(const ProgramRecord *program)
{
    char **names = NULL;
    array_each (name, program->types)
        if (**name && !program->raises)
            arrput(names, *name);
    if (!names)
        return NULL;
    strlist_sort(names);
    size_t kept = 1;
    array_each (name, names)
        if (strcmp(*name, names[kept - 1]) != 0)
            names[kept++] = *name;
    arrsetlen(names, kept);
    return names;
}

static bool has_room(const Ingest *ingest, const TypeRow *type)
{
    return type->known || ingest->stats->progress.types < TYPES_MAX;
}

static bool has_new_type(const Ingest *ingest, const ProgramRecord *program)
{
    AUTO_ARRAY char **types = distinct_types(program);
    array_each (name, types) {
        TypeRow type = store_find_type(ingest->store, *name);
        if (type.programs == 0 && has_room(ingest, &type))
            return true;
    }
    return false;
}

/* Returns whether any of them is rare. */
static bool count_types(const Ingest *ingest, char **types)
{
    bool has_rare = false;
    array_each (name, types) {
        TypeRow type = store_find_type(ingest->store, *name);
        if (!has_room(ingest, &type))
            continue;
        ingest->stats->progress.types += !type.known;
        has_rare |= ++type.programs <= RARE_TYPE_PROGRAMS;
        store_put_type(ingest->store, *name, &type);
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

static void unfavor(const Ingest *ingest, uint64_t favored)
{
    uint64_t id;
    if (store_unfavor_program(ingest->store, favored, &id)) {
        store_drop_record(ingest->store, RECORD_PROGRAM, id);
        ingest->stats->culled++;
    }
}

static bool is_cheapest(const EdgeState *state, uint32_t cost)
{
    return state->programs == 0 || cost < state->cost;
}

void ingest_thin_edges(EdgeState *edges, ProgramRecord *program)
{
    uint32_t cost = cost_of(program), *kept = NULL;
    array_each (edge, program->edges) {
        EdgeState *state = &edges[*edge];
        if (is_cheapest(state, cost))
            state->cost = cost;
        else if (state->programs >= RARE_EDGE_PROGRAMS)
            continue;
        state->programs++;
        arrput(kept, *edge);
    }
    arrfree(program->edges);
    program->edges = kept;
}

/* Returns how many edges now favor it. Its record names only those and the rare ones. Every edge is
 * in its favored program's record, so a new worker still learns them all. */
static uint32_t favor_for_edges(const Ingest *ingest, const ProgramRecord *program, uint64_t number,
                                uint32_t **published)
{
    uint32_t cost = cost_of(program), favored = 0;
    array_each (edge, program->edges) {
        EdgeState *state = &ingest->edges[*edge];
        bool is_new = state->programs == 0, takes_over = is_cheapest(state, cost);
        if (!takes_over && state->programs >= RARE_EDGE_PROGRAMS)
            continue;
        if (takes_over && !is_new)
            unfavor(ingest, state->favored);
        if (takes_over)
            *state = (EdgeState){(uint32_t)number, cost, state->programs};
        state->programs++;
        favored += takes_over;
        ingest->stats->progress.edges += is_new;
        store_put_edge(ingest->store, *edge, state, program->id);
        arrput(*published, *edge);
    }
    return favored;
}

void ingest_publish_program(const Ingest *ingest, const ProgramRecord *program, uint64_t number)
{
    AUTO_ARRAY char **types = distinct_types(program);
    bool has_rare_value = count_types(ingest, types) || program->novelty;
    Record shared = {RECORD_PROGRAM, .program = *program};
    shared.program.source = (Buffer){0};
    shared.program.edges = NULL;
    uint32_t favored = favor_for_edges(ingest, program, number, &shared.program.edges);
    store_set_favored(ingest->store, number, favored, has_rare_value);
    store_put_record(ingest->store, &shared, program->id, ingest->finder);
    arrfree(shared.program.edges);
}

static void note_judged(const Ingest *ingest, const ProgramRecord *news)
{
    Record record;
    if (!store_find_record(ingest->store, RECORD_PROGRAM, news->id, &record))
        return;
    if (record.program.is_unjudged || news->is_unjudged) {
        record.program.is_unjudged = news->is_unjudged;
        record.program.judged_by = news->judged_by;
        store_put_record(ingest->store, &record, news->id, ingest->finder);
    }
    record_free(&record);
}

void ingest_program(const Ingest *ingest, const ProgramRecord *program)
{
    if (store_program_number(ingest->store, program->id) != 0) {
        if (!program->is_unjudged || program->encoding.size == 0)
            note_judged(ingest, program);
        return;
    }
    if (!has_new_edge(ingest, program) && !has_new_type(ingest, program) &&
        (!program->novelty || store_has_novelty(ingest->store, program->novelty)))
        return;
    ingest_publish_program(ingest, program,
                           store_add_program(ingest->store, program, ingest->second));
    ingest->stats->progress.corpus++;
}
