/* Reads msgpack one value at a time, in place. msgpack-c's own reader reserves whatever a header
 * claims before it looks at the bytes, so it cannot be given what a peer sent.
 * Each call returns false if the next value is cut off or of another type. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/buffer.h"

typedef struct {
    const uint8_t *next;
    size_t left;
} MsgpackReader;

#define READER_OF(buffer) ((MsgpackReader){(const uint8_t *)(buffer)->data, (buffer)->size})

bool msgpack_read_bool(MsgpackReader *reader, bool *value);
bool msgpack_read_unsigned(MsgpackReader *reader, uint64_t *value);
bool msgpack_read_int32(MsgpackReader *reader, int32_t *value);
/* Fails too if fewer bytes are left than the array claims items. */
bool msgpack_read_array(MsgpackReader *reader, uint64_t *count);
/* `contents` points into the reader's bytes. */
bool msgpack_read_string(MsgpackReader *reader, MsgpackReader *contents);
bool msgpack_read_binary(MsgpackReader *reader, MsgpackReader *contents);
/* Passes over so many values of any of those types, however deep their arrays are. */
bool msgpack_skip(MsgpackReader *reader, uint64_t count);
