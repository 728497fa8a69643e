/* How many functions of a binary call each one directly, as read from its machine code. This tells
 * a general helper, such as a string's constructor, from the code that may have misused it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Callers Callers;

/* A file that cannot be read, or that is for an unknown processor, has no calls. */
Callers *callers_read(const char *path);
void callers_free(Callers *callers);
uint32_t callers_count(Callers *callers, const char *function);
/* Whether functions of several classes or namespaces have this name, such as "get". */
bool callers_is_ambiguous(Callers *callers, const char *unqualified);
