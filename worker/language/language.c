#include "worker/language/language.h"

#include <ctype.h>
#include <strings.h>

#include "common/containers.h"
#include "proto/records.h"
#include "worker/program/program.h"
#include "worker/program/template.h"
#include "worker/target/layers.h"

#define PIECES(...) piece_set((PieceKind[]){__VA_ARGS__, PIECE_SOURCE})

typedef struct {
    const char *key;
    bool required;
    PieceKind wraps; /* the one kind of placeholder that it must and may have */
} Slot;

static const Slot glue_slots[GLUE_COUNT] = {
    [GLUE_HEADER] = {"header"},
    [GLUE_VARIABLE] = {"variable", true, PIECE_TEXT},
    [GLUE_READ] = {"read", false, PIECE_VALUE},
    [GLUE_COMMA] = {"comma"},
    [GLUE_DEFINE] = {"define", true, PIECE_VALUE},
    [GLUE_DISCARD] = {"discard", true, PIECE_VALUE},
    [GLUE_GROUP] = {"group", true, PIECE_VALUE},
    [GLUE_PAIR] = {"pair", false, PIECE_OPERAND},
    [GLUE_RETURN] = {"return", false, PIECE_OPERAND},
    [GLUE_EMPTY] = {"empty"},
    [GLUE_CAPTURES] = {"captures", false, PIECE_VALUE},
    [GLUE_CAPTURE] = {"capture", false, PIECE_OPERAND},
    [GLUE_TRUE] = {"true", true},
    [GLUE_FALSE] = {"false", true},
    [GLUE_ESCAPE] = {"escape", true, PIECE_TEXT},
    [GLUE_PRELUDE] = {"prelude", false, PIECE_TEXT},
    [GLUE_REPEAT] = {"repeat", false, PIECE_OPERAND},
    [GLUE_CONCATENATE] = {"concatenate", false, PIECE_OPERAND},
};

static const Slot query_slots[QUERY_COUNT] = {
    [QUERY_GLOBALS] = {"globals", true},
    [QUERY_TYPES] = {"types", true, PIECE_ARGUMENTS},
    [QUERY_DESCRIBE] = {"describe", true, PIECE_OPERAND},
    [QUERY_OUTLINE] = {"outline", false, PIECE_OPERAND},
    [QUERY_STATE] = {"state", false, PIECE_OPERAND},
    [QUERY_PROBE] = {"probe"},
    [QUERY_HOOKS] = {"hooks"},
    [QUERY_STRING] = {"string", false, PIECE_OPERAND},
    [QUERY_BYTES] = {"bytes", false, PIECE_OPERAND},
};

static const char *const error_keys[ERROR_UNKNOWN] = {"syntax", "type",    "arity",
                                                      "block",  "keyword", "hook"};

static bool is_operator(Opcode opcode)
{
    return opcode == OP_UNARY || opcode == OP_BINARY || opcode == OP_COMPARE || opcode == OP_UPDATE;
}

/* These have a template and nothing else to choose, so each is one form. */
static bool is_fixed_form(Opcode opcode)
{
    return opcode == OP_INDEX || opcode == OP_SET_INDEX || opcode == OP_TERNARY ||
           opcode == OP_REASSIGN || opcode == OP_DUP || opcode == OP_EVAL || opcode == OP_PRINT ||
           opcode == OP_RANGE;
}

static const ConfigKey plain_keys[] = {
    {"language", "extension", .required = true},
    {"language", "prelude", .required = true},
    {"language", "escaped", .required = true},
    {"language", "reserved"},
    {"language", "catching"},
    {"language", "getter"},
    {"language", "subjects"},
    {"language", "endless"},
    {"language", "scope"},
    {"language", "ordinary"},
    {"language", "member"},
    {"wrapper", "file"},
    {"wrapper", "call"},
    {"type names", NULL},
    {"idioms", NULL, .repeats = true},
    /* rules.c reads these. */
    {"grammar", "start"},
    {"grammar", "also", .repeats = true},
    {"grammar", "tight", .repeats = true},
    {"grammar", "filled", .repeats = true},
    {"grammar", "never", .repeats = true},
    {"tokens", NULL, .repeats = true},
    {"rewrites", .repeats = true},
    {"extension", "entry"},
    {"extension", "argument", .repeats = true},
    {"extension", "environment", .repeats = true},
    /* worker/outcome/rules.c reads these. */
    {"differences", "known", .repeats = true},
    {"differences", "unspecified", .repeats = true},
    {"differences", "verbatim", .repeats = true},
    {"differences", "input", .repeats = true},
    {"differences", "result", .repeats = true},
    {"differences", "missing", .repeats = true},
    {"differences", "limit", .repeats = true},
    {"differences", "internal", .repeats = true},
    {"unoptimized", "argument", .repeats = true},
    {"unoptimized", "statement", .repeats = true},
    /* worker/target/layers.c reads these. */
    {"language", "inherits"},
    {"without", "form"},
    {"prelude", .repeats = true},
};

