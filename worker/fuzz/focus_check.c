#include "worker/fuzz/focus_check.h"

#include "common/clock.h"
#include "common/suggest.h"
#include "proto/record_schema.h"
#include "worker/corpus/focus_pattern.h"
#include "worker/fuzz/fuzzer.h"

enum { TRIAL_PROGRAMS = 15 * 1000, TRIAL_SECONDS = 20 };

typedef struct {
    char **texts;
    FocusPattern *patterns;
    FocusMatch *matches;
    EdgeLines lines;

    /* The trial, whose finds go nowhere. */
    Fuzzer *fuzzer;
    Record *records;
    size_t read;
    uint64_t programs, deadline;
    atomic_bool stop;
} Check;

static bool has_matched(const FocusMatch *match)
{
    return match->edges > 0 || match->methods > 0;
}

static bool may_be_method(const Check *check, size_t index)
{
    return check->patterns[index].method && !has_matched(&check->matches[index]);
}

static size_t count_methods(const Model *model, const FocusPattern *pattern)
{
    size_t count = 0;
    array_each (each, model->reflected.attributes) {
        const Attribute *attribute = *each;
        bool fits = focus_pattern_fits_method(pattern, "", attribute);
        /* It may be inherited, but only if the name is the same. */
        if (!fits && strstr(pattern->method, attribute->key.name))
            array_each (type, attribute->receivers)
                fits |= focus_pattern_fits_method(pattern, model->types[*type].name, attribute);
        count += fits;
    }
    return count;
}

static void publish(void *context, Record *record)
{
    arrput(((Check *)context)->records, *record);
}

static const Record *next(void *context)
{
    Check *check = context;
    return check->read < arrlenu(check->records) ? &check->records[check->read++] : NULL;
}

static void count(void *context, Counters *added)
{
    Check *check = context;
    check->programs += added->programs;
    counters_free(added);
    bool is_waiting = false;
    for (size_t i = 0; i < arrlenu(check->patterns); i++) {
        if (may_be_method(check, i))
            check->matches[i].methods =
                count_methods(fuzzer_model(check->fuzzer), &check->patterns[i]);
        is_waiting |= may_be_method(check, i);
    }
    if (!is_waiting || check->programs >= TRIAL_PROGRAMS || clock_microseconds() >= check->deadline)
        check->stop = true;
}

static bool totals(void *context, Counters *copy)
{
    (void)context, (void)copy;
    return false;
}

static bool try_fuzzing(Check *check, const Build *build, Error *error)
{
    check->fuzzer = fuzzer_new(build, (SyncPort){check, publish, next, count, totals},
                               (FuzzOptions){.focus = check->texts}, &check->stop, error);
    check->deadline = clock_microseconds() + TRIAL_SECONDS * ONE_SECOND;
    return check->fuzzer && fuzzer_run(check->fuzzer, error);
}

static bool awaits_instance(const Model *model, const FocusPattern *pattern)
{
    bool is_known = false;
    for (size_t i = FIRST_REAL_TYPE; i < model->type_count; i++) {
        const Type *type = &model->types[i];
        if (!focus_pattern_fits_owner(pattern, type->name))
            continue;
        if (type->is_described && strncmp(type->name, "Class#", strlen("Class#")) != 0)
            return false;
        is_known = true;
    }
    array_each (attribute, model->reflected.attributes)
        is_known |= (*attribute)->opcode != OP_METHOD &&
                    focus_pattern_fits_owner(pattern, (*attribute)->key.name);
    return is_known;
}

/* As users write them: with their owner if the pattern has one. */
static char **method_names(const Model *model, const FocusPattern *pattern)
{
    char **names = NULL;
    const char *sign = strchr(pattern->function, '#') ? "#" : ".";
    array_each (each, model->reflected.attributes) {
        const AttributeKey *key = &(*each)->key;
        const char *mark = strchr(key->owner, '#');
        arrput(names, (*each)->has_receiver && strchr(pattern->method, '.')
                          ? string_format("%s%s%s", mark ? mark + 1 : key->owner, mark ? "." : sign,
                                          key->name)
                          : string_copy(key->name));
    }
    return names;
}

