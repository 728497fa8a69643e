/* How many functions of a binary call each one directly, as read from its machine code. This tells
 * a general helper, such as a string's constructor, from the code that may have misused it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct CallGraph CallGraph;

/* A file that cannot be read, or that is for an unknown processor, has no calls. */
CallGraph *callgraph_read(const char *path);
void callgraph_free(CallGraph *graph);
uint32_t callgraph_count(CallGraph *graph, const char *function);
/* Whether functions of several classes or namespaces have this name, such as "get". */
bool callgraph_is_ambiguous(CallGraph *graph, const char *unqualified);
