/* Reads the constants that the IR can write again without changing what they mean. */
#include <ctype.h>
#include <inttypes.h>

#include "worker/seed/annotated.h"

enum { HEXADECIMAL_DIGITS_MAX = 13, HEXADECIMAL = 16, ASCII_END = 0x80 };

/* What stands for {text} if the source has the template's shape. */
static bool unwrap(Text template, Text source, Text *inside, Text *closing)
{
    static const char hole[] = "{text}";
    const char *found = memmem(template.bytes, template.size, hole, strlen(hole));
    if (!found || source.size + strlen(hole) < template.size)
        return false;
    size_t before = (size_t)(found - template.bytes);
    *closing = text_after(template, before + strlen(hole));
    *inside = (Text){source.bytes + before, source.size - before - closing->size};
    return memcmp(source.bytes, template.bytes, before) == 0 &&
           memcmp(inside->bytes + inside->size, closing->bytes, closing->size) == 0;
}

/* Of the escapes that all languages agree on. Returns its size after the backslash, or 0. */
static size_t read_escape(Text rest, Opcode opcode, Buffer *value)
{
    static const char letters[] = "ntr\\\"";
    static const char meanings[] = "\n\t\r\\\"";
    const char *letter = rest.size > 0 && rest.bytes[0] ? strchr(letters, rest.bytes[0]) : NULL;
    if (letter) {
        buffer_add_byte(value, meanings[letter - letters]);
        return 1;
    }
    if (rest.size < 3 || rest.bytes[0] != 'x' || !isxdigit((unsigned char)rest.bytes[1]) ||
        !isxdigit((unsigned char)rest.bytes[2]))
        return 0;
    long byte = strtol((char[]){rest.bytes[1], rest.bytes[2], 0}, NULL, HEXADECIMAL);
    buffer_add_byte(value, (char)byte);
    return byte < ASCII_END || opcode == OP_BYTES ? 3 : 0;
}

static bool read_quoted(const SeedConfig *seed_config, Opcode opcode, Text inside, Text closing,
                        Buffer *value)
{
    bool has_escapes = seed_config_lists(seed_config, "strings", "escaping", closing);
    for (size_t i = 0; i < inside.size; i++) {
        char byte = inside.bytes[i];
        if (closing.size > 0 ? byte == closing.bytes[0] : !is_word_byte(byte))
            return false;
        if (byte != '\\') {
            buffer_add_byte(value, byte);
            continue;
        }
        size_t size = has_escapes ? read_escape(text_after(inside, i + 1), opcode, value) : 0;
        if (size == 0)
            return false;
        i += size;
    }
    return true;
}

static bool read_hexadecimal(Text number, Buffer *value)
{
    if (number.size < 3 || number.size > 2 + HEXADECIMAL_DIGITS_MAX ||
        memcmp(number.bytes, "0x", 2) != 0)
        return false;
    char digits[HEXADECIMAL_DIGITS_MAX + 1] = "";
    char *end;
    memcpy(digits, number.bytes + 2, number.size - 2);
    buffer_printf(value, "%" PRIu64, (uint64_t)strtoull(digits, &end, HEXADECIMAL));
    return *end == '\0';
}

static bool read_as(const Annotated *annotated, Opcode opcode, Text template, Text source,
                    Buffer *value)
{
    const Syntax *syntax = &annotated->known->language->syntax;
    Text inside, closing;
    buffer_clear(value);
    if (!opcode_is(opcode, IS_LITERAL) || !syntax_has(syntax, opcode))
        return false;
    if (opcode == OP_NIL)
        return text_equals(source, template);
    if (opcode == OP_BOOLEAN) {
        bool is_true = text_equals(source, syntax->glue[GLUE_TRUE]);
        buffer_add_string(value, is_true ? "true" : "false");
        return is_true || text_equals(source, syntax->glue[GLUE_FALSE]);
    }
    if (!unwrap(template, source, &inside, &closing))
        return false;
    if (opcodes[opcode].text == TEXT_BYTES)
        return read_quoted(annotated->seed_config, opcode, inside, closing, value);
    if (!program_text_is_valid(opcode, inside))
        return opcode == OP_INTEGER && read_hexadecimal(inside, value);
    buffer_add_text(value, inside);
    return true;
}

Opcode constant_read(const Annotated *annotated, Text source, Buffer *value)
{
    for (Opcode opcode = 0; opcode < OPCODE_COUNT; opcode++)
        if (read_as(annotated, opcode, annotated->known->language->syntax.templates[opcode], source,
                    value))
            return opcode;
    array_each (entry, annotated->seed_config->config.entries) {
        if (strcmp(entry->section, "shapes") != 0)
            continue;
        Opcode opcode = opcode_named(text_of(entry->key));
        if (read_as(annotated, opcode, text_of(entry->value), source, value))
            return opcode;
    }
    return OPCODE_COUNT;
}
