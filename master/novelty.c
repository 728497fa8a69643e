/* Which programs join the corpus. */
#include "common/containers.h"
#include "master/intake.h"
#include "master/store/corpus.h"
#include "master/store/journal.h"
#include "master/store/maps.h"

static bool has_new_edge(const Intake *intake, const ProgramRecord *program)
{
    array_each (edge, program->edges)
        if (!intake->reached[*edge])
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

static bool has_new_type(const Intake *intake, const char **types)
{
    array_each (name, types) {
        TypeRow type = store_find_type(intake->store, *name);
        if (type.programs == 0 && has_room(intake, &type))
            return true;
    }
    return false;
}

static void count_types(const Intake *intake, const char **types)
{
    array_each (name, types) {
        TypeRow type = store_find_type(intake->store, *name);
        if (!has_room(intake, &type))
            continue;
        intake->figures->progress.types += !type.known;
        type.programs++;
        store_put_type(intake->store, *name, &type);
    }
}

void intake_edges(const Intake *intake, const ProgramRecord *program)
{
    array_each (edge, program->edges) {
        if (intake->reached[*edge])
            continue;
        intake->reached[*edge] = true;
        intake->figures->progress.edges++;
        store_add_edge(intake->store, *edge, program->id);
    }
}

static void keep(const Intake *intake, const ProgramRecord *program, const char **types)
{
    Record shared = {RECORD_PROGRAM, .program = *program};
    shared.program.source = (Buffer){0};
    store_put_record(intake->store, &shared, program->id, intake->finder);
    store_add_program(intake->store, program, intake->second);
    intake->figures->progress.corpus++;
    intake_edges(intake, program);
    count_types(intake, types);
}

void intake_program(const Intake *intake, const ProgramRecord *program)
{
    if (store_has_record(intake->store, RECORD_PROGRAM, program->id))
        return;
    const char **types = distinct_types(program);
    if (has_new_edge(intake, program) || has_new_type(intake, types) ||
        (program->novelty && !store_has_novelty(intake->store, program->novelty)))
        keep(intake, program, types);
    arrfree(types);
}
