#include "worker/triage/cause/call_name.h"

#include "common/controls.h"
#include "worker/model/model.h"

enum { STATEMENT_SHOWN_MAX = 50 };

static char *qualified_name(Trial *trial, Call call)
{
    AUTO_FREE char *type =
        call.receiver.size > 0 ? trial_type(trial, trial->setup, call.receiver) : string_copy("");
    const char *mark = config_get(&trial->language->config, "language", "member");
    Text owner = type_is_namespace(type) ? name_last_word(type) : text_of(type);
    if (!mark || (type_is_namespace(type) && strcmp(mark, "#") == 0))
        mark = ".";
    return string_format("%.*s%s%.*s", (int)owner.size, owner.bytes, *type ? mark : "",
                         (int)call.name.size, call.name.bytes);
}

/* In `print(list.sort())`, the inner call may be the one that crashes. */
static Text crashing_expression(Trial *trial)
{
    Text whole = statement_expression(trial->last);
    AUTO_ARRAY Text *parts = source_expressions(whole);
    AUTO_BUFFER Buffer definition = {0};
    array_each (part, parts) {
        buffer_clear(&definition);
        trial_define(trial, &definition, *part);
        if (part->size < whole.size && expression_call(*part).name.size > 0 &&
            trial_run(trial, trial->setup, text_of_buffer(&definition))->outcome >=
                OUTCOME_HEAP_DAMAGED)
            return *part;
    }
    return whole;
}

/* Some languages must assign a value that nothing uses. */
static Text without_discard(const Trial *trial, Text statement)
{
    Text discard = trial->language->syntax.glue[GLUE_DISCARD], prefix = text_split(&discard, '{');
    if (prefix.size == 0 || statement.size < prefix.size + strlen("[]") ||
        memcmp(statement.bytes, prefix.bytes, prefix.size) != 0)
        return statement;
    Text value = text_after(statement, prefix.size);
    return *value.bytes == '[' && text_end(value)[-1] == ']'
               ? text_between(value.bytes + 1, text_end(value) - 1)
               : value;
}

char *call_name(Trial *trial)
{
    Text expression = crashing_expression(trial);
    Call call = expression_call(expression);
    Text statement = without_discard(trial, source_trim(trial->last));
    /* Its name says nothing to the reader, unless it stands for a class. */
    if (trial_calls_own_function(trial, expression)) {
        AUTO_FREE char *type =
            call.name.size > 0 ? trial_type(trial, trial->setup, call.name) : string_copy("");
        return text_copy(type_is_namespace(type) ? name_last_word(type) : NO_TEXT);
    }
    if (call.name.size > 0)
        return qualified_name(trial, call);
    bool fits = statement.size <= STATEMENT_SHOWN_MAX && !has_controls(statement) &&
                !memchr(statement.bytes, '\n', statement.size);
    return text_copy(fits ? statement : NO_TEXT);
}

char *call_circumstance(const Culprit *culprit)
{
    Text name = expression_call(statement_expression(culprit->line)).name;
    if (culprit->kind == CULPRIT_CONSTRUCTOR)
        return string_copy(" with a half-made object");
    if (culprit->kind == CULPRIT_CALLBACK && name.size == 0)
        return string_copy(" with a callback");
    if (name.size == 0 || culprit->kind == CULPRIT_IN_BODY)
        return string_copy("");
    return string_format(culprit->kind == CULPRIT_CALLBACK ? " when a callback calls %.*s"
                                                           : " after %.*s",
                         (int)name.size, name.bytes);
}