static void allow(ConfigKey **keys, ConfigKey key)
{
    arrput(*keys, key);
}

static ConfigKey *list_keys(void)
{
    ConfigKey *keys = NULL;
    for (size_t i = 0; i < COUNT_OF(plain_keys); i++)
        allow(&keys, plain_keys[i]);
    for (size_t i = 0; i < GLUE_COUNT; i++)
        allow(&keys, (ConfigKey){"glue", glue_slots[i].key, glue_slots[i].required});
    for (size_t i = 0; i < QUERY_COUNT; i++)
        allow(&keys, (ConfigKey){"reflection", query_slots[i].key, query_slots[i].required});
    for (Opcode opcode = 0; opcode < OP_PARAMETER; opcode++) {
        const char *name = opcodes[opcode].name;
        bool is_required = opcode == OP_INTEGER || opcode == OP_STRING || opcode == OP_NIL;
        if (opcode_is(opcode, IS_TEMPLATE))
            allow(&keys, (ConfigKey){"forms", name, .repeats = true});
        else
            allow(&keys, (ConfigKey){"templates", name, is_required, .repeats = true});
        if (is_operator(opcode))
            allow(&keys, (ConfigKey){"operators", name, .repeats = true});
    }
    for (size_t i = 0; i < ERROR_UNKNOWN; i++)
        allow(&keys, (ConfigKey){"errors", error_keys[i], i == ERROR_SYNTAX, .repeats = true});
    allow(&keys, (ConfigKey){0});
    return keys;
}

