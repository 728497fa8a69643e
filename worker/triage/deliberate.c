#include "worker/triage/deliberate.h"

#include <ctype.h>

#include "common/hash.h"
#include "worker/program/builder.h"

enum { SAMPLE_MILLISECONDS = 2000, SAMPLE_ARGUMENTS_MAX = 3 };

/* The arguments of a sample call are all one of these. */
static const struct {
    Opcode opcode;
    const char *text;
} LITERALS[] = {
    {OP_INTEGER, "1"}, {OP_STRING, "a"}, {OP_INTEGER, "0"}, {OP_NIL, ""}, {OP_ARRAY, ""},
};

typedef struct AbortVerdict {
    Attribute *key;
    uint64_t site; /* where it aborts on purpose, or 0 if it does not */
    uint64_t bucket;
    Buffer script; /* its shortest call that does */
} AbortVerdict;

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool script_names(const CrashRecord *crash, const Attribute *attribute)
{
    const char *script = buffer_string(&crash->reproducer.script), *name = attribute->key.name;
    for (const char *at = script; *at && (at = strstr(at, name)); at++)
        if ((at == script || !is_in_word(at[-1])) && !is_in_word(at[strlen(name)]))
            return true;
    return false;
}

/* The global `os` for the owner "Module#os". A language may wrap more words around the name. */
static const Attribute *find_global(const Model *model, const char *owner)
{
    const char *mark = strchr(owner, '#');
    const Attribute *found = NULL;
    array_each (global, model->types[GLOBAL_TYPE].choices.attributes)
        if (mark && (*global)->opcode != OP_FUNCTION && strstr((*global)->key.name, mark + 1) &&
            (!found || strlen((*global)->key.name) < strlen(found->key.name)))
            found = *global;
    return found;
}

static Variable add_receiver(Builder *builder, const Model *model, const Attribute *attribute)
{
    const Attribute *global = find_global(model, attribute->key.owner);
    if (global)
        return builder_add(builder, global->opcode, attribute_text(global), NULL, 0);
    return array_contains(attribute->receivers, model->literal_types[OP_NIL])
               ? builder_add(builder, OP_NIL, NO_TEXT, NULL, 0)
               : NO_VARIABLE;
}

/* Returns false if the call needs an object, or the language lacks the literal. */
static bool write_sample(const Model *model, const Attribute *attribute, size_t arguments,
                         size_t literal, Buffer *script)
{
    const Syntax *syntax = &model->language->syntax;
    Program program = {0};
    Builder builder = {0};
    Variable operands[1 + SIGNATURE_ARGUMENTS_MAX] = {0};
    size_t count = 0;
    builder_start(&builder, &program);
    if (attribute->has_receiver)
        operands[count++] = add_receiver(&builder, model, attribute);
    bool ok = operands[0] != NO_VARIABLE && syntax_has(syntax, LITERALS[literal].opcode);
    if (ok) {
        while (arguments-- > 0)
            operands[count++] = builder_add(&builder, LITERALS[literal].opcode,
                                            text_of(LITERALS[literal].text), NULL, 0);
        builder_add(&builder, attribute->opcode, attribute_text(attribute), operands, count);
        lift_program(&(Lifter){syntax, STYLE_READABLE}, &program, script);
    }
    builder_free(&builder);
    program_free(&program);
    return ok;
}

static bool replay(const AbortJudge *judge, const Buffer *script, CrashRecord *crash)
{
    ReplayOptions options = {VARIANT_SANITIZED, SAMPLE_MILLISECONDS, .skips_shutdown = true};
    return replayer_run(judge->replayer, text_of_buffer(script), options, crash);
}

typedef enum { SAMPLE_ABORTED, SAMPLE_MISCOUNTED, SAMPLE_REFUSED, SAMPLE_OTHER } SampleResult;

/* The first abort goes into the verdict, and the later ones must be at its site. */
static SampleResult run_sample(const AbortJudge *judge, const Buffer *script, AbortVerdict *verdict)
{
    CrashRecord crash;
    if (replay(judge, script, &crash)) {
        if (!verdict->site && crash.abort_site) {
            *verdict = (AbortVerdict){verdict->key, crash.abort_site, crash.bucket};
            buffer_add_text(&verdict->script, text_of_buffer(script));
        }
        bool is_alike = crash.abort_site && crash.abort_site == verdict->site;
        crash_record_free(&crash);
        return is_alike ? SAMPLE_ABORTED : SAMPLE_OTHER;
    }
    const Run *run = replayer_last_run(judge->replayer, VARIANT_SANITIZED);
    Match match;
    if (run->outcome != OUTCOME_RAISED)
        return SAMPLE_OTHER;
    ErrorKind kind =
        language_classify(&judge->state->language, text_of_buffer(&run->error), &match);
    return kind == ERROR_ARITY ? SAMPLE_MISCOUNTED : SAMPLE_REFUSED;
}

