/* Imports the tests in each campaign's source, beside the master, once the campaign has fuzzed for
 * a minute. It takes one campaign at a time, and each build once. All calls belong to the thread of
 * the master's loop, and take NULL too. */
#pragma once

#include "master/master.h"

typedef struct Seeder Seeder;

/* The master and the folder's name must outlive it. */
Seeder *seeder_new(const Master *master, const char *folder);
/* Call it now and then: it starts an import that is due, and notes how far one has come that ends.
 * An import that fails costs a warning, and is tried again by the next master. */
void seeder_watch(Seeder *seeder);
/* It starts no more. The one under way needs the loop and seeder_watch() until it has ended. */
void seeder_cancel(Seeder *seeder);
bool seeder_is_importing(const Seeder *seeder);
void seeder_free(Seeder *seeder);
