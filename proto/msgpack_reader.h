/* Reads msgpack one value at a time, in place. msgpack-c's own reader reserves whatever a header
 * claims before it looks at the bytes, so it cannot be given what a peer sent.
 * Each call returns false if the next value is cut off or of another type. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *next;
    size_t left;
} Scanner;

bool scan_bool(Scanner *scanner, bool *value);
bool scan_unsigned(Scanner *scanner, uint64_t *value);
bool scan_int32(Scanner *scanner, int32_t *value);
/* Fails too if fewer bytes are left than the array claims items. */
bool scan_array(Scanner *scanner, uint64_t *count);
/* `contents` points into the scanned bytes. */
bool scan_string(Scanner *scanner, Scanner *contents);
bool scan_binary(Scanner *scanner, Scanner *contents);
/* Passes over so many values of any of those types, however deep their arrays are. */
bool scan_skip(Scanner *scanner, uint64_t count);
