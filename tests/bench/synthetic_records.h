/* Made-up records with the sizes and the spread of real ones. The same number gives the same name.
 * The caller frees each record. */
#pragma once

#include "common/rng.h"
#include "proto/records.h"

/* Markup, quotes and bytes that are not UTF-8. One of each kind of name holds it. */
#define AWKWARD "<img src=x onerror=alert(1)>\"\\\xff"

enum { METHODS_A_TYPE = 20 };

AttributeKey synthetic_attribute(size_t number);
Record synthetic_type(size_t number);
/* These choose among the first `types` types. */
Record synthetic_signature(Rng *rng, size_t types);
Record synthetic_hint(Rng *rng, size_t types);
Record synthetic_program(Rng *rng, size_t types, uint32_t edges);
Record synthetic_crash(Rng *rng, size_t number);
/* What a build's edges.tsv holds. */
void synthetic_edge_table(Rng *rng, uint32_t edges, Buffer *table);
