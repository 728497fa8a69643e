/* A comparison of integers in the interpreter's machine code, whose operands a run is to report. */
#pragma once

#include <stdint.h>

enum {
    TRACEPOINTS_MAX = 1024, /* in one run */
    TRACEPOINT_HITS_MAX = 16,
    /* Registers are numbered as in x86-64's `gregset_t`. */
    NO_REGISTER = UINT8_MAX,
};

/* number + base + index * scale, or the memory at that address. */
typedef struct {
    int64_t number;
    uint8_t base, index, scale;
    uint8_t is_memory;
} TracedOperand;

/* A run's tracepoints lie in one module, and are in order of address. */
typedef struct {
    int64_t offset; /* of the instruction, from the counter of `edge` */
    uint32_t edge;
    uint8_t length; /* of the instruction */
    uint8_t size;   /* of its operands */
    TracedOperand operands[2];
} Tracepoint;

/* The run's reports are a list of these. */
typedef struct {
    uint64_t tracepoint; /* its index */
    int64_t values[2];   /* with their signs extended */
} TracepointHit;
