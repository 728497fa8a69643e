#include "worker/outcome/expressions.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/containers.h"
#include "worker/program/template.h"

enum { EXPRESSIONS_A_SCRIPT = 3, DEPTH_MAX = 3, SMALL_MAX = 9, SHRINKING_RUNS_MAX = 200 };

static const double LEAF_RATE = 0.45, SMALL_RATE = 0.6, OTHER_LITERAL_RATE = 0.2;

/* An instruction's operand has one of these widths, and so has a machine's word. */
static int64_t pick_integer(Rng *rng)
{
    static const int bits[] = {7, 8, 15, 16, 23, 24, 30, 31, 32, 53, 62};
    int64_t size =
        rng_chance(rng, SMALL_RATE)
            ? rng_between(rng, 0, SMALL_MAX)
            : (INT64_C(1) << bits[rng_below(rng, COUNT_OF(bits))]) + rng_between(rng, -1, 1);
    return rng_below(rng, 4) == 0 ? -size : size;
}

static void add_grouped(const Syntax *syntax, Text value, Buffer *out)
{
    spell_template(out, syntax->glue[GLUE_GROUP], value, NO_TEXT);
}

static void add_literal(const Syntax *syntax, Rng *rng, Buffer *out)
{
    static const struct {
        Opcode opcode;
        const char *text;
    } others[] = {{OP_FLOAT, "0.0"},  {OP_FLOAT, "-0.0"},  {OP_FLOAT, "1.0"}, {OP_FLOAT, "0.5"},
                  {OP_FLOAT, "-2.5"}, {OP_FLOAT, "1e300"}, {OP_STRING, "a"},  {OP_STRING, "7"},
                  {OP_STRING, ""},    {OP_NIL, ""}};
    AUTO_FREE char *integer = string_format("%" PRId64, pick_integer(rng));
    size_t other = rng_below(rng, COUNT_OF(others));
    bool is_other = rng_chance(rng, OTHER_LITERAL_RATE) && syntax_has(syntax, others[other].opcode);
    const char *text = is_other ? others[other].text : integer;
    AUTO_BUFFER Buffer literal = {0};
    spell_template(*text == '-' ? &literal : out,
                   syntax->templates[is_other ? others[other].opcode : OP_INTEGER], NO_TEXT,
                   text_of(text));
    if (*text == '-')
        add_grouped(syntax, text_of_buffer(&literal), out);
}

