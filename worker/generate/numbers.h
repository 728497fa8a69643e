/* Numbers at which code tends to change its ways. Each appends a literal's text to the buffer. */
#pragma once

#include "common/buffer.h"
#include "common/rng.h"

/* A length at which a representation may change, as from inline to the heap. */
size_t pick_size(Rng *rng);

/* A modest one is too small to make a loop slow. */
void write_integer(Buffer *text, bool wants_small_values, Rng *rng);
void write_small_integer(Buffer *text, long long value);
void write_big_integer(Buffer *text, Rng *rng);
void write_float(Buffer *text, bool wants_small_values, Rng *rng);
