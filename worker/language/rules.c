/* NOLINTBEGIN(misc-no-recursion): jansson bounds the depth. */
#include "worker/language/rules.h"

#include <ctype.h>
#include <jansson.h>

#include "common/containers.h"

typedef struct {
    Rules *rules;
    const Config *config;
    json_t *definitions;
    const char *current; /* the name of the rule that is being read */
    struct {
        const char *key;
        uint32_t value;
    } * symbols;
} Reader;

bool rules_are_wanted(const Language *language)
{
    const char *start = config_get(&language->config, "grammar", "start");
    return start && *start;
}

static uint32_t add_rule(Reader *reader, RuleKind kind)
{
    arrput(reader->rules->all, ((Rule){kind, .height = NEVER_ENDS}));
    return (uint32_t)arrlen(reader->rules->all) - 1;
}

static void add_part(Reader *reader, uint32_t rule, uint32_t part)
{
    arrput(reader->rules->all[rule].parts, part);
}

static uint32_t add_text(Reader *reader, Text text)
{
    uint32_t rule = add_rule(reader, RULE_TEXT);
    reader->rules->all[rule].text = text_copy(text);
    return rule;
}

static uint32_t add_token(Reader *reader, Text word)
{
    static const char escapes[] = "ns\\&><#e";
    static const char meanings[] = {'\n',         ' ',          '\\',         TOKEN_JOIN,
                                    TOKEN_INDENT, TOKEN_DEDENT, TOKEN_SERIAL, 0};
    AUTO_BUFFER Buffer text = {0};
    for (size_t i = 0; i < word.size; i++) {
        const char *escape =
            word.bytes[i] == '\\' && i + 1 < word.size ? strchr(escapes, word.bytes[i + 1]) : NULL;
        char byte = *(escape ? &meanings[escape - escapes] : &word.bytes[i]);
        i += escape != NULL;
        if (byte)
            buffer_add_byte(&text, byte);
    }
    return add_text(reader, text_of_buffer(&text));
}

/* PHP's keywords are patterns, since their case does not matter. */
static uint32_t read_pattern(Reader *reader, const char *pattern)
{
    uint32_t choice = add_rule(reader, RULE_CHOICE);
    for (const char *next = pattern; *next; next++)
        if (!isalpha((unsigned char)*next) && *next != '_' && *next != '|')
            return choice;
    for (Text rest = text_of(pattern); rest.size > 0;)
        add_part(reader, choice, add_text(reader, text_split(&rest, '|')));
    return choice;
}

static uint32_t read_rule(Reader *reader, json_t *json);

static bool is_listed(const Config *config, const char *key, const char *name)
{
    array_each (entry, config->entries)
        if (config_entry_is(entry, "grammar", key) &&
            text_lists(text_of(entry->value), text_of(name)))
            return true;
    return false;
}

static uint32_t read_definition(Reader *reader, const char *name)
{
    uint32_t choice = add_rule(reader, RULE_CHOICE);
    reader->current = name;
    if (is_listed(reader->config, "never", name))
        return choice;
    uint32_t tokens = add_rule(reader, RULE_CHOICE);
    add_part(reader, choice, tokens);
    array_each (entry, reader->config->entries) {
        if (!config_entry_is(entry, "tokens", name))
            continue;
        for (Text rest = text_of(entry->value); rest.size > 0;) {
            Text word = text_split(&rest, ' ');
            if (word.size > 0)
                add_part(reader, tokens, add_token(reader, word));
        }
    }
    json_t *definition = json_object_get(reader->definitions, name);
    if (definition &&
        (!reader->rules->all[tokens].parts || is_listed(reader->config, "also", name)))
        add_part(reader, choice, read_rule(reader, definition));
    return choice;
}

/* Its definition is read later, so that a chain of rules does not make the recursion deep. */
static uint32_t read_symbol(Reader *reader, const char *name)
{
    if (shgeti(reader->symbols, name) >= 0)
        return shget(reader->symbols, name);
    uint32_t symbol = add_rule(reader, RULE_SYMBOL);
    Rule *rule = &reader->rules->all[symbol];
    rule->text = string_copy(name);
    rule->is_tight = is_listed(reader->config, "tight", name);
    shput(reader->symbols, rule->text, symbol);
    return symbol;
}

static const char *string_in(json_t *json, const char *key)
{
    const char *string = json_string_value(json_object_get(json, key));
    return string ? string : "";
}

