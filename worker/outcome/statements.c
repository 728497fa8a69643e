#include "worker/outcome/statements.h"

#include <ctype.h>

#include "common/containers.h"

/* A longer statement is observed through its first variables. */
enum { VARIABLES_MAX = 12 };

static bool starts_with(Text text, Text start)
{
    return start.size > 0 && text.size >= start.size &&
           memcmp(text.bytes, start.bytes, start.size) == 0;
}

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

static size_t number_size(Text text)
{
    size_t size = 1;
    for (; size < text.size; size++) {
        char byte = text.bytes[size];
        bool is_inner =
            byte == '.' || ((byte == '-' || byte == '+') && tolower(text.bytes[size - 1]) == 'e');
        if (!is_letter(byte) &&
            !(is_inner && size + 1 < text.size && isdigit((unsigned char)text.bytes[size + 1])))
            break;
    }
    return size;
}

/* A quote that its line does not close is taken for a mark. */
static size_t string_size(Text text)
{
    for (size_t size = 1; size < text.size && text.bytes[size] != '\n'; size++) {
        if (text.bytes[size] == text.bytes[0])
            return size + 1;
        size += text.bytes[size] == '\\';
    }
    return 0;
}

bool token_next(const OutcomeRules *rules, Text *rest, Token *token)
{
    while (rest->size > 0 && rest->bytes[0] != '\n' && isspace((unsigned char)rest->bytes[0]))
        *rest = text_after(*rest, 1);
    if (starts_with(*rest, rules->comment))
        while (rest->size > 0 && rest->bytes[0] != '\n')
            *rest = text_after(*rest, 1);
    if (rest->size == 0)
        return false;
    char first = rest->bytes[0];
    *token = (Token){first == '\n' ? TOKEN_NEWLINE : TOKEN_MARK, {rest->bytes, 1}};
    if (isdigit((unsigned char)first)) {
        *token = (Token){TOKEN_NUMBER, {rest->bytes, number_size(*rest)}};
    } else if (is_letter(first)) {
        token->kind = TOKEN_WORD;
        while (token->text.size < rest->size && is_letter(rest->bytes[token->text.size]))
            token->text.size++;
    } else if ((first == '"' || first == '\'') && string_size(*rest) > 0) {
        *token = (Token){TOKEN_STRING, {rest->bytes, string_size(*rest)}};
    }
    *rest = text_after(*rest, token->text.size);
    return true;
}

bool word_is_generated(Text word)
{
    size_t digits = 0;
    while (digits + 1 < word.size && isdigit((unsigned char)word.bytes[digits + 1]))
        digits++;
    return digits > 0 && digits + 1 == word.size && word.bytes[0] == 'v';
}

static ptrdiff_t find_name(const Text *names, Text word)
{
    ptrdiff_t at = arrlen(names) - 1;
    while (at >= 0 && !text_equals(names[at], word))
        at--;
    return at;
}

ptrdiff_t statement_variable(const TopStatement *statement, Text word)
{
    return find_name(statement->variables, word);
}

static void add_variable(TopStatement *statement, Text word)
{
    if (arrlen(statement->variables) < VARIABLES_MAX && statement_variable(statement, word) < 0)
        arrput(statement->variables, word);
}

/* Takes `local NAME =` off the front of a line. */
static bool take_assignment(const OutcomeRules *rules, Text *line, Text *name)
{
    Text rest = *line;
    Token token, equals;
    bool has_token = token_next(rules, &rest, &token);
    if (has_token && (token_is_among(token, "$") || text_lists(rules->declares, token.text)))
        has_token = token_next(rules, &rest, &token);
    if (!has_token || token.kind != TOKEN_WORD || !token_next(rules, &rest, &equals) ||
        !token_is_among(equals, "=") || rest.size == 0 || strchr("=~>", rest.bytes[0]))
        return false;
    *name = token.text;
    *line = text_after(rest, rest.bytes[0] == ' ');
    return true;
}

static bool is_indented(Text line)
{
    return line.size == 0 || isspace((unsigned char)line.bytes[0]);
}

static void find_set_variables(const OutcomeRules *rules, TopStatement *statement,
                               const Text *known)
{
    Text lines = statement->text, name;
    text_split(&lines, '\n');
    bool is_one_line = lines.size == 0;
    for (lines = statement->text; lines.size > 0;) {
        Text line = text_split(&lines, '\n');
        if (is_indented(line))
            continue;
        if (take_assignment(rules, &line, &name))
            add_variable(statement, name);
        int depth = 0;
        for (Token token, last = {0}; token_next(rules, &line, &token); last = token) {
            depth += token_nesting(token);
            bool is_bound = depth == 0 && last.text.size > 0 && text_lists(rules->binds, last.text);
            if (token.kind == TOKEN_WORD && find_name(known, token.text) < 0 &&
                (is_bound || (is_one_line && word_is_generated(token.text))))
                add_variable(statement, token.text);
        }
    }
    statement->set_count = arrlenu(statement->variables);
}

