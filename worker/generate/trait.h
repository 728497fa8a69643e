/* What a program was written to do, which tells the oracle that is likeliest to see its bug. */
#pragma once

typedef enum {
    TRAIT_EXTREME_VALUES = 1 << 0,
    TRAIT_RAISES = 1 << 1,   /* in the middle of a native call, which then has to clean up */
    TRAIT_COLLECTS = 1 << 2, /* and does nothing else there, so the call goes on undisturbed */
} Trait;