static uint32_t read_rule(Reader *reader, json_t *json)
{
    const char *type = string_in(json, "type");
    json_t *content = json_object_get(json, "content"), *members = json_object_get(json, "members");
    if (strcmp(type, "SYMBOL") == 0) {
        AUTO_FREE char *use = string_format("%s:%s", reader->current, string_in(json, "name"));
        return is_listed(reader->config, "never", use)
                   ? add_rule(reader, RULE_CHOICE)
                   : read_symbol(reader, string_in(json, "name"));
    }
    if (strcmp(type, "PATTERN") == 0)
        return read_pattern(reader, string_in(json, "value"));
    if (!content && !members)
        return add_text(reader, text_of(string_in(json, "value")));
    bool repeats = strncmp(type, "REPEAT", strlen("REPEAT")) == 0, is_token = strstr(type, "TOKEN");
    if (content && !repeats && !is_token)
        return read_rule(reader, content);
    uint32_t rule = add_rule(reader, repeats                       ? RULE_REPEAT
                                     : strcmp(type, "CHOICE") == 0 ? RULE_CHOICE
                                                                   : RULE_SEQUENCE);
    reader->rules->all[rule].needs_one =
        strcmp(type, "REPEAT1") == 0 ||
        (repeats && is_listed(reader->config, "filled", reader->current));
    reader->rules->all[rule].is_tight = is_token;
    if (strcmp(type, "IMMEDIATE_TOKEN") == 0)
        add_part(reader, rule, add_token(reader, text_of("\\&")));
    if (content)
        add_part(reader, rule, read_rule(reader, content));
    for (size_t i = 0; !content && i < json_array_size(members); i++)
        add_part(reader, rule, read_rule(reader, json_array_get(members, i)));
    return rule;
}

static uint32_t height_of(const Rules *rules, const Rule *rule)
{
    if (rule->kind == RULE_REPEAT && !rule->needs_one)
        return 0;
    uint32_t height = rule->kind == RULE_CHOICE ? NEVER_ENDS : 0;
    array_each (part, rule->parts)
        height = rule->kind == RULE_CHOICE ? MIN(height, rules->all[*part].height)
                                           : MAX(height, rules->all[*part].height);
    return MIN(height + (rule->kind == RULE_SYMBOL), NEVER_ENDS);
}

static void find_heights(Rules *rules)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = arrlenu(rules->all); i-- > 0;) {
            uint32_t height = height_of(rules, &rules->all[i]);
            has_changed |= height < rules->all[i].height;
            rules->all[i].height = MIN(height, rules->all[i].height);
        }
    }
}

static bool has_name(const Reader *reader, json_t *externals, Text name)
{
    for (size_t i = 0; i < json_array_size(externals); i++)
        if (text_equals(name, text_of(string_in(json_array_get(externals, i), "name"))))
            return true;
    return json_object_getn(reader->definitions, name.bytes, name.size) != NULL;
}

static bool check_names(const Reader *reader, json_t *externals, Error *error)
{
    array_each (entry, reader->config->entries) {
        Text names = config_entry_is(entry, "tokens", NULL)    ? text_of(entry->key)
                     : config_entry_is(entry, "grammar", NULL) ? text_of(entry->value)
                                                               : NO_TEXT;
        while (names.size > 0) {
            Text use = text_split(&names, ' '), name = text_split(&use, ':');
            name = use.size > 0 && has_name(reader, externals, name) ? use : name;
            if (name.size == 0 || has_name(reader, externals, name))
                continue;
            fail(error, "the grammar has no rule '%.*s'", (int)name.size, name.bytes);
            return config_blame(reader->config, entry, error);
        }
    }
    return true;
}

bool rules_read(Rules *rules, Text json, const Language *language, Error *error)
{
    *rules = (Rules){0};
    json_error_t problem;
    json_auto_t *grammar = json_loadb(json.bytes, json.size, JSON_ALLOW_NUL, &problem);
    if (!grammar)
        return fail(error, "grammar.json:%d: %s", problem.line, problem.text);
    Reader reader = {rules, &language->config, json_object_get(grammar, "rules")};
    if (!check_names(&reader, json_object_get(grammar, "externals"), error))
        return false;
    const char *start = config_get(reader.config, "grammar", "start");
    rules->start = add_rule(&reader, RULE_REPEAT);
    rules->all[rules->start].needs_one = true;
    uint32_t line = add_rule(&reader, RULE_SEQUENCE);
    add_part(&reader, rules->start, line);
    add_part(&reader, line, read_symbol(&reader, start));
    add_part(&reader, line, add_text(&reader, text_of("\n")));
    for (uint32_t i = 0; i < arrlenu(rules->all); i++)
        if (rules->all[i].kind == RULE_SYMBOL)
            add_part(&reader, i, read_definition(&reader, rules->all[i].text));
    shfree(reader.symbols);
    find_heights(rules);
    return rules->all[rules->start].height < NEVER_ENDS ||
           fail(error, "%s: [tokens] lacks what it takes to write a '%s'", reader.config->path,
                start);
}

void rules_free(Rules *rules)
{
    array_each (rule, rules->all) {
        arrfree(rule->parts);
        free(rule->text);
    }
    arrfree(rules->all);
}
/* NOLINTEND(misc-no-recursion) */