static void find_variables(const OutcomeRules *rules, TopStatement *statement, Text **known)
{
    find_set_variables(rules, statement, *known);
    array_each (name, statement->variables)
        if (find_name(*known, *name) < 0)
            arrput(*known, *name);
    Text rest = statement->text;
    for (Token token; token_next(rules, &rest, &token);)
        if (token.kind == TOKEN_WORD && find_name(*known, token.text) >= 0)
            add_variable(statement, token.text);
}

TopStatement *statements_cut(const OutcomeRules *rules, Text script)
{
    TopStatement *statements = NULL;
    Text header = rules->language->syntax.glue[GLUE_HEADER];
    if (starts_with(script, header))
        script = text_after(script, header.size);
    bool is_open = false;
    for (int depth = 0; script.size > 0;) {
        const char *start = script.bytes;
        Text line = text_split(&script, '\n'), rest = line;
        Token first, last;
        bool has_token = token_next(rules, &rest, &first);
        if (has_token && (!statements || (!is_open && depth == 0 && !is_indented(line) &&
                                          !text_lists(rules->continues, first.text))))
            arrput(statements, (TopStatement){{start}});
        if (!has_token)
            continue;
        arrlast(statements).text.size = (size_t)(script.bytes - arrlast(statements).text.bytes);
        last = first;
        do
            depth = MAX(depth + token_nesting(last), 0);
        while (token_next(rules, &rest, &last));
        is_open = text_lists(rules->prefixes, first.text) || token_is_among(last, ",\\");
    }
    AUTO_ARRAY Text *known = NULL;
    array_each (statement, statements)
        find_variables(rules, statement, &known);
    return statements;
}

void statements_free(TopStatement *statements)
{
    array_each (statement, statements)
        arrfree(statement->variables);
    arrfree(statements);
}

/* A string may be a name too, or source that is evaluated. */
/* NOLINTNEXTLINE(misc-no-recursion): each string is shorter than the text that holds it. */
bool text_has_word(const OutcomeRules *rules, Text text, char **patterns)
{
    for (Token token; patterns && token_next(rules, &text, &token);) {
        if (token.kind == TOKEN_STRING)
            token.text = (Text){token.text.bytes + 1, token.text.size - 2};
        bool is_source =
            token.kind == TOKEN_STRING && memchr(token.text.bytes, '(', token.text.size);
        if (is_source ? text_has_word(rules, token.text, patterns)
                      : (token.kind == TOKEN_WORD || token.kind == TOKEN_STRING) &&
                            rules_match(patterns, token.text))
            return true;
    }
    return false;
}

Text statement_value(const OutcomeRules *rules, const TopStatement *statement)
{
    Text lines = statement->text, line = text_split(&lines, '\n'), name;
    take_assignment(rules, &line, &name);
    while (line.size > 0 && strchr("; \r", line.bytes[line.size - 1]))
        line.size--;
    return line;
}

static bool fits(Text template, Text line, Text *printed)
{
    static const char HOLE[] = "{value}";
    const char *hole = memmem(template.bytes, template.size, HOLE, strlen(HOLE));
    if (!hole)
        return false;
    Text before = {template.bytes, (size_t)(hole - template.bytes)};
    Text after = text_after(template, before.size + strlen(HOLE));
    after.size -= after.size > 0 && after.bytes[after.size - 1] == ';';
    if (!starts_with(line, before) || line.size <= before.size + after.size ||
        !text_equals(text_after(line, line.size - after.size), after))
        return false;
    *printed = (Text){line.bytes + before.size, line.size - before.size - after.size};
    return true;
}

bool line_prints(const OutcomeRules *rules, Text line, Text *printed)
{
    while (line.size > 0 && is_indented(line))
        line = text_after(line, 1);
    while (line.size > 0 && strchr("; \r", line.bytes[line.size - 1]))
        line.size--;
    array_each (entry, rules->config.entries)
        if (entry->section[0] == 'p' && config_entry_is(entry, "print", NULL))
            for (Text templates = text_of(entry->value); templates.size > 0;)
                if (fits(text_split(&templates, '\n'), line, printed))
                    return true;
    return false;
}
