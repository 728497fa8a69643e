#include "worker/corpus/state.h"

#include "worker/model/signatures.h"

static void add_program(Library *library, const ProgramRecord *program)
{
    array_each (edge, program->edges)
        executor_mark_seen(library->executor, *edge);
    corpus_add(library->corpus, program);
}

static void add_crash(Library *library, const CrashRecord *crash)
{
    KnownCrash added = {crash->bucket, crash->script.size, crash->reproduced > 0,
                        crash->reproduced > 0 && !crash->needs};
    const KnownCrash *best = hmgetp_null(library->crashes, crash->bucket);
    int gain = best ? added.replays + added.is_sure - best->replays - best->is_sure : 1;
    if (gain > 0 || (gain == 0 && added.script_size < best->script_size))
        hmputs(library->crashes, added);
}

static void add(Library *library, const Record *record)
{
    switch (record->kind) {
    case RECORD_PROGRAM:
        add_program(library, &record->program);
        break;
    case RECORD_TYPE:
        knowledge_add_description(library->known, &record->type);
        break;
    case RECORD_SIGNATURE:
        signatures_add_record(library->known, &record->signature);
        break;
    case RECORD_HINT:
        hints_add_record(library->known, &record->hint);
        break;
    case RECORD_CRASH:
        add_crash(library, &record->crash);
        break;
    case RECORD_KIND_COUNT:
        break;
    }
}

void library_catch_up(Library *library)
{
    const Exchange *exchange = &library->exchange;
    for (const Record *record; (record = exchange->next(exchange->context));) {
        add(library, record);
        if (library->stop && *library->stop)
            return;
    }
}

void library_publish(Library *library, Record record)
{
    library->exchange.publish(library->exchange.context, &record);
    library_catch_up(library);
}

void library_hint(Library *library, Attribute *attribute, Hint hint)
{
    if (hints_add(library->known, attribute, hint))
        library_publish(library, hint_record(attribute, hint));
}
