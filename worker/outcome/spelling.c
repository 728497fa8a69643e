#include "worker/outcome/spelling.h"

#include <ctype.h>
#include <stdio.h>

#include "common/containers.h"
#include "worker/program/template.h"

enum {
    HOT_TURNS = 200,
    /* What each further way adds. */
    MORE_TURNS = 37,
    MORE_ITEMS = 3,
    MORE_LITTER = 173,
};

const Comparison COMPARISONS[COMPARISON_COUNT] = {
    [COMPARE_VARIABLES] = {"variables",
                           {"with each constant passed through a function", "with constants"},
                           SIDE_EXPECTED},
    [COMPARE_HELD] = {"held",
                      {"with fresh values", "with equal values that were made another way"},
                      SIDE_ACTUAL},
    [COMPARE_METHOD] = {"method", {"by calling the method", "by the operator"}, SIDE_EXPECTED},
    [COMPARE_CONSTANTS] = {"constants",
                           {"in a small function", "in a function with many constants"},
                           SIDE_ACTUAL,
                           true},
    [COMPARE_LOCALS] = {"locals",
                        {"in a small function", "in a function with many locals"},
                        SIDE_ACTUAL,
                        true},
    [COMPARE_HOT] = {"hot", {"in the first call", "in a later call"}, SIDE_ACTUAL, true, true},
    [COMPARE_OPTIMIZER] = {"optimizer",
                           {"without the optimizer", "in a later call, with the optimizer"},
                           SIDE_ACTUAL,
                           true,
                           true},
    [COMPARE_AGAINST] = {"against", {"", ""}, SIDE_ACTUAL},
};

bool comparison_is_spelled(const OutcomeRules *rules, ComparisonId comparison)
{
    static const char *const keys[COMPARISON_COUNT] = {
        [COMPARE_VARIABLES] = "literal", [COMPARE_HELD] = "literal", [COMPARE_METHOD] = "call",
        [COMPARE_CONSTANTS] = "item",    [COMPARE_LOCALS] = "item",
    };
    const Comparison *spec = &COMPARISONS[comparison];
    return rules_exist(rules) &&
           (!keys[comparison] || rules_get(rules, spec->name, keys[comparison]).size > 0) &&
           (!spec->is_in_function || rules_get(rules, "outcome", "function").size > 0) &&
           (!spec->is_hot || rules_get(rules, "outcome", "again").size > 0) &&
           (comparison != COMPARE_OPTIMIZER || rules->unoptimized_arguments ||
            rules->unoptimized_statements);
}

void spell_template(Buffer *out, Text template, Text value, Text text)
{
    template_fill(out, template, (Filling){[PIECE_VALUE] = value, [PIECE_TEXT] = text});
}

static void spell_with_number(Buffer *out, Text template, long number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%ld", number);
    spell_template(out, template, NO_TEXT, text_of(digits));
}

void spell_variable(const OutcomeRules *rules, Text name, Buffer *out)
{
    const Text *glue = rules->language->syntax.glue;
    AUTO_BUFFER Buffer variable = {0};
    spell_template(&variable, glue[GLUE_VARIABLE], NO_TEXT, name);
    spell_template(out, glue[GLUE_READ].size > 0 ? glue[GLUE_READ] : text_of("{value}"),
                   text_of_buffer(&variable), NO_TEXT);
}

void spell_operation(Buffer *out, Text template, Text operator, const Text * operands)
{
    for (Piece piece; template_next(&template, &piece);) {
        if (piece.kind == PIECE_OPERAND && piece.number < 2)
            buffer_add_text(out, operands[piece.number]);
        else
            buffer_add_text(out, piece.kind == PIECE_TEXT ? operator : piece.source);
    }
}

static void add_line(Buffer *out, Text line)
{
    buffer_add_text(out, line);
    if (line.size > 0 && line.bytes[line.size - 1] != '\n')
        buffer_add_byte(out, '\n');
}

