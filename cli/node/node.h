/* What differs in the node's binary, which is linked statically and has only a worker's commands.
 */
#pragma once

/* Finds a place for the cache and for temporary files, where the node names none that exists. */
void node_choose_folders(void);
