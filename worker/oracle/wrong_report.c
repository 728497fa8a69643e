#include "worker/oracle/wrong_report.h"

#include <ctype.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "proto/crash.h"

enum { VALUE_SHOWN_MAX = 2000, FLOAT_DIGITS = 17 };

static const char *kind_name(DifferenceKind kind)
{
    static const char *const names[] = {
        [DIFFERENCE_VALUE] = "wrong-value",
        [DIFFERENCE_UNEXPECTED_ERROR] = "unexpected-error",
        [DIFFERENCE_MISSING_ERROR] = "missing-error",
        [DIFFERENCE_ERROR_CLASS] = "wrong-error",
    };
    return names[kind];
}

/* A fault in a large function's code spoils any call alike, and an error of another class is one
 * decision for many methods. */
static char *group_of(ComparisonId comparison, const Difference *difference)
{
    bool is_padded = comparison == COMPARE_CONSTANTS || comparison == COMPARE_LOCALS;
    if (difference->kind == DIFFERENCE_ERROR_CLASS)
        return string_format(ERROR_PAIR_FORMAT, VALUE_SHOWN_MAX, difference->seen[SIDE_ACTUAL],
                             VALUE_SHOWN_MAX, difference->seen[SIDE_EXPECTED]);
    if (is_padded)
        return string_format("%s among many %s",
                             strstr(difference->operation, "()") ? "a call" : difference->operation,
                             COMPARISONS[comparison].name);
    return string_copy(difference->operation);
}

uint64_t wrong_bucket(ComparisonId comparison, const Difference *difference)
{
    AUTO_FREE char *group = group_of(comparison, difference);
    uint64_t bucket = hash_string(hash_string(0, kind_name(difference->kind)), group);
    return comparison == COMPARE_AGAINST ? hash_string(bucket, COMPARISONS[comparison].name)
                                         : bucket;
}

/* In the fewest digits that tell it from every other. */
static void add_float(Buffer *out, double number)
{
    for (int digits = FLOAT_DIGITS - 2; digits <= FLOAT_DIGITS; digits++) {
        AUTO_FREE char *text = string_format("%.*g", digits, number);
        if (digits == FLOAT_DIGITS || strtod(text, NULL) == number) {
            buffer_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
            return;
        }
    }
}

static void add_value(Buffer *out, Text line)
{
    Text text = value_text(line);
    if (text.size == 0 || text_equals(text, text_of("?")))
        text = text_of("no error");
    text.size = MIN(text.size, VALUE_SHOWN_MAX);
    bool is_quoted = false;
    for (char last = ' '; text.size > 0; last = text.bytes[-1]) {
        double number;
        size_t size = is_quoted || isalnum((unsigned char)last) ? 0 : value_float(text, &number);
        if (size > 0)
            add_float(out, number);
        else
            buffer_add_byte(out, text.bytes[0]);
        is_quoted ^= text.bytes[0] == '"';
        text = text_after(text, MAX(size, 1));
    }
}

static void add_seen(Buffer *out, const Difference *difference, Side side)
{
    Text line = text_of(difference->seen[side]), kind = value_kind(line);
    if (side_raises(difference->kind, side)) {
        bool has_message = side == SIDE_ACTUAL || difference->kind != DIFFERENCE_ERROR_CLASS;
        buffer_printf(out, "raises %.*s", VALUE_SHOWN_MAX,
                      has_message ? difference->error : line.bytes);
        return;
    }
    add_value(out, line);
    if (difference->kind == DIFFERENCE_VALUE &&
        !text_equals(kind, value_kind(text_of(difference->seen[!side]))))
        buffer_printf(out, " (%.*s)", (int)kind.size, kind.bytes);
}

static void add_name(Buffer *out, const Build *build)
{
    buffer_printf(out, "%s %s", build->target, build->version);
}