/* What stands before {body} on its line comes before each line of the body. */
static void add_around(Buffer *out, Text template, Text body, Text text)
{
    while (template.size > 0) {
        Text line = text_split(&template, '\n');
        const char *hole = memmem(line.bytes, line.size, "{body}", strlen("{body}"));
        if (!hole) {
            spell_template(out, line, NO_TEXT, text);
            buffer_add_byte(out, '\n');
        }
        for (Text rest = hole ? body : NO_TEXT; rest.size > 0; buffer_add_byte(out, '\n')) {
            buffer_add(out, line.bytes, (size_t)(hole - line.bytes));
            buffer_add_text(out, text_split(&rest, '\n'));
        }
    }
}

/* Literals. */

typedef struct {
    const OutcomeRules *rules;
    Text template;
    bool is_doubled, enters_sources;
    Buffer *out;
} Wrapping;

static void add_wrapped(const Wrapping *wrapping, Text literal)
{
    AUTO_BUFFER Buffer once = {0};
    spell_template(wrapping->is_doubled ? &once : wrapping->out, wrapping->template, literal,
                   NO_TEXT);
    if (wrapping->is_doubled)
        spell_template(wrapping->out, wrapping->template, text_of_buffer(&once), NO_TEXT);
}

/* Only there can a call take a literal's place in every language. */
static bool is_operand(Token before, Text literal, Text after)
{
    bool is_spaced = before.text.size > 0 && literal.bytes[-1] == ' ';
    int next = after.size > 0 ? (unsigned char)after.bytes[0] : '\n';
    if (!next || !strchr(" ,)];\r\n", next))
        return false;
    if (before.kind == TOKEN_WORD)
        return is_spaced && text_lists(text_of("and or not return"), before.text);
    /* A sign binds more loosely than a power. */
    if (literal.bytes[0] == '-')
        return next != ' ' && token_is_among(before, is_spaced ? "([,=" : "([");
    return token_is_among(before, is_spaced ? "([,=+-*/%&|^<>~" : "([,");
}

/* NOLINTNEXTLINE(misc-no-recursion): a source within a string is not entered again. */
static void wrap_literals(Wrapping wrapping, Text source, bool wraps_strings)
{
    const OutcomeRules *rules = wrapping.rules;
    const char *copied = source.bytes, *end = source.bytes + source.size;
    int depth = 0, evaluated_depth = 0;
    for (Token token, before = {TOKEN_NEWLINE}; token_next(rules, &source, &token);
         before = token) {
        depth += token_nesting(token);
        evaluated_depth = depth < evaluated_depth ? 0 : evaluated_depth;
        if (!evaluated_depth && token_is_among(token, "(") && before.kind == TOKEN_WORD &&
            text_lists(rules->evaluators, before.text))
            evaluated_depth = depth;
        if (token_is_among(token, "-") && source.size > 0 &&
            isdigit((unsigned char)source.bytes[0]) && token_next(rules, &source, &token))
            token.text = (Text){token.text.bytes - 1, token.text.size + 1};
        bool is_source = token.kind == TOKEN_STRING && evaluated_depth && wrapping.enters_sources;
        bool is_literal =
            token.kind == TOKEN_NUMBER || (token.kind == TOKEN_STRING && wraps_strings);
        if (!is_source && !(is_literal && is_operand(before, token.text, source)))
            continue;
        buffer_add(wrapping.out, copied, (size_t)(token.text.bytes - copied) + is_source);
        copied = source.bytes - is_source;
        if (is_source) {
            Wrapping inner = wrapping;
            inner.enters_sources = false;
            wrap_literals(inner, (Text){token.text.bytes + 1, token.text.size - 2}, false);
        } else {
            add_wrapped(&wrapping, token.text);
        }
    }
    buffer_add(wrapping.out, copied, (size_t)(end - copied));
}

static void add_before(Buffer *out, Text whole, Text part)
{
    buffer_add(out, whole.bytes, (size_t)(part.bytes - whole.bytes));
}

static void add_after(Buffer *out, Text whole, Text part)
{
    buffer_add_text(out, text_after(whole, (size_t)(part.bytes + part.size - whole.bytes)));
}

/* Takes a variable, a literal or one pair of parentheses off the front. */
static bool take_operand(const OutcomeRules *rules, Text *rest, Text *operand)
{
    Token token;
    if (!token_next(rules, rest, &token))
        return false;
    *operand = token.text;
    for (int depth = token_nesting(token); depth > 0 && token_next(rules, rest, &token);)
        depth += token_nesting(token);
    operand->size = (size_t)(rest->bytes - operand->bytes);
    return token.kind != TOKEN_MARK || operand->size > 1;
}

