/* jansson values from what an interpreter gave us. Each result is a new reference. */
#pragma once

#include <jansson.h>

#include "proto/records.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *json_bytes(const char *bytes, size_t size);
json_t *json_text(const char *string);
/* Of a growable array. */
json_t *json_texts(char *const *strings);
json_t *json_base64(const void *bytes, size_t size);
json_t *json_count(uint64_t count);
json_t *json_rounded(double value, int decimals);

typedef struct {
    const char *key;
    json_t *value;
} JsonMember;

/* An object that takes over the values. The list ends with {0}. */
json_t *json_members(const JsonMember *members);

/* Indented, with a last newline. Every control character is escaped, so a terminal can show it. */
void json_print(const json_t *document, Buffer *text);
/* The same on one line. */
void json_print_line(const json_t *document, Buffer *text);

/* A document may come from anywhere, so what is missing reads as "" or 0. */
const char *member_text(const json_t *object, const char *key);
double member_number(const json_t *object, const char *key);
uint64_t member_count(const json_t *object, const char *key);
