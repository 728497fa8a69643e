/* The variants: the ways in which one interpreter is compiled. A new one is a name in VariantId and
 * a row in VARIANTS. */
#pragma once

#include <stdbool.h>

#include "common/config.h"

typedef enum {
    VARIANT_FAST,
    VARIANT_SANITIZED,
    VARIANT_STOCK,
    /* The rest are optional: a campaign does without one that is missing or will not build. */
    VARIANT_UBSAN,
    VARIANT_MSAN,
    VARIANT_STRESS,
    VARIANT_COUNT,
} VariantId;

enum { REQUIRED_VARIANT_COUNT = VARIANT_STOCK + 1 };

typedef struct {
    const char *name;
    const char *flags;           /* for compiling the interpreter */
    const char *instrumentation; /* for both compiling and linking it */
    /* With a driver, the recipe leaves libraries, which we link. Without one it leaves the
     * interpreter's own command, and these three are NULL. */
    const char *driver_flags;  /* for compiling driver.c */
    const char *runtime_flags; /* for compiling that and the runtime */
    const char *link_flags;
    const char *wrapper_flags; /* in the place of `flags`, for a target's own build command */
    /* These two are for an optional variant. */
    const char *base; /* what the recipe finds in $VARIANT, and whose settings it inherits */
    bool is_default;  /* a target has it without `enabled = yes` */
} VariantSpec;

extern const VariantSpec VARIANTS[VARIANT_COUNT];
/* What a recipe compiles for a target without a driver. That one binary serves as every variant. */
extern const VariantSpec REPRL_VARIANT;

/* "fast", "sanitized", "stock"... */
const char *variant_name(VariantId variant);
bool variant_has_driver(VariantId variant);
/* Whether the target of this target.ini is to have the variant. */
bool variant_is_enabled(VariantId variant, const Config *target);
bool variant_parse(const char *name, VariantId *variant, Error *error);

/* The keys of a file in which each variant has a section: `keys`, and `variant_keys` in each such
 * section. All three lists end with {0}. The result is a growable array for the caller to free. */
ConfigKey *keys_with_variants(const ConfigKey *keys, const ConfigKey *variant_keys);