static void write_report(const Build *build, Question question, const Difference *difference,
                         Buffer *report)
{
    const Comparison *comparison = &COMPARISONS[question.comparison];
    buffer_add_string(report, "Expected: ");
    add_seen(report, difference, SIDE_EXPECTED);
    buffer_add_string(report, "\nGot:      ");
    add_seen(report, difference, SIDE_ACTUAL);
    buffer_add_string(report, "\n\nExpected by: ");
    if (question.comparison != COMPARE_AGAINST) {
        add_name(report, build);
        buffer_printf(report, " itself, %s", comparison->manners[SIDE_EXPECTED]);
    }
    for (size_t i = 0; i < arrlenu(build->references); i++) {
        if (!(difference->witnesses & 1U << i))
            continue;
        buffer_add_string(report, difference->witnesses & ((1U << i) - 1) ? " and " : "");
        add_name(report, build->references[i]);
    }
    buffer_add_string(report, "\nGot from:    ");
    add_name(report, build);
    buffer_printf(report, "%s%s\n", *comparison->manners[SIDE_ACTUAL] ? ", " : "",
                  comparison->manners[SIDE_ACTUAL]);
}

/* The template for the kind of a value, or else the one for any. Only its first line is written. */
static Text template_for(const OutcomeRules *rules, const char *section, Text kind)
{
    AUTO_FREE char *key = text_copy(kind);
    for (char *letter = key; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    Text template = rules_get(rules, section, key);
    return template.size > 0 ? template : rules_get(rules, section, "any");
}

/* Appends an expression for the value that differs. */
static bool add_subject(const OutcomeRules *rules, Question question, const Difference *difference,
                        Buffer *out)
{
    const TopStatement *statement = &question.statements[difference->statement];
    ptrdiff_t variable = difference->kind == DIFFERENCE_VALUE ? difference->variable
                         : statement->set_count > 0           ? 0
                                                              : -1;
    if (variable < 0 || variable >= arrlen(statement->variables))
        return false;
    spell_variable(rules, statement->variables[variable], out);
    return true;
}

/* The expected side's line, with its quotes and backslashes escaped for a string. */
static void add_quoted(const OutcomeRules *rules, Text text, Buffer *out)
{
    const Syntax *syntax = &rules->language->syntax;
    for (size_t i = 0; i < text.size; i++) {
        AUTO_FREE char *digits = string_format("%02x", (unsigned char)text.bytes[i]);
        if (text.bytes[i] == '"' || text.bytes[i] == '\\')
            buffer_printf(out, "\\%c", text.bytes[i]);
        else if (memchr(syntax->escaped.bytes, text.bytes[i], syntax->escaped.size))
            spell_template(out, syntax->glue[GLUE_ESCAPE], NO_TEXT, text_of(digits));
        else
            buffer_add_byte(out, text.bytes[i]);
    }
}

/* A value of a kind with a template of its own is compared with its literal. Any other is compared
 * as the printer writes it, which the test then has to bring along. */
static void write_test(const OutcomeRules *rules, Question question, const Difference *difference,
                       Spelling spelling, Buffer *test)
{
    Text expected = text_of(difference->seen[SIDE_EXPECTED]), printed;
    AUTO_BUFFER Buffer subject = {0}, quoted = {0}, assertion = {0};
    Text last = question.statements[difference->statement].text;
    last.size -= last.bytes[last.size - 1] == '\n';
    if (!add_subject(rules, question, difference, &subject) &&
        !memchr(last.bytes, '\n', last.size) && line_prints(rules, last, &printed) &&
        difference->kind == DIFFERENCE_VALUE) {
        buffer_add_text(&subject, printed);
        spelling.count--;
    }
    if (side_raises(difference->kind, SIDE_EXPECTED)) {
        spell_template(&assertion, rules_get(rules, "assert", "raises"), NO_TEXT, expected);
        spelling.around_last = text_of_buffer(&assertion);
    } else if (difference->kind == DIFFERENCE_VALUE && subject.size > 0) {
        Text template = template_for(rules, "assert", value_kind(expected));
        Text text = value_text(expected);
        spelling.has_printer = template.bytes == rules_get(rules, "assert", "any").bytes ||
                               !text_equals(value_kind(expected),
                                            value_kind(text_of(difference->seen[SIDE_ACTUAL]))) ||
                               memchr(text.bytes, '\\', text.size) ||
                               text_contains(text, text_of("...")) || strpbrk(text.bytes, "#$");
        add_quoted(rules, expected, &quoted);
        spell_template(
            &assertion, spelling.has_printer ? rules_get(rules, "assert", "any") : template,
            text_of_buffer(&subject), spelling.has_printer ? text_of_buffer(&quoted) : text);
        spelling.ending = text_of_buffer(&assertion);
    } else if (difference->kind == DIFFERENCE_VALUE) {
        return;
    }
    spell(rules, question.statements, spelling, test);
}

static void write_steps(const Build *build, const OutcomeRules *rules, Question question,
                        const Difference *difference, Spelling spelling, ReproSteps *steps)
{
    const Comparison *comparison = &COMPARISONS[question.comparison];
    const char *extension = build->extension;
    Buffer command = {0};
    if (question.comparison == COMPARE_AGAINST) {
        steps->note = string_copy("Run it in each interpreter:");
        buffer_printf(&command, "%s crash.%s", build->command, extension);
        for (size_t i = 0; i < arrlenu(build->references); i++)
            if (difference->witnesses & 1U << i)
                buffer_printf(&command, "\n%s crash.%s", build->references[i]->command, extension);
        steps->command = buffer_take(&command);
        return;
    }
    spelling.side = comparison->rewritten;
    spell(rules, question.statements, spelling, &steps->file);
    bool is_right = comparison->rewritten == SIDE_EXPECTED;
    steps->file_name = string_format("%s.%s", is_right ? "right" : "wrong", extension);
    steps->note = string_format("The same statements give the %s result %s. Save this as %s, and "
                                "run both:",
                                is_right ? "right" : "wrong",
                                comparison->manners[comparison->rewritten], steps->file_name);
    buffer_printf(&command, "%s crash.%s\n%s %s", build->command, extension, build->command,
                  steps->file_name);
    if (question.comparison == COMPARE_OPTIMIZER && rules->unoptimized_arguments) {
        AUTO_FREE char *arguments = strlist_join(rules->unoptimized_arguments, " ");
        buffer_printf(&command, "\n%s %s %s", build->command, arguments, steps->file_name);
    }
    steps->command = buffer_take(&command);
}

void wrong_report(const Build *build, const OutcomeRules *rules, Question question,
                  const Difference *difference, CrashRecord *crash)
{
    *crash = (CrashRecord){wrong_bucket(question.comparison, difference),
                           string_copy(kind_name(difference->kind)), CRASH_WRONG_RESULT};
    arrput(crash->frames, group_of(question.comparison, difference));
    write_report(build, question, difference, &crash->report);
    Spelling spelling = {question.comparison, SIDE_ACTUAL, .count = difference->statement + 1,
                         .is_plain = true,    NO_TEXT,     NO_TEXT};
    write_test(rules, question, difference, spelling, &crash->steps.test);
    AUTO_BUFFER Buffer subject = {0}, printing = {0};
    if (add_subject(rules, question, difference, &subject)) {
        Side side = side_raises(difference->kind, SIDE_ACTUAL) ? SIDE_EXPECTED : SIDE_ACTUAL;
        Text templates = template_for(rules, "print", value_kind(text_of(difference->seen[side])));
        spell_template(&printing, text_split(&templates, '\n'), text_of_buffer(&subject), NO_TEXT);
    }
    spelling.ending = text_of_buffer(&printing);
    write_steps(build, rules, question, difference, spelling, &crash->steps);
    spelling.comparison = COMPARE_AGAINST;
    spell(rules, question.statements, spelling, &crash->reproducer.script);
    if (crash->steps.test.size > REPORT_SIZE_MAX)
        buffer_clear(&crash->steps.test);
}