static void add_nearest(Buffer *text, const char *kind, const Suggestion *suggestion)
{
    if (suggestion->nearest)
        buffer_printf(text, "%s the %s '%s'", text->size > 0 ? "," : "; nearest:", kind,
                      suggestion->nearest);
}

static void explain_file(const Check *check, const Build *build, const FocusPattern *pattern,
                         Error *reason)
{
    const EdgeLines *lines = &check->lines;
    if (shlen(lines->files) == 0) {
        fail(reason,
             "%s was built without the lines of its source; name a method%s, or add its source "
             "with 'specular target add NAME --source'",
             build->target, lines->places ? " or an exported function" : "");
        return;
    }
    Suggestion nearest = {basename(pattern->path)};
    const char *path = NULL;
    for (ptrdiff_t i = 0; i < shlen(lines->files); i++) {
        const char *file = lines->files[i].key;
        if (focus_pattern_fits_file(pattern, file)) {
            const uint32_t *edges = lines->files[i].value;
            fail(reason, "%s has edges only from line %u to %u", file, lines->places[edges[0]].line,
                 lines->places[arrlast(edges)].line);
            return;
        }
        suggestion_offer(&nearest, basename(file));
        path = nearest.nearest == basename(file) ? file : path;
    }
    fail(reason, "no file of that name has edges in %s; did you mean '%s'?", build->target, path);
}

static void explain_name(const Check *check, const Build *build, const FocusPattern *pattern,
                         Error *reason)
{
    Suggestion function = {pattern->function}, method = function;
    AUTO_STRINGS char **names = method_names(fuzzer_model(check->fuzzer), pattern);
    array_each (name, names)
        suggestion_offer(&method, *name);
    array_each (place, check->lines.places)
        if (place == check->lines.places || strcmp(place->function, place[-1].function) != 0)
            suggestion_offer(&function, place->function);
    AUTO_BUFFER Buffer nearest = {0};
    bool is_method = !function.nearest || method.distance <= function.distance;
    add_nearest(&nearest, is_method ? "method" : "function", is_method ? &method : &function);
    add_nearest(&nearest, is_method ? "function" : "method", is_method ? &function : &method);
    fail(reason, "%s has no such file, function or method%s%s", build->target,
         buffer_string(&nearest),
         strchr(pattern->method, '.') ? "" : "; write a rare class's method as Class#method");
}

static void conclude(Check *check, const Build *build, size_t index)
{
    const FocusPattern *pattern = &check->patterns[index];
    FocusMatch *match = &check->matches[index];
    if (has_matched(match))
        return;
    if (!pattern->method)
        explain_file(check, build, pattern, &match->reason);
    else if (!(match->is_open = awaits_instance(fuzzer_model(check->fuzzer), pattern)))
        explain_name(check, build, pattern, &match->reason);
}

bool focus_check(const Build *build, char **patterns, FocusMatch *matches, Error *error)
{
    Check check = {patterns, .matches = matches};
    edge_lines_read(&check.lines, build->folder);
    bool needs_trial = false;
    for (size_t i = 0; i < arrlenu(patterns); i++) {
        AUTO_ARRAY uint32_t *edges = NULL;
        arrput(check.patterns, focus_pattern_read(patterns[i]));
        focus_pattern_find_edges(&check.patterns[i], &check.lines, &edges);
        matches[i] = (FocusMatch){arrlenu(edges)};
        needs_trial |= may_be_method(&check, i);
    }
    bool ok = !needs_trial || try_fuzzing(&check, build, error);
    for (size_t i = 0; ok && i < arrlenu(patterns); i++)
        conclude(&check, build, i);
    fuzzer_free(check.fuzzer);
    records_free(check.records);
    array_each (pattern, check.patterns)
        focus_pattern_free(pattern);
    arrfree(check.patterns);
    edge_lines_free(&check.lines);
    return ok;
}
