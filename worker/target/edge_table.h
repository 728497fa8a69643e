/* Numbers the edges of a build whose binaries are in place, and writes its edges.tsv. */
#pragma once

#include "worker/target/build.h"

bool edge_table_write(const char *folder, Protocol protocol, uint32_t *count, Error *error);
