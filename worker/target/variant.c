#include "worker/target/variant.h"

#include <string.h>

#include "common/containers.h"
#include "common/suggest.h"

#define ASAN "-fsanitize=address"

const VariantSpec VARIANTS[VARIANT_COUNT] = {
    [VARIANT_FAST] = {"fast", "-O2 -DNDEBUG", "-fsanitize-coverage=inline-8bit-counters,pc-table",
                      .driver_flags = "-DNDEBUG", .runtime_flags = "-DDRIVER_FAST=1",
                      .link_flags = "", .wrapper_flags = "-O2"},
    [VARIANT_SANITIZED] = {"sanitized", "-O1", ASAN, .driver_flags = ASAN, .runtime_flags = "",
                           .link_flags = ASAN, .wrapper_flags = "-O1 -UNDEBUG"},
    [VARIANT_STOCK] = {"stock", "-O1 -DNDEBUG", ASAN, .wrapper_flags = "-O1"},
};

const VariantSpec REPRL_VARIANT = {"reprl", "-O1", ASAN " -fsanitize-coverage=trace-pc-guard"};

const char *variant_name(VariantId variant)
{
    return VARIANTS[variant].name;
}

bool variant_has_driver(VariantId variant)
{
    return VARIANTS[variant].driver_flags;
}

bool variant_parse(const char *name, VariantId *variant, Error *error)
{
    Suggestion suggestion = {.typed = name};
    for (*variant = 0; *variant < VARIANT_COUNT; ++*variant) {
        if (strcmp(name, variant_name(*variant)) == 0)
            return true;
        suggestion_offer(&suggestion, variant_name(*variant));
    }
    return fail(error, "unknown variant '%s'; did you mean '%s'?", name, suggestion.nearest);
}

ConfigKey *keys_with_variants(const ConfigKey *keys, const ConfigKey *variant_keys)
{
    ConfigKey *all = NULL;
    for (; keys->section; keys++)
        arrput(all, *keys);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++) {
        for (const ConfigKey *key = variant_keys; key->section; key++) {
            arrput(all, *key);
            arrlast(all).section = variant_name(variant);
        }
    }
    arrput(all, (ConfigKey){0});
    return all;
}
