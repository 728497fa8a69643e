/* What changes in a store when its campaign moves to another build. */
#pragma once

#include "master/store/store.h"

/* Replaces the build, and forgets the edges and the types of the old one. */
void store_change_build(Store *store, const BuildFacts *build);

/* Reads the first program whose number is above `*number`, with its source, for the caller to free;
 * and moves the number on. One that has retired has no encoding. Returns false past the last. */
bool store_next_program(Store *store, uint64_t *number, Record *record);
/* Stores how the program runs now. */
void store_update_program(Store *store, const ProgramRecord *program);
/* With its signatures and hints. */
void store_drop_attribute(Store *store, const AttributeKey *key);
