#include "worker/triage/offline.h"

#include "worker/minimize/lines.h"
#include "worker/triage/retest.h"

enum { TRIES = 3, REDUCING_SECONDS = 600, EXCEPTION_SHOWN_MAX = 200 };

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
    verifier_try_binaries(bench->verifier);
    if (verifier_check(bench->verifier, error))
        return bench;
    bench_close(bench);
    return NULL;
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

bool bench_retest(Bench *bench, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                  Error *error)
{
    if (!bench_examine(bench, text_of_buffer(&old->script), false, now, error))
        return false;
    Outcome outcome = verifier_last_run(bench->verifier, BINARY_SANITIZED)->outcome;
    if (now->kind || outcome == OUTCOME_RETURNED)
        return true;
    Text exception = text_of(bench_exception(bench));
    exception = text_split(&exception, '\n');
    if (outcome != OUTCOME_RAISED)
        buffer_add_string(doubt, "exits, and was not seen to reach the faulty call");
    else if (!retest_reaches_fault(&bench->lab, verifier_build(bench->verifier), old))
        buffer_printf(doubt, "raises, and was not seen to reach the faulty call: %.*s",
                      (int)MIN(exception.size, EXCEPTION_SHOWN_MAX), exception.bytes);
    return lab_check(&bench->lab, error);
}
