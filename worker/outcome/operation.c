#include "worker/outcome/operation.h"

#include <stdio.h>

#include "common/containers.h"
#include "common/hash.h"

/* The kind of a function that the script has defined, whose source both sides have. */
#define CLOSURE_KIND "closure"

static void add_outline(const OutcomeRules *rules, const TopStatement *statements, size_t index,
                        const Trace *trace, Buffer *name)
{
    const TopStatement *statement = &statements[index];
    Text rest = statement_value(rules, statement), printed;
    if (line_prints(rules, rest, &printed))
        rest = printed;
    const char *end = rest.bytes;
    for (Token token; token_next(rules, &rest, &token); end = rest.bytes) {
        bool is_spaced = token.text.bytes > end, is_first = name->size == 0;
        bool is_attached =
            !is_spaced && !is_first && !(name->size == 1 && strchr("-+!~", *name->data));
        if (is_spaced && !is_first)
            buffer_add_byte(name, ' ');
        if (token_nesting(token) > 0) {
            char opener = token.text.bytes[0];
            for (int depth = 1; depth > 0 && token_next(rules, &rest, &token);)
                depth += token_nesting(token);
            buffer_add_string(name, opener == '['   ? "[]"
                                    : opener == '{' ? "{}"
                                    : is_attached   ? "()"
                                                    : "_");
        } else if (token.kind == TOKEN_WORD && (statement_variable(statement, token.text) >= 0 ||
                                                word_is_generated(token.text))) {
            Text kind = value_kind(trace_value_before(trace, statements, index, token.text));
            buffer_add_text(name, is_first && kind.size > 0 ? kind : text_of("_"));
        } else if (token.kind == TOKEN_NUMBER || token.kind == TOKEN_STRING) {
            buffer_add_byte(name, '_');
        } else if (!token_is_among(token, "$")) {
            buffer_add_text(name, token.text);
        }
    }
}

/* A printer escapes the question marks within a string. */
static bool is_opaque(Text value)
{
    return value.size == 0 || (memchr(value.bytes, '?', value.size) &&
                               !text_equals(value_kind(value), text_of(CLOSURE_KIND)));
}

Operation operation_of(const OutcomeRules *rules, const TopStatement *statements, size_t index,
                       const Trace *trace)
{
    const TopStatement *statement = &statements[index];
    Operation operation = {0};
    AUTO_BUFFER Buffer name = {0};
    add_outline(rules, statements, index, trace, &name);
    snprintf(operation.name, sizeof operation.name, "%s", name.size > 0 ? name.data : "_");
    operation.key = hash_string(0, operation.name);
    const char *start = statement_value(rules, statement).bytes;
    Text rest = text_after(statement->text, (size_t)(start - statement->text.bytes));
    bool is_first = true;
    for (Token token; token_next(rules, &rest, &token); is_first &= token.kind == TOKEN_MARK) {
        ptrdiff_t place = token.kind == TOKEN_WORD ? statement_variable(statement, token.text) : -1;
        Text value =
            place < 0 ? token.text : trace_value_before(trace, statements, index, token.text);
        if (place < 0 && token.kind == TOKEN_WORD && !word_is_generated(token.text))
            operation.key += hash_text(token.text);
        bool is_literal = token.kind == TOKEN_NUMBER || token.kind == TOKEN_STRING;
        bool is_result = value.size == 0 && (size_t)place < statement->set_count;
        if ((place < 0 && !is_literal) || is_result)
            continue;
        operation.has_unspecified_input |= rules_match(rules->inputs, value);
        if (is_literal || !is_opaque(value))
            operation.has_input = true;
        else if (is_first)
            operation.has_opaque_subject = true;
        else
            operation.has_opaque_argument = true;
    }
    return operation;
}