static bool is_array_literal(const OutcomeRules *rules, Text value)
{
    Text operand;
    return value.size > 1 && value.bytes[0] == '[' && value.bytes[value.size - 1] == ']' &&
           take_operand(rules, &value, &operand) && value.size == 0;
}

/* Appends `a + b` or `a[b]` as a call, if the value is one of them. */
static bool add_as_call(const OutcomeRules *rules, Text value, Buffer *out)
{
    Text operands[2], operator= text_of("[]");
    if (!take_operand(rules, &value, &operands[0]) || value.size < 2)
        return false;
    if (is_array_literal(rules, value)) {
        operands[1] = (Text){value.bytes + 1, value.size - 2};
        Text key = operands[1];
        if (!take_operand(rules, &key, &operands[1]) || key.size > 0)
            return false;
    } else {
        bool is_spaced = text_split(&value, ' ').size == 0;
        operator= text_split(&value, ' ');
        if (!is_spaced || !take_operand(rules, &value, &operands[1]) || value.size > 0)
            return false;
    }
    if (!text_lists(rules_get(rules, "method", "operators"), operator))
        return false;
    spell_operation(out, rules_get(rules, "method", "call"), operator, operands);
    return true;
}

static void rewrite(const OutcomeRules *rules, const TopStatement *statement, Spelling spelling,
                    Buffer *out)
{
    const Comparison *comparison = &COMPARISONS[spelling.comparison];
    Text text = statement->text, value = statement_value(rules, statement);
    if (spelling.side != comparison->rewritten || spelling.comparison > COMPARE_METHOD ||
        text_has_word(rules, text, rules->verbatim)) {
        buffer_add_text(out, text);
        return;
    }
    Wrapping wrapping = {rules, rules_get(rules, comparison->name, "literal"), spelling.way % 2,
                         spelling.comparison == COMPARE_VARIABLES, out};
    bool is_array = spelling.comparison == COMPARE_HELD && statement->set_count > 0 &&
                    is_array_literal(rules, value);
    if (spelling.comparison != COMPARE_METHOD && !is_array) {
        wrap_literals(wrapping, text, true);
        return;
    }
    add_before(out, text, value);
    if (is_array)
        add_wrapped(&wrapping, value);
    else if (!add_as_call(rules, value, out))
        buffer_add_text(out, value);
    add_after(out, text, value);
}

/* Notes. */

static void add_note(const OutcomeRules *rules, long number, Text values, Buffer *out)
{
    Text comma = rules->language->syntax.glue[GLUE_COMMA];
    AUTO_BUFFER Buffer arguments = {0};
    buffer_printf(&arguments, "%ld", number);
    if (values.size > 0)
        buffer_printf(&arguments, "%.*s %.*s", (int)comma.size, comma.bytes, (int)values.size,
                      values.bytes);
    template_fill(out, rules_get(rules, "outcome", "note"),
                  (Filling){[PIECE_ARGUMENTS] = text_of_buffer(&arguments)});
    buffer_add_byte(out, '\n');
}

static void add_with_notes(const OutcomeRules *rules, const TopStatement *statement, size_t index,
                           Text text, Buffer *out)
{
    while (text.size > 0) {
        Text line = text_split(&text, '\n'), printed;
        if (!line_prints(rules, line, &printed)) {
            buffer_add_text(out, line);
            buffer_add_byte(out, '\n');
            continue;
        }
        buffer_add(out, line.bytes, strspn(line.bytes, " \t"));
        add_note(rules, (long)note_of_print(index), printed, out);
    }
    Text comma = rules->language->syntax.glue[GLUE_COMMA];
    AUTO_BUFFER Buffer values = {0};
    array_each (name, statement->variables) {
        if (values.size > 0)
            buffer_printf(&values, "%.*s ", (int)comma.size, comma.bytes);
        spell_variable(rules, *name, &values);
    }
    add_note(rules, (long)note_after(index), text_of_buffer(&values), out);
}

/* The whole script. */