/* In a template, \n is a newline and \\n is those two characters. */
static Text unescape(char *value)
{
    char *to = value;
    for (const char *from = value; *from; from++) {
        if (strncmp(from, "\\\\n", 3) == 0) {
            *to++ = *++from;
            *to++ = *++from;
        } else if (strncmp(from, "\\n", 2) == 0) {
            *to++ = '\n';
            from++;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return text_of(value);
}

static unsigned piece_set(const PieceKind *kinds)
{
    unsigned set = 1U << PIECE_SOURCE;
    for (; *kinds != PIECE_SOURCE; kinds++)
        set |= 1U << *kinds;
    return set;
}

static bool check_pieces(Text template, unsigned allowed, Error *error)
{
    if (!template_check_spelling(template, error))
        return false;
    for (Piece piece; template_next(&template, &piece);)
        if (!(allowed & 1U << piece.kind))
            return fail(error, "%.*s means nothing here", (int)piece.source.size,
                        piece.source.bytes);
    return true;
}

static bool read_slot(const Slot *slots, Text *into, ConfigEntry *entry, Error *error)
{
    size_t index = 0;
    while (strcmp(slots[index].key, entry->key) != 0)
        index++;
    const Slot *slot = &slots[index];
    Text template = into[index] = unescape(entry->value);
    if (template.size == 0 && !slot->required && slot != &glue_slots[GLUE_PRELUDE])
        return true;
    PieceKind also = slot == &glue_slots[GLUE_DEFINE] ? PIECE_VARIABLE : PIECE_SOURCE;
    if (!check_pieces(template, PIECES(slot->wraps, also), error))
        return false;
    return slot->wraps == PIECE_SOURCE || template_has(template_shape(template), slot->wraps) ||
           fail(error, "'%s' lacks its placeholder", entry->key);
}

static void add_form(Form **forms, Opcode opcode, Text text)
{
    arrput(*forms, ((Form){opcode, text, PLACEMENT_ANY}));
}

static bool read_template(Language *language, ConfigEntry *entry, Error *error)
{
    Opcode opcode = opcode_named(text_of(entry->key));
    Text template = unescape(entry->value);
    if (template.size == 0)
        return true;
    if (template_shape(template).operands > opcodes[opcode].min_operands)
        return fail(error, "'%s' has only %d numbered operands", entry->key,
                    opcodes[opcode].min_operands);
    if (syntax_has(&language->syntax, opcode)) {
        add_form(&language->fallbacks, opcode, template);
    } else {
        language->syntax.templates[opcode] = template;
        if (is_fixed_form(opcode))
            add_form(&language->forms, opcode, NO_TEXT);
    }
    return check_pieces(
        template, PIECES(PIECE_OPERAND, PIECE_TEXT, PIECE_ARGUMENTS, PIECE_MORE, PIECE_VARIABLE),
        error);
}

static bool read_form(Language *language, ConfigEntry *entry, Error *error)
{
    Opcode opcode = opcode_named(text_of(entry->key));
    Text template = unescape(entry->value);
    TemplateShape shape = template_shape(template);
    unsigned allowed = PIECES(PIECE_OPERAND, PIECE_VARIABLE);
    if (opcode_is(opcode, OPENS_BODY))
        allowed |= PIECES(PIECE_PARAMETER, PIECE_BODY, PIECE_CAPTURES);
    if (!check_pieces(template, allowed, error))
        return false;
    if (shape.bodies != opcode_is(opcode, OPENS_BODY))
        return fail(error, "a %s needs one {body}", entry->key);
    if (template.size > NAME_SIZE_MAX || shape.operands > SIGNATURE_ARGUMENTS_MAX)
        return fail(error, "a form has at most %d bytes and %d operands", NAME_SIZE_MAX,
                    SIGNATURE_ARGUMENTS_MAX);
    add_form(&language->forms, opcode, template);
    return true;
}

static void read_words(Language *language, Text tokens)
{
    while (tokens.size > 0) {
        Text token = text_split(&tokens, ' '), word = text_split(&token, '\\');
        bool is_new = word.size > 0;
        array_each (known, language->words)
            is_new &= !text_equals(*known, word);
        if (is_new)
            arrput(language->words, word);
    }
}

static bool read_operators(Language *language, const ConfigEntry *entry, Error *error)
{
    Opcode opcode = opcode_named(text_of(entry->key));
    if (!config_find(&language->config, "templates", entry->key))
        return fail(error, "these operators need the template '%s'", entry->key);
    for (Text rest = text_of(entry->value); rest.size > 0;) {
        Text word = text_split(&rest, ' ');
        if (program_text_is_valid(opcode, word))
            add_form(&language->forms, opcode, word);
        else if (word.size > 0)
            return fail(error, "'%.*s' is no operator; write them with spaces between",
                        (int)word.size, word.bytes);
    }
    return true;
}

static bool read_error(Language *language, const ConfigEntry *entry, Error *error)
{
    ErrorPattern pattern = {(ErrorKind)text_index(text_of(entry->key), error_keys, ERROR_UNKNOWN),
                            text_of(entry->value)};
    arrput(language->errors, pattern);
    return pattern_check(pattern.pattern, error);
}

static bool read_subjects(Language *language, const char *value, Error *error)
{
    language->syntax.names_subjects = strcasecmp(value, "named") == 0;
    return language->syntax.names_subjects || strcasecmp(value, "any") == 0 ||
           fail(error, "'subjects' is 'any' or 'named', not '%s'", value);
}

static bool read_entry(Language *language, ConfigEntry *entry, Error *error)
{
    if (config_entry_is(entry, "language", "subjects"))
        return read_subjects(language, entry->value, error);
    if (config_entry_is(entry, "language", "endless"))
        language->endless = unescape(entry->value);
    if (config_entry_is(entry, "language", "scope"))
        language->scope = unescape(entry->value);
    if (config_entry_is(entry, "language", "ordinary"))
        language->ordinary = unescape(entry->value);
    if (config_entry_is(entry, "glue", NULL))
        return read_slot(glue_slots, language->syntax.glue, entry, error);
    if (config_entry_is(entry, "reflection", NULL))
        return read_slot(query_slots, language->queries, entry, error);
    if (config_entry_is(entry, "templates", NULL))
        return read_template(language, entry, error);
    if (config_entry_is(entry, "forms", NULL))
        return read_form(language, entry, error);
    if (config_entry_is(entry, "idioms", NULL))
        return !*entry->value ||
               idioms_add(&language->idioms, entry->key, unescape(entry->value), error);
    if (config_entry_is(entry, "tokens", NULL))
        read_words(language, text_of(entry->value));
    if (config_entry_is(entry, "operators", NULL))
        return read_operators(language, entry, error);
    if (config_entry_is(entry, "errors", NULL))
        return read_error(language, entry, error);
    if (config_entry_is(entry, "rewrites", NULL))
        return rewrites_read(&language->rewrites, entry, unescape(entry->value), error);
    return true;
}

static bool read_config(Language *language, Error *error)
{
    Config *config = &language->config;
    AUTO_ARRAY ConfigKey *keys = list_keys();
    if (!config_check(config, keys, error))
        return false;
    array_each (entry, config->entries)
        if (!read_entry(language, entry, error))
            return config_blame(config, entry, error);
    const char *reserved = config_get(config, "language", "reserved");
    language->reserved = text_of(reserved ? reserved : "");
    language->syntax.escaped = text_of(config_get(config, "language", "escaped"));
    return true;
}

bool language_read_with_dialect(Language *language, const char *folder, const char *dialect,
                                Error *error)
{
    *language = (Language){string_copy(folder), .syntax.glue[GLUE_COMMA] = text_of(","),
                           .syntax.glue[GLUE_PRELUDE] = text_of("{text}")};
    Layers layers;
    bool ok = layers_read(&layers, folder, dialect, error) &&
              layers_read_prelude(&layers, &language->prelude, error);
    language->paths = layers.paths;
    language->config = layers.config;
    ok = ok && read_config(language, error);
    if (!ok)
        language_free(language);
    return ok;
}

bool language_read(Language *language, const char *folder, Error *error)
{
    char *dialect = string_format("%s/" DIALECT_FILE, folder);
    bool ok = language_read_with_dialect(language, folder, dialect, error);
    free(dialect);
    return ok;
}

bool language_read_from_build(Language *language, const Build *build, Error *error)
{
    char *folder = string_format("%s/language", build->folder);
    bool ok = language_read(language, folder, error);
    free(folder);
    return ok;
}

void language_free(Language *language)
{
    free(language->folder);
    config_free(&language->config);
    strings_free(language->paths);
    buffer_free(&language->prelude);
    arrfree(language->forms);
    idioms_free(&language->idioms);
    arrfree(language->words);
    arrfree(language->errors);
    arrfree(language->fallbacks);
    rewrites_free(language->rewrites);
    *language = (Language){0};
}

ErrorKind language_classify(const Language *language, Text error, Match *match)
{
    array_each (entry, language->errors)
        if (pattern_match(entry->pattern, error, match))
            return entry->kind;
    return ERROR_UNKNOWN;
}

Text language_type_named(const Language *language, Text word)
{
    array_each (entry, language->config.entries)
        if (entry->section[0] == 't' && strncasecmp(entry->key, word.bytes, word.size) == 0 &&
            strlen(entry->key) == word.size && config_entry_is(entry, "type names", NULL))
            return text_of(entry->value);
    return word;
}

bool language_allows_keyword(const Language *language, Text name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!(isalpha((unsigned char)name.bytes[i]) || name.bytes[i] == '_' ||
              (i > 0 && isdigit((unsigned char)name.bytes[i]))))
            return false;
    return !text_lists(language->reserved, name) && syntax_has(&language->syntax, OP_KEYWORD) &&
           program_text_is_valid(OP_KEYWORD, name);
}

/* A template may put the name between quotes. */
bool language_allows_hook(const Language *language, Text name)
{
    Text escaped = language->syntax.escaped;
    const char *getter = config_get(&language->config, "language", "getter");
    Text rest = name;
    if (getter && text_equals(text_split(&rest, ' '), text_of(getter)) && rest.size > 0)
        name = rest;
    for (size_t i = 0; i < name.size; i++)
        if (strchr(" '\"`(){}", name.bytes[i]) ||
            memchr(escaped.bytes, name.bytes[i], escaped.size))
            return false;
    return syntax_has(&language->syntax, OP_HOOK) && program_text_is_valid(OP_HOOK, name);
}

bool language_catches(const Language *language, Text form)
{
    const char *words = config_get(&language->config, "language", "catching");
    for (Text rest = text_of(words ? words : ""); rest.size > 0;) {
        Text word = text_split(&rest, ' ');
        if (word.size > 0 && text_contains(form, word))
            return true;
    }
    return false;
}
