/* What a binary's machine code says of its functions, where symbols and debug information do not.
 */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint64_t end;
} Extent;

/* Of the function that holds the address, by the table for unwinding, which outlasts `strip`. Empty
 * if there is none. */
Extent code_find_function(Dwfl_Module *module, uint64_t address);

/* Whether the code has no return and no jump to elsewhere, so that it can only end the process or
 * throw. False for an unknown processor. */
bool code_never_returns(Dwfl_Module *module, Extent code);
