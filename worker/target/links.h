/* A build has symbolic links, and a copy by `scp -r` makes files and folders of them. So it lists
 * them in a file, from which they are put back before its hash is checked. */
#pragma once

#include "common/error.h"

bool links_record(const char *folder, Error *error);
/* It changes nothing outside the folder. What it cannot put back, the hash shows. */
void links_restore(const char *folder);
