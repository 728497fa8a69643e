/* Inheritance among a file's test classes, read from the names in their headings. A test may use
 * what its class inherits, and an abstract class of tests may leave settings to a subclass. A class
 * is identified by its place among the file's top-level statements. */
#pragma once

#include "worker/language/parser.h"

enum { RELATED_CLASSES_MAX = 32 };

typedef struct {
    size_t *bases;         /* they all come earlier */
    size_t first_subclass; /* or 0 */
    bool is_suite;         /* it has or inherits tests, or is a base of a class that does */
} ClassInfo;

typedef struct {
    ClassInfo *classes;
    struct {
        uint64_t key; /* the hash of a name */
        size_t value;
    } * places;
} Hierarchy;

/* What a test sees: one class that runs it, with all its ancestors. */
typedef struct {
    size_t count;
    size_t members[RELATED_CLASSES_MAX];
} ClassSet;

/* Adds the next statement. `heading` begins with its name, and is empty if it is no class. */
void hierarchy_add(Hierarchy *hierarchy, Text heading, bool has_tests);
/* Comes after the last statement. */
void hierarchy_finish(Hierarchy *hierarchy);
void hierarchy_free(Hierarchy *hierarchy);

ClassSet hierarchy_related(const Hierarchy *hierarchy, size_t place);
bool class_set_has(const ClassSet *related, size_t place);
