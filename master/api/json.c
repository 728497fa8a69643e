#include "master/api/json.h"

#include <math.h>
#include <mbedtls/base64.h>

#include "common/containers.h"
#include "common/controls.h"

enum { INDENT = 2, REAL_DIGITS = 12, CHARACTER_SIZE_MAX = 4 };

/* The size of the character that starts here, or 0. jansson is the judge of what it accepts. */
static size_t character_size(const char *bytes, size_t size)
{
    if ((unsigned char)*bytes < 0x80)
        return 1;
    for (size_t length = 2; length <= MIN(size, CHARACTER_SIZE_MAX); length++) {
        json_auto_t *character = json_stringn(bytes, length);
        if (character)
            return length;
    }
    return 0;
}

json_t *json_bytes(const char *bytes, size_t size)
{
    json_t *string = json_stringn(size > 0 ? bytes : "", size);
    if (string)
        return string;
    AUTO_BUFFER Buffer mended = {0};
    for (size_t i = 0; i < size;) {
        size_t length = character_size(bytes + i, size - i);
        if (length > 0)
            buffer_add(&mended, bytes + i, length);
        else
            buffer_add_string(&mended, REPLACEMENT_CHARACTER);
        i += MAX(length, 1);
    }
    return json_stringn(mended.data, mended.size);
}

json_t *json_text(const char *string)
{
    return json_bytes(string, strlen(string));
}

json_t *json_texts(char *const *strings)
{
    json_t *array = json_array();
    array_each (string, strings)
        json_array_append_new(array, json_text(*string));
    return array;
}

json_t *json_base64(const void *bytes, size_t size)
{
    size_t room;
    mbedtls_base64_encode(NULL, 0, &room, bytes, size);
    AUTO_FREE unsigned char *encoded = allocate(room + 1);
    mbedtls_base64_encode(encoded, room, &room, bytes, size);
    return json_string((const char *)encoded);
}

json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_rounded(double value, int decimals)
{
    double scale = pow(10, decimals);
    return json_real(round(value * scale) / scale);
}

json_t *json_members(const JsonMember *members)
{
    json_t *object = json_object();
    for (; members->key; members++)
        json_object_set_new(object, members->key, members->value);
    return object;
}

/* jansson escapes only C0. It never splits a character between two calls. */
static int append(const char *bytes, size_t size, void *text)
{
    Text rest = {bytes, size};
    for (size_t i = 0; i < rest.size;) {
        Character character = first_character(text_after(rest, i));
        i += character.size;
        if (!is_control(character.code))
            continue;
        buffer_add(text, rest.bytes, i - character.size);
        buffer_printf(text, "\\u%04X", character.code);
        rest = text_after(rest, i);
        i = 0;
    }
    buffer_add_text(text, rest);
    return 0;
}

static void print_indented(const json_t *document, size_t indent, Buffer *text)
{
    json_dump_callback(document, append, text,
                       JSON_INDENT(indent) | JSON_REAL_PRECISION(REAL_DIGITS));
    buffer_add_byte(text, '\n');
}

void json_print(const json_t *document, Buffer *text)
{
    print_indented(document, INDENT, text);
}

void json_print_line(const json_t *document, Buffer *text)
{
    print_indented(document, 0, text);
}

const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

uint64_t member_count(const json_t *object, const char *key)
{
    json_int_t count = json_integer_value(json_object_get(object, key));
    return count > 0 ? (uint64_t)count : 0;
}
