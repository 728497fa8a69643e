/* Imports scripts into a fixture, as `specular import` does into a campaign. */
#pragma once

#include "tests/unit/worker/fuzzer_fixture.h"

void seed_fixture_open(const char *target);
void seed_fixture_close(void);

/* The script must be imported whole. Its program lasts until the next call. */
const Program *import_seed(const char *script);
/* The script of the mutant that the generator last wrote. It lasts until the next call. */
const char *mutant_script(void);
