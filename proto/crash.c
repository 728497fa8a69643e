#include "proto/crash.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/text.h"

CrashId crash_id(uint64_t bucket)
{
    CrashId id;
    snprintf(id.text, sizeof id.text, "%0*" PRIx64, CRASH_ID_DIGITS, bucket & CRASH_ID_MASK);
    return id;
}

bool crash_id_parse(const char *id, uint64_t *digits)
{
    *digits = strtoull(id, NULL, 16);
    return strcasecmp(crash_id(*digits).text, id) == 0;
}

bool crash_is_listed(const CrashRecord *crash)
{
    return crash->reproduced > 0 && !crash_class_is_hidden(crash->class);
}

const char *crash_place(const CrashRecord *crash)
{
    /* One more than the innermost three is the caller of those helpers, which is at fault. */
    enum { INNERMOST = 3 };
    return crash->frames ? crash->frames[arrlen(crash->frames) > INNERMOST ? INNERMOST : 0] : "";
}

static char *kind_in_words(const char *kind)
{
    char *words = string_copy(strcmp(kind, "heap-use-after-free") == 0 ? "use after free" : kind);
    for (char *hyphen = words; (hyphen = strchr(hyphen, '-'));)
        *hyphen = ' ';
    return words;
}

char *crash_title(const CrashRecord *crash)
{
    /* For these, the kind is only the name of a signal, or a tool's word. */
    static const char *const names[CRASH_CLASS_COUNT] = {
        [CRASH_NULL_DEREFERENCE] = "null dereference",
        [CRASH_ASSERTION] = "failed assertion",
        [CRASH_OUT_OF_MEMORY] = "out of memory",
        [CRASH_DELIBERATE_ABORT] = "deliberate abort",
        [CRASH_UNINITIALIZED_READ] = "uninitialized read",
        [CRASH_LEAK] = "leak",
    };
    const char *name = names[crash->class] ? names[crash->class] : crash->kind;
    const Cause *cause = &crash->cause;
    const char *circumstance = cause->circumstance ? cause->circumstance : "";
    if (cause->call && *cause->call) {
        AUTO_FREE char *words = kind_in_words(name);
        return string_format("%s in %s%s", words, cause->call, circumstance);
    }
    if (!crash->frames)
        return string_copy(name);
    return string_format("%s in %s%s", name, crash_place(crash), circumstance);
}

void crash_set_cause(CrashRecord *crash, Cause cause)
{
    cause_free(&crash->cause);
    crash->cause = cause;
    if (cause.symptom)
        crash->bucket = hash_string(cause.key, crash_id(cause.symptom).text);
}

static char *copy_or_null(const char *string)
{
    return string ? string_copy(string) : NULL;
}

void crash_copy_cause(CrashRecord *crash, const Cause *cause)
{
    Cause copy = {cause->is_examined,
                  cause->key,
                  cause->symptom ? crash->bucket : 0,
                  copy_or_null(cause->call),
                  copy_or_null(cause->circumstance),
                  copy_or_null(cause->finding)};
    array_each (part, cause->pattern)
        arrput(copy.pattern, *part);
    crash_set_cause(crash, copy);
}

bool crash_is_refused(const CrashRecord *crash)
{
    return crash->refusal && *crash->refusal;
}

const char *crash_expectation(const CrashRecord *crash)
{
    static const char *const by_class[CRASH_CLASS_COUNT] = {
        [CRASH_LEAK] =
            "What the script allocates is freed once nothing refers to it, so that running "
            "it again and again takes no more memory.",
        [CRASH_UNINITIALIZED_READ] =
            "Nothing that the script does depends on memory that was never "
            "written.",
        [CRASH_UNDEFINED_BEHAVIOUR] = "The script ends or raises an exception, and no operation on "
                                      "the way is undefined in C.",
        [CRASH_WRONG_RESULT] = "The results that the report compares are the same.",
        [CRASH_STACK_EXHAUSTION] = "The script raises an exception before the stack runs out.",
        [CRASH_OUT_OF_MEMORY] = "The script ends, or raises an exception for lack of memory.",
        [CRASH_TIMEOUT] = "The script ends.",
    };
    return by_class[crash->class] ? by_class[crash->class]
                                  : "The script ends or raises an exception, and the interpreter "
                                    "does not crash.";
}

bool crash_is_better(const CrashRecord *crash, const CrashRecord *best)
{
    if (crash_is_listed(crash) != crash_is_listed(best))
        return crash_is_listed(crash);
    if ((crash->reproduced > 0) != (best->reproduced > 0))
        return crash->reproduced > 0;
    if (crash_is_refused(crash) != crash_is_refused(best))
        return !crash_is_refused(crash);
    if ((arrlen(crash->needs) == 0) != (arrlen(best->needs) == 0))
        return arrlen(crash->needs) == 0;
    if ((crash->reproduced == crash->attempts) != (best->reproduced == best->attempts))
        return crash->reproduced == crash->attempts;
    return crash->reproducer.script.size < best->reproducer.script.size;
}

const char *reproducer_variant(const Reproducer *reproducer)
{
    const char *variant = reproducer->options.variant;
    return variant && *variant ? variant : "sanitized";
}

const char *run_options_oracle(const RunOptions *options)
{
    return options->oracle && *options->oracle ? options->oracle : CRASH_ORACLE_NAME;
}

const char *run_options_site(const RunOptions *options)
{
    return options->site ? options->site : "";
}

RunOptions run_options_make(const char *variant, const char *oracle, const char *site)
{
    return (RunOptions){string_copy(variant), string_copy(oracle), string_copy(site)};
}

void run_options_free(RunOptions *options)
{
    free(options->variant);
    free(options->oracle);
    free(options->site);
    *options = (RunOptions){0};
}

uint64_t reproducer_hash(const Reproducer *reproducer)
{
    uint64_t hash = hash_text(text_of_buffer(&reproducer->script));
    hash = hash_string(hash, reproducer_variant(reproducer));
    hash = hash_string(hash, run_options_oracle(&reproducer->options));
    return hash_string(hash, run_options_site(&reproducer->options));
}

bool reproducer_equals(const Reproducer *one, const Reproducer *other)
{
    return reproducer_hash(one) == reproducer_hash(other);
}

void crash_cut_long_script(CrashRecord *crash)
{
    Buffer *script = &crash->reproducer.script;
    if (script->size <= CRASH_SCRIPT_SIZE_MAX)
        return;
    buffer_truncate(&crash->report, MIN(crash->report.size, REPORT_SIZE_MAX / 2));
    buffer_printf(&crash->report, "\nThe script had %zu bytes, and only its start is kept.\n",
                  script->size);
    buffer_truncate(script, CRASH_SCRIPT_SIZE_MAX);
    crash->reproduced = 0;
}