static void add_padding(const OutcomeRules *rules, Spelling spelling, Buffer *out)
{
    const char *section = COMPARISONS[spelling.comparison].name;
    Text item = rules_get(rules, section, "item");
    if (item.size == 0 || spelling.side != SIDE_ACTUAL)
        return;
    long count = strtol(rules_get(rules, section, "count").bytes, NULL, 10);
    for (long i = MIN(count, UINT16_MAX) + MORE_ITEMS * (long)spelling.way; i > 0; i--) {
        spell_with_number(out, item, i);
        buffer_add_byte(out, i > 1 ? ' ' : '\n');
    }
}

static bool add_body(const OutcomeRules *rules, const TopStatement *statements, Spelling spelling,
                     Buffer *out)
{
    bool has_changed = spelling.comparison > COMPARE_METHOD;
    AUTO_BUFFER Buffer text = {0};
    add_padding(rules, spelling, out);
    if (!spelling.is_plain)
        add_note(rules, 0, NO_TEXT, out);
    for (size_t i = 0; i < spelling.count; i++) {
        buffer_clear(&text);
        rewrite(rules, &statements[i], spelling, &text);
        has_changed |= !text_equals(text_of_buffer(&text), statements[i].text);
        if (!spelling.is_plain)
            add_with_notes(rules, &statements[i], i, text_of_buffer(&text), out);
        else if (i + 1 == spelling.count && spelling.around_last.size > 0)
            add_around(out, spelling.around_last, text_of_buffer(&text), NO_TEXT);
        else
            add_line(out, text_of_buffer(&text));
    }
    add_line(out, spelling.ending);
    return has_changed;
}

static long turns_of(Spelling spelling)
{
    bool is_hot = spelling.comparison == COMPARE_OPTIMIZER ||
                  (spelling.comparison == COMPARE_HOT && spelling.side == SIDE_ACTUAL);
    if (is_hot)
        return HOT_TURNS + MORE_TURNS * (long)spelling.way;
    return spelling.is_repeated || spelling.comparison == COMPARE_HOT ? 1 + spelling.way : 1;
}

static void add_prologue(const OutcomeRules *rules, Spelling spelling, Buffer *out)
{
    const Comparison *comparison = &COMPARISONS[spelling.comparison];
    const Text *glue = rules->language->syntax.glue;
    add_line(out, glue[GLUE_HEADER]);
    if (spelling.has_printer) {
        Text printer = text_of_buffer(&rules->printer);
        spell_template(out, glue[GLUE_PRELUDE], NO_TEXT,
                       text_after(printer, MIN(glue[GLUE_HEADER].size, printer.size)));
        buffer_add_byte(out, '\n');
    }
    if (spelling.comparison == COMPARE_OPTIMIZER && spelling.side == SIDE_EXPECTED)
        array_each (statement, rules->unoptimized_statements)
            add_line(out, text_of(*statement));
    if (!spelling.is_plain || spelling.side == comparison->rewritten)
        add_line(out, rules_get(rules, comparison->name, "helper"));
    if (spelling.way > 0)
        spell_with_number(out, rules_get(rules, "outcome", "jitter"),
                          MORE_LITTER * (long)spelling.way);
    for (unsigned i = 0; i < spelling.way; i++)
        buffer_add_byte(out, '\n');
}

bool spell(const OutcomeRules *rules, const TopStatement *statements, Spelling spelling,
           Buffer *script)
{
    buffer_clear(script);
    add_prologue(rules, spelling, script);
    bool is_in_function = COMPARISONS[spelling.comparison].is_in_function || spelling.is_repeated;
    if (!is_in_function || (spelling.is_plain && spelling.side == SIDE_EXPECTED &&
                            spelling.comparison != COMPARE_OPTIMIZER))
        return add_body(rules, statements, spelling, script);
    AUTO_BUFFER Buffer body = {0};
    long turns = turns_of(spelling);
    add_body(rules, statements, spelling, &body);
    if (!spelling.is_plain)
        add_note(rules, -turns, NO_TEXT, script);
    add_around(script, rules_get(rules, "outcome", "function"), text_of_buffer(&body), NO_TEXT);
    if (turns > 1) {
        spell_with_number(script, rules_get(rules, "outcome", "again"), turns - 1);
        buffer_add_byte(script, '\n');
    }
    return true;
}
