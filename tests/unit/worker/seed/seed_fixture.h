/* Imports scripts into a workshop, as `specular import` does into a campaign. */
#pragma once

#include "tests/unit/worker/fuzzer_fixture.h"

void sowing_open(const char *target);
void sowing_close(void);

/* The script must be imported whole. Its program lasts until the next call. */
const Program *sow(const char *script);
/* The script of the draft that the author last wrote. It lasts until the next call. */
const char *draft_script(void);