/* A call that refuses some arguments may work with others that were not tried. It passes only if
 * those are optional, as a message is: it aborts both without and with them. A nil may stand for
 * none. */
static AbortVerdict try_attribute(const AbortJudge *judge, Attribute *attribute)
{
    AbortVerdict verdict = {attribute};
    AUTO_BUFFER Buffer script = {0};
    size_t results[SAMPLE_OTHER + 1] = {0}, least = (size_t)attribute->min_arity;
    size_t most = attribute->max_arity == ARITY_UNBOUNDED ? MAX(least, SAMPLE_ARGUMENTS_MAX)
                                                          : (size_t)attribute->max_arity;
    bool aborts_bare = false, aborts_with_value = false;
    for (size_t arguments = least; arguments <= most; arguments++) {
        for (size_t i = 0; i < (arguments > 0 ? COUNT_OF(LITERALS) : 1); i++) {
            if (results[SAMPLE_OTHER] > 0 ||
                !write_sample(judge->state->model, attribute, arguments, i, &script))
                continue;
            SampleResult result = run_sample(judge, &script, &verdict);
            bool aborts = result == SAMPLE_ABORTED;
            results[result]++;
            aborts_bare |= aborts && arguments == 0;
            aborts_with_value |= aborts && arguments > 0 && LITERALS[i].opcode != OP_NIL;
        }
    }
    if (results[SAMPLE_OTHER] > 0 ||
        (results[SAMPLE_REFUSED] > 0 && !(aborts_bare && aborts_with_value)))
        verdict.site = 0;
    return verdict;
}

static const AbortVerdict *verdict_on(AbortJudge *judge, Attribute *attribute)
{
    if (hmgeti(judge->verdicts, attribute) < 0) {
        AbortVerdict verdict = try_attribute(judge, attribute);
        hmputs(judge->verdicts, verdict);
        if (verdict.site)
            state_publish_hint(judge->state, attribute, hint_of_denial(DENIAL_ABORTS));
    }
    return hmgetp(judge->verdicts, attribute);
}

static bool may_abort_on_purpose(const Attribute *attribute)
{
    Opcode opcode = attribute->opcode;
    return attribute->is_usable && !attribute->signatures.all &&
           (opcode == OP_FUNCTION || opcode == OP_METHOD || opcode == OP_STATIC_METHOD);
}

/* A script may reach a function without its name. The whole bucket must then be the same. */
static const AbortVerdict *find_cause(AbortJudge *judge, const CrashRecord *crash)
{
    const Model *model = judge->state->model;
    /* Publishing a hint may add attributes. */
    for (size_t i = 0; i < arrlenu(model->attributes); i++) {
        Attribute *attribute = model->attributes[i];
        bool is_named = may_abort_on_purpose(attribute) && script_names(crash, attribute);
        if (!is_named && !(attribute->denial == DENIAL_ABORTS && attribute_is_denied(attribute)))
            continue;
        const AbortVerdict *verdict = verdict_on(judge, attribute);
        if (verdict->site == crash->abort_site && (is_named || verdict->bucket == crash->bucket))
            return verdict;
    }
    return NULL;
}

bool abort_judge_excuses(AbortJudge *judge, CrashRecord *crash)
{
    const AbortVerdict *cause = judge->state && crash->abort_site ? find_cause(judge, crash) : NULL;
    CrashRecord alone;
    if (!cause || !replay(judge, &cause->script, &alone))
        return false;
    crash_record_free(crash);
    *crash = alone;
    crash->class = CRASH_DELIBERATE_ABORT;
    crash->bucket = hash_string(cause->site, crash_class_name(crash->class));
    crash->reproduced = crash->attempts = 1;
    arrins(crash->frames, 0, string_copy(cause->key->key.name));
    buffer_add_text(&crash->reproducer.script, text_of_buffer(&cause->script));
    return true;
}

void abort_judge_free(AbortJudge *judge)
{
    for (ptrdiff_t i = 0; i < hmlen(judge->verdicts); i++)
        buffer_free(&judge->verdicts[i].script);
    hmfree(judge->verdicts);
}
