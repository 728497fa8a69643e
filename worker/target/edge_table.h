/* Numbers the edges of a build whose binaries are in place, and writes its edges.tsv.
 *
 * For the protocol `loop`, the edges are those of the fast variant's executable and of every shared
 * library under root/ that has no ASan: clang's counters where a file has them, and else its
 * basic blocks. The runtime gets a table of where they are (worker/driver/preload/module_table.h).
 */
#pragma once

#include "worker/target/build.h"

bool edge_table_write(const char *folder, Protocol protocol, uint32_t *count, Error *error);
