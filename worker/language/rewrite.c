#include "worker/language/rewrite.h"

#include "common/containers.h"
#include "common/strlist.h"
#include "common/suggest.h"
#include "worker/language/parser.h"

/* `every` can multiply a script's size. */
enum { RESULT_SIZE_MAX = 64 * 1024 };

enum { KEY_WRITE = STEP_KINDS, KEY_ABOVE, KEY_COUNT };

static const char *const keys[KEY_COUNT] = {"find", "also", "every", "unless", "write", "above"};

/* The holes of `every` and `unless` are their own; the others last to the end of the rewrite. */
static bool check_rewrite(const Rewrite *rewrite, Error *error)
{
    Binding *bindings = NULL;
    bool ok = true;
    array_each (step, rewrite->steps) {
        size_t count = arrlenu(bindings);
        ok = ok && code_pattern_check(step->pattern, &bindings, error);
        array_each (choice, step->choices)
            ok = ok && code_pattern_check_filling(*choice, &bindings, error);
        ok = ok && code_pattern_check_filling(step->above, &bindings, error);
        if (step->kind >= STEP_EVERY)
            bindings_truncate(&bindings, count);
    }
    bindings_truncate(&bindings, 0);
    return ok;
}

static bool fail_unknown_key(const char *key, Error *error)
{
    Suggestion suggestion = {.typed = key};
    for (size_t i = 0; i < KEY_COUNT; i++)
        suggestion_offer(&suggestion, keys[i]);
    return fail(error, "unknown key '%s' in a rewrite; did you mean '%s'?", key,
                suggestion.nearest);
}

bool rewrites_read(Rewrite **rewrites, const ConfigEntry *entry, Text value, Error *error)
{
    size_t key = text_index(text_of(entry->key), keys, KEY_COUNT);
    if (key == KEY_COUNT)
        return fail_unknown_key(entry->key, error);
    if (key == STEP_FIND)
        arrput(*rewrites, ((Rewrite){.choice_count = 1}));
    if (!*rewrites)
        return fail(error, "a rewrite begins with 'find'");
    Rewrite *rewrite = &arrlast(*rewrites);
    if (key < STEP_KINDS)
        arrput(rewrite->steps, ((RewriteStep){(StepKind)key, value, .above = NO_TEXT}));
    RewriteStep *step = &arrlast(rewrite->steps);
    if (key >= STEP_KINDS && step->kind == STEP_UNLESS)
        return fail(error, "'%s' cannot follow 'unless'", entry->key);
    if (key == KEY_ABOVE && step->above.size > 0)
        return fail(error, "this step has an 'above' already; write \\n between its lines");
    if (key == KEY_ABOVE)
        step->above = value;
    if (key == KEY_WRITE)
        arrput(step->choices, value);
    rewrite->choice_count = MAX(rewrite->choice_count, arrlenu(step->choices));
    return check_rewrite(rewrite, error);
}

void rewrites_free(Rewrite *rewrites)
{
    array_each (rewrite, rewrites) {
        array_each (step, rewrite->steps)
            arrfree(step->choices);
        arrfree(rewrite->steps);
    }
    arrfree(rewrites);
}

bool rewrite_find(const Rewrite *rewrite, Text script, size_t from, CodeSpan *match)
{
    Binding *bindings = NULL;
    bool is_found = code_pattern_find(rewrite->steps[0].pattern, script, from, SEARCH_IN_CODE,
                                      &bindings, match);
    bindings_truncate(&bindings, 0);
    return is_found;
}

static void add_lines_but_blank_ones(Buffer *out, Text lines)
{
    while (lines.size > 0) {
        const char *start = lines.bytes;
        Text line = text_split(&lines, '\n');
        if (strspn(line.bytes, BLANKS) < line.size)
            buffer_add(out, start, (size_t)(lines.bytes - start));
    }
}

/* Edits the script at a match, whose end it moves to the end of what it wrote. */
static bool edit(const RewriteStep *step, size_t choice, Binding **bindings, Buffer *script,
                 CodeSpan *match)
{
    Text old = text_of_buffer(script);
    size_t line = code_line_start(old, match->start);
    size_t indent = source_indentation(old, match->start);
    AUTO_BUFFER Buffer lines = {0};
    bool ok = true;
    if (step->above.size > 0) {
        buffer_add(&lines, old.bytes + line, indent);
        ok = code_pattern_fill(step->above, old, indent, bindings, &lines);
        buffer_add_byte(&lines, '\n');
    }
    buffer_add(&lines, old.bytes + line, (step->choices ? match->start : match->end) - line);
    if (step->choices)
        ok = ok && code_pattern_fill(step->choices[MIN(choice, arrlenu(step->choices) - 1)], old,
                                     indent, bindings, &lines);
    Text after = text_after(old, match->end);
    Text rest = after;
    text_split(&rest, '\n');
    buffer_add(&lines, after.bytes, after.size - rest.size);

    Buffer edited = {0};
    buffer_add(&edited, old.bytes, line);
    add_lines_but_blank_ones(&edited, text_of_buffer(&lines));
    buffer_add_text(&edited, rest);
    match->end = MAX(edited.size - MIN(after.size, edited.size), line);
    buffer_free(script);
    *script = edited;
    return ok && script->size <= RESULT_SIZE_MAX;
}

static bool apply_step(const RewriteStep *step, size_t from, size_t choice, Binding **bindings,
                       Buffer *script)
{
    SearchScope scope = step->kind >= STEP_EVERY ? SEARCH_ANYWHERE : SEARCH_IN_CODE;
    size_t count = arrlenu(*bindings);
    for (CodeSpan match;
         code_pattern_find(step->pattern, text_of_buffer(script), from, scope, bindings, &match);) {
        bool is_empty = match.start == match.end;
        if (step->kind == STEP_UNLESS || !edit(step, choice, bindings, script, &match))
            return false;
        if (step->kind != STEP_EVERY)
            return true;
        bindings_truncate(bindings, count);
        from = match.end + is_empty;
    }
    return step->kind >= STEP_EVERY;
}

bool rewrite_apply(const Rewrite *rewrite, Text script, CodeSpan match, size_t choice, Buffer *out)
{
    Binding *bindings = NULL;
    bool ok = true;
    buffer_set_text(out, script);
    array_each (step, rewrite->steps)
        ok = ok &&
             apply_step(step, step->kind == STEP_FIND ? match.start : 0, choice, &bindings, out);
    bindings_truncate(&bindings, 0);
    return ok;
}
