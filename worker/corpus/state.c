#include "worker/corpus/state.h"

#include "proto/sweep.h"
#include "worker/target/extension.h"

bool state_open(FuzzState *state, const Build *build, SyncPort port, const atomic_bool *stop,
                Error *error)
{
    *state = (FuzzState){port, stop, build};
    if (!language_read_from_build(&state->language, build, error))
        return false;
    runner_open(&state->runner, build, &state->language, VARIANT_FAST, stop);
    state->model = model_new(&state->language, build->deny);
    state->model->has_extension = extension_read_strings(build, &state->model->extension_strings);
    state->corpus = corpus_new(state->model);
    return true;
}

void state_close(FuzzState *state)
{
    array_each (unjudged, state->unjudged)
        program_free(&unjudged->program);
    arrfree(state->unjudged);
    for (ptrdiff_t i = 0; i < hmlen(state->swept); i++)
        sweep_record_free(&state->swept[i].record);
    hmfree(state->swept);
    known_crashes_free(&state->crashes);
    focus_free(state->focus);
    corpus_free(state->corpus);
    model_free(state->model);
    runner_close(&state->runner);
    language_free(&state->language);
}

static void add_program(FuzzState *state, const ProgramRecord *record)
{
    Program program = {0};
    if (record->is_unjudged && !corpus_has_program(state->corpus, record->id) &&
        corpus_decode(state->model, &program, record))
        arrput(state->unjudged, ((UnjudgedProgram){record->id, program, record->judged_by}));
    else
        program_free(&program);
    CorpusAddition added = corpus_add(state->corpus, record);
    array_each (edge, record->edges) {
        if (added.last_call && !executor_has_seen(state->runner.executor, *edge))
            constraints_add_edge(&added.last_call->constraints, *edge);
        executor_mark_seen(state->runner.executor, *edge);
    }
    focus_add_program(state->focus, added, record->edges);
}

static void add_sweep(FuzzState *state, const SweepRecord *record)
{
    SweptSite site = {sweep_key(&record->attribute, record->site)};
    if (hmgeti(state->swept, site.key) < 0)
        hmputs(state->swept, site);
    sweep_merge(&hmgetp(state->swept, site.key)->record, record);
}

static void add(FuzzState *state, const Record *record)
{
    switch (record->kind) {
    case RECORD_PROGRAM:
        add_program(state, &record->program);
        break;
    case RECORD_TYPE:
        model_add_description(state->model, &record->type);
        focus_add_type(state->focus, model_find_type(state->model, text_of(record->type.name)));
        break;
    case RECORD_SIGNATURE:
        signatures_add_record(state->model, &record->signature);
        break;
    case RECORD_HINT:
        hints_add_record(state->model, &record->hint);
        break;
    case RECORD_CRASH:
    case RECORD_PENDING_CRASH:
        known_crashes_add(&state->crashes, record);
        break;
    case RECORD_SWEEP:
        add_sweep(state, &record->sweep);
        break;
    case RECORD_KIND_COUNT:
        break;
    }
}

void state_pull(FuzzState *state)
{
    const SyncPort *port = &state->port;
    for (const Record *record; (record = port->next(port->context));) {
        add(state, record);
        if (state->stop && *state->stop)
            return;
    }
}

void state_publish(FuzzState *state, Record record)
{
    if (record.kind == RECORD_PROGRAM)
        record.program.is_unjudged = !build_is_complete(state->build);
    state->port.publish(state->port.context, &record);
    state_pull(state);
}

void state_publish_hint(FuzzState *state, Attribute *attribute, Hint hint)
{
    if (hints_add(state->model, attribute, hint))
        state_publish(state, hint_record(attribute, hint));
}
