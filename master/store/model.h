/* The type count map, the attribute count map and the yields of mutators and oracles. */
#pragma once

#include "master/store/store.h"

typedef struct {
    bool known;
    bool described;
    uint64_t programs; /* of the corpus that have a value of it */
    uint64_t attributes;
} TypeRow;

TypeRow store_find_type(Store *store, const char *name);
void store_put_type(Store *store, const char *name, const TypeRow *type);
/* The name lives only for the call. */
typedef void TypeVisitor(const char *name, uint64_t programs, void *context);
void store_each_type(Store *store, TypeVisitor *visit, void *context);

typedef struct {
    bool known;
    uint64_t signatures;
    uint64_t hints;
} AttributeRow;

AttributeRow store_find_attribute(Store *store, const AttributeKey *key);
void store_put_attribute(Store *store, const AttributeKey *key, const AttributeRow *attribute);
/* With its signatures and hints. */
void store_drop_attribute(Store *store, const AttributeKey *key);
/* Adds to the totals. Returns false if there is no such attribute. */
bool store_count_attribute(Store *store, const AttributeCount *added, uint64_t revision);
/* Appends a message's worth of the totals that changed after `*revision`, and moves that on. */
void store_read_changed_counts(Store *store, uint64_t *revision, AttributeCount **counts);
void store_read_all_counts(Store *store, AttributeCount **counts);

/* The learned deny list, as a table with an attribute's `key` and the `reason`. Its condition is
 * that of the index `denials`. */
#define DENY_LIST                                                                                  \
    "(SELECT attributes.key, max(hint) AS reason FROM journal"                                     \
    " CROSS JOIN attributes ON attribute = attributes.key"                                         \
    " WHERE hint IN ('exits', 'aborts', 'blocks') AND (hint = 'blocks' OR signatures = 0)"         \
    " GROUP BY attribute)"

/* Visits the first `limit` calls of that list, by reason and name. They live only for the call. */
typedef void DenialVisitor(const AttributeKey *key, const char *reason, void *context);
void store_each_denial(Store *store, uint64_t limit, DenialVisitor *visit, void *context);

bool store_has_mutator(Store *store, const char *name);
void store_count_mutator(Store *store, const MutatorCount *added);
void store_read_mutators(Store *store, MutatorCount **counts);
/* A new name is dropped once there are ORACLE_COUNTS_MAX. */
void store_count_oracle(Store *store, const OracleCount *added);
/* Those that have taken the most time come first. */
void store_read_oracles(Store *store, OracleCount **counts);

/* The names of types, or else of attributes, that are not printable ASCII, for strings_free(). */
char **store_read_unusual_names(Store *store, bool of_types);
