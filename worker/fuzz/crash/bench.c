#include "worker/fuzz/crash/bench.h"

#include "worker/fuzz/crash/lines.h"
#include "worker/fuzz/lab.h"

enum { TRIES = 3, REDUCING_SECONDS = 600, RERUN_MILLISECONDS = 500 };

struct Bench {
    Language language;
    Lab lab;
    Verifier *verifier;
    Patience patience;
    Reducer *reducer;
    void *context;
};

Bench *bench_open(const Build *build, uint32_t seconds, Error *error)
{
    Bench *bench = allocate(sizeof *bench);
    char *folder = string_format("%s/language", build->folder);
    bool ok = language_read(&bench->language, folder, error);
    free(folder);
    if (!ok) {
        free(bench);
        return NULL;
    }
    lab_open(&bench->lab, build, &bench->language, BINARY_FAST, NULL);
    bench->verifier = verifier_new(build, NULL);
    bench->patience = (Patience){TRIES, seconds * 1000, REDUCING_SECONDS};
    bench->reducer = reduce_by_lines;
    return bench;
}

void bench_close(Bench *bench)
{
    if (!bench)
        return;
    verifier_free(bench->verifier);
    lab_close(&bench->lab);
    language_free(&bench->language);
    free(bench);
}

void bench_reduce_with(Bench *bench, Reducer *reducer, void *context)
{
    bench->reducer = reducer;
    bench->context = context;
}

bool bench_examine(Bench *bench, Text script, bool minimizes, CrashRecord *crash, Error *error)
{
    Inquest inquest;
    *crash = (CrashRecord){0};
    if (inquest_open(&inquest, bench->verifier, script, bench->patience)) {
        if (minimizes)
            inquest_reduce(&inquest, bench->reducer, bench->context);
        *crash = inquest_close(&inquest);
    }
    if (verifier_check(bench->verifier, error))
        return true;
    crash_record_free(crash);
    return false;
}

const char *bench_exception(const Bench *bench)
{
    const Run *run = verifier_last_run(bench->verifier, BINARY_SANITIZED);
    return run->outcome == OUTCOME_RAISED ? buffer_string(&run->error) : "";
}

bool bench_found_syntax_error(const Bench *bench)
{
    Match match;
    return language_classify(&bench->language, text_of(bench_exception(bench)), &match) ==
           MISTAKE_SYNTAX;
}

bool bench_rerun(Bench *bench, ProgramRecord *program, Error *error)
{
    Run *run = &bench->lab.run;
    buffer_clear(&run->script);
    buffer_add_text(&run->script, text_of_buffer(&program->source));
    run->flags = RUN_FRESH | RUN_EDGES;
    run->milliseconds = RERUN_MILLISECONDS;
    lab_run(&bench->lab, run, 1);
    program->raises = run->outcome != OUTCOME_RETURNED;
    array_clear(program->edges);
    if (run->outcome <= OUTCOME_RAISED) {
        program->microseconds = run->microseconds;
        array_each (edge, run->edges)
            arrput(program->edges, *edge);
    }
    return lab_check(&bench->lab, error);
}
