/* A program as bytes: a stream of msgpack values. First the version; then for each instruction its
 * opcode, its text, the number of its operands, and the operands. */
#pragma once

#include "worker/program/program.h"

enum { ENCODING_VERSION = 1 };

/* Appends to `bytes`. */
void program_encode(const Program *program, Buffer *bytes);
/* Replaces the program with a valid one, whose types are unknown, or fails. */
bool program_decode(Program *program, Text bytes, Error *error);
