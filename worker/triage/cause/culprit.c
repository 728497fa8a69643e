#include "worker/triage/cause/culprit.h"

void source_without_line(const Trial *trial, Buffer *out, Text source, Text line)
{
    source_replace(out, source, text_after(line, line_indentation(line)),
                   trial->language->syntax.glue[GLUE_EMPTY]);
}

static Text header_of(const Text *lines, size_t index)
{
    for (size_t i = index; i-- > 0;)
        if (line_indentation(lines[i]) < MIN(line_indentation(lines[index]), lines[i].size))
            return lines[i];
    return NO_TEXT;
}

static bool raises(Trial *trial, Text script, Text more)
{
    const Run *run = trial_run(trial, script, more);
    return run->outcome == OUTCOME_RAISED && !trial_has_syntax_error(trial, run);
}

/* Whether the expression begins by naming the class that holds the line, as `A()` and `new A` do
 * for a line of `class A`. A call that only works on such an object does not. */
static bool instantiates(Trial *trial, Text expression, const Text *lines, Text line)
{
    Text top = NO_TEXT;
    array_each (other, lines)
        if (other->bytes < line.bytes && other->size > 0 && line_indentation(*other) == 0)
            top = *other;
    AUTO_ARRAY Text *defined = source_words(top), *words = source_words(expression);
    const char *open = memchr(expression.bytes, '(', expression.size);
    bool declares = arrlen(defined) > 1 && text_end(defined[0]) + 1 == defined[1].bytes &&
                    *text_end(defined[0]) == ' ';
    Text receiver = expression_call(statement_expression(expression)).receiver;
    declares = declares && (receiver.size == 0 || text_equals(receiver, defined[1]));
    bool names_it = false;
    for (size_t i = 0; declares && i < MIN(arrlenu(words), 2); i++)
        names_it |= text_equals(words[i], defined[1]) && (!open || words[i].bytes < open);
    AUTO_FREE char *type = names_it ? trial_type(trial, trial->setup, defined[1]) : NULL;
    return type && type_is_namespace(type);
}

/* The variable that is being defined when the spoilt set-up raises. */
static Text product_in_setup(Trial *trial, const Text *lines, Text spoilt, Text culprit)
{
    size_t added = spoilt.size - trial->setup.size;
    array_each (line, lines) {
        if (line->bytes <= culprit.bytes || line->bytes >= trial->last.bytes ||
            line_indentation(*line) > 0 ||
            !raises(trial, (Text){spoilt.bytes, text_end(*line) - trial->setup.bytes + added},
                    NO_TEXT))
            continue;
        const char *equals = memchr(line->bytes, '=', line->size);
        return equals && instantiates(trial, text_between(equals + 1, text_end(*line)), lines,
                                      culprit)
                   ? line_last_word(text_between(line->bytes, equals))
                   : NO_TEXT;
    }
    return NO_TEXT;
}

/* The first operand of the last statement that raises after the spoilt set-up, and only then. */
static Text product_in_last(Trial *trial, const Text *lines, Text spoilt, Text culprit)
{
    AUTO_ARRAY Text *operands = source_expressions(trial->last);
    AUTO_BUFFER Buffer definition = {0};
    Text whole = statement_expression(trial->last);
    array_each (operand, operands) {
        buffer_clear(&definition);
        trial_define(trial, &definition, *operand);
        if (operand->size != whole.size && expression_call(*operand).name.size > 0 &&
            instantiates(trial, *operand, lines, culprit) &&
            raises(trial, spoilt, text_of_buffer(&definition)) &&
            trial_outcome(trial, trial->setup, text_of_buffer(&definition)) == OUTCOME_RETURNED)
            return *operand;
    }
    return NO_TEXT;
}

static void find_moment(Trial *trial, const Text *lines, Culprit *culprit)
{
    Text word = line_last_word(culprit->line);
    culprit->kind = CULPRIT_CALLBACK;
    if (culprit->line.bytes >= trial->last.bytes) {
        /* It is a block that a call is given, or else a part of a definition or a loop. */
        if (expression_call(statement_expression(trial->last)).name.size == 0)
            culprit->kind = CULPRIT_IN_BODY;
        return;
    }
    AUTO_BUFFER Buffer buffer = {0};
    source_replace(&buffer, trial->setup, (Text){word.bytes + (*word.bytes == '$'), 0},
                   text_of("misspelt_"));
    Text spoilt = text_of_buffer(&buffer);
    const Run *run = trial_run(trial, spoilt, NO_TEXT);
    bool runs_in_setup = run->outcome != OUTCOME_RETURNED;
    if (!trial_has_syntax_error(trial, run))
        culprit->product = runs_in_setup ? product_in_setup(trial, lines, spoilt, culprit->line)
                                         : product_in_last(trial, lines, spoilt, culprit->line);
    if (culprit->product.size > 0)
        culprit->kind = CULPRIT_CONSTRUCTOR;
    else if (runs_in_setup || trial_outcome(trial, spoilt, trial->last) > OUTCOME_RAISED)
        culprit->kind = CULPRIT_IN_BODY;
}

/* Without its only line, a body may give a result that the caller refuses. At the top level an
 * exception more likely means that a variable is gone. */
Culprit culprit_find(Trial *trial)
{
    AUTO_ARRAY Text *lines = source_lines(trial->script);
    AUTO_BUFFER Buffer shorter = {0};
    Culprit best = {CULPRIT_NONE, NO_TEXT, NO_TEXT, NO_TEXT};
    bool best_returns = false;
    for (size_t i = arrlenu(lines); i-- > 0;) {
        Culprit culprit = {CULPRIT_STATEMENT, lines[i], header_of(lines, i), NO_TEXT};
        bool is_in_body = culprit.header.size > 0;
        if (source_trim(lines[i]).size == 0 ||
            text_equals(lines[i], trial->language->syntax.glue[GLUE_HEADER]) ||
            (!is_in_body && text_end(lines[i]) > trial->last.bytes))
            continue;
        source_without_line(trial, &shorter, trial->script, lines[i]);
        if (!is_in_body &&
            (best.kind ||
             trial_run(trial, text_of_buffer(&shorter), NO_TEXT)->outcome != OUTCOME_RETURNED))
            continue;
        Outcome outcome = trial_outcome(trial, text_of_buffer(&shorter), NO_TEXT);
        if (outcome > OUTCOME_RAISED)
            continue;
        if (is_in_body)
            find_moment(trial, lines, &culprit);
        bool returns = outcome == OUTCOME_RETURNED;
        /* What a body does comes before what it returns. */
        if (culprit.kind > best.kind || (culprit.kind == best.kind && returns && !best_returns) ||
            (culprit.kind == best.kind && !best_returns &&
             expression_call(statement_expression(best.line)).name.size == 0)) {
            best = culprit;
            best_returns = returns;
        }
    }
    return best;
}