static const Form *pick_operator(const Language *language, Rng *rng)
{
    const Form *picked = NULL;
    double total = 0;
    array_each (form, language->forms) {
        /* Few operators take the truth value that a comparison gives. */
        double weight = form->opcode == OP_BINARY                                ? 3
                        : form->opcode == OP_UNARY || form->opcode == OP_COMPARE ? 1
                                                                                 : 0;
        if (weight > 0 && rng_reservoir(rng, &total, weight))
            picked = form;
    }
    return picked;
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEPTH_MAX. */
static void add_operation(const Language *language, Rng *rng, int depth, Buffer *out)
{
    const Syntax *syntax = &language->syntax;
    const Form *form = pick_operator(language, rng);
    Buffer operands[2] = {0};
    for (int i = 0; i < opcodes[form->opcode].min_operands; i++) {
        AUTO_BUFFER Buffer inner = {0};
        if (depth == DEPTH_MAX || rng_chance(rng, LEAF_RATE * depth)) {
            add_literal(syntax, rng, &operands[i]);
            continue;
        }
        add_operation(language, rng, depth + 1, &inner);
        add_grouped(syntax, text_of_buffer(&inner), &operands[i]);
    }
    spell_operation(out, syntax->templates[form->opcode], form->text,
                    (Text[]){text_of_buffer(&operands[0]), text_of_buffer(&operands[1])});
    buffer_free(&operands[0]);
    buffer_free(&operands[1]);
}

static void add_definition(const Syntax *syntax, int number, Text value, Buffer *script)
{
    AUTO_BUFFER Buffer variable = {0};
    AUTO_FREE char *name = string_format("v%d", number);
    if (script->size == 0 && syntax->glue[GLUE_HEADER].size > 0)
        buffer_printf(script, "%s\n", syntax->glue[GLUE_HEADER].bytes);
    spell_template(&variable, syntax->glue[GLUE_VARIABLE], NO_TEXT, text_of(name));
    template_fill(script, syntax->glue[GLUE_DEFINE],
                  (Filling){[PIECE_VARIABLE] = text_of_buffer(&variable), [PIECE_VALUE] = value});
    buffer_add_byte(script, '\n');
}

bool expressions_write(const Language *language, Rng *rng, Buffer *script)
{
    buffer_clear(script);
    for (int i = 0; i < EXPRESSIONS_A_SCRIPT && pick_operator(language, rng); i++) {
        AUTO_BUFFER Buffer value = {0};
        add_operation(language, rng, 1, &value);
        add_definition(&language->syntax, i, text_of_buffer(&value), script);
    }
    return script->size > 0;
}

/* What each pair of parentheses holds, as a growable array. */
static Text *find_groups(const OutcomeRules *rules, Text value)
{
    Text *groups = NULL;
    AUTO_ARRAY const char **starts = NULL;
    for (Token token; token_next(rules, &value, &token);) {
        if (token_is_among(token, "("))
            arrput(starts, value.bytes);
        if (token_is_among(token, ")") && arrlen(starts) > 0) {
            const char *start = arrpop(starts);
            arrput(groups, ((Text){start, (size_t)(token.text.bytes - start)}));
        }
    }
    return groups;
}

/* Each group alone, and each in turn replaced by a literal: one of its own, or a small one. */
static char **list_smaller(const OutcomeRules *rules, Text value)
{
    char **smaller = NULL;
    AUTO_ARRAY Text *groups = find_groups(rules, value);
    array_each (group, groups)
        arrput(smaller, text_copy(*group));
    for (size_t i = arrlenu(groups); i-- > 0;) {
        Text rest = groups[i];
        int before = (int)(rest.bytes - 1 - value.bytes);
        const char *after = rest.bytes + rest.size + 1;
        arrput(smaller, string_format("%.*s1%s", before, value.bytes, after));
        for (Token token; token_next(rules, &rest, &token);)
            if (token.kind == TOKEN_NUMBER || token.kind == TOKEN_STRING)
                arrput(smaller, string_format("%.*s%.*s%s", before, value.bytes,
                                              (int)token.text.size, token.text.bytes, after));
    }
    return smaller;
}

static bool differs(Comparer *comparer, Question question, DifferenceKind kind, const char *value,
                    Buffer *script)
{
    const OutcomeRules *rules = comparer_rules(comparer);
    Difference difference;
    buffer_clear(script);
    add_definition(&rules->language->syntax, 0, text_of(value), script);
    TopStatement *statements = statements_cut(rules, text_of_buffer(script));
    question.statements = statements;
    /* Two values say more than an error that follows from one of them. */
    bool holds = comparer_find(comparer, question, &difference) && difference.kind <= kind;
    difference_free(&difference);
    statements_free(statements);
    return holds;
}

void expressions_shrink(Comparer *comparer, Question question, const Difference *difference,
                        Buffer *script)
{
    const OutcomeRules *rules = comparer_rules(comparer);
    AUTO_FREE char *best =
        text_copy(statement_value(rules, &question.statements[difference->statement]));
    for (int runs = 0, has_shrunk = true; has_shrunk;) {
        AUTO_STRINGS char **smaller = list_smaller(rules, text_of(best));
        has_shrunk = false;
        for (size_t i = 0; i < arrlenu(smaller) && !has_shrunk && runs++ < SHRINKING_RUNS_MAX; i++)
            if ((has_shrunk = differs(comparer, question, difference->kind, smaller[i], script)))
                memcpy(best, smaller[i], strlen(smaller[i]) + 1);
    }
    buffer_clear(script);
    add_definition(&rules->language->syntax, 0, text_of(best), script);
}
