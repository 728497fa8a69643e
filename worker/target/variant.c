#include "worker/target/variant.h"

#include <string.h>
#include <strings.h>

#include "common/containers.h"
#include "common/suggest.h"

#define ASAN "-fsanitize=address"
#define MSAN "-fsanitize=memory -fsanitize-memory-track-origins"
/* A null pointer that is followed is a crash, and found as one. The other checks that are left out
 * report what interpreters do on purpose. */
#define UBSAN "-fsanitize=undefined -fno-sanitize=null,alignment,object-size,function,vptr"
/* So that the runtime can refuse an allocation before it reaches ASan. */
#define WRAPS_MALLOC " -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc"

const VariantSpec VARIANTS[VARIANT_COUNT] = {
    [VARIANT_FAST] = {"fast", "-O2 -DNDEBUG", "-fsanitize-coverage=inline-8bit-counters,pc-table",
                      .driver_flags = "-DNDEBUG", .runtime_flags = "-DDRIVER_FAST=1",
                      .link_flags = "", .wrapper_flags = "-O2"},
    [VARIANT_SANITIZED] = {"sanitized", "-O1", ASAN, .driver_flags = ASAN,
                           .runtime_flags = "-DDRIVER_WRAPS_MALLOC=1",
                           .link_flags = ASAN WRAPS_MALLOC, .wrapper_flags = "-O1 -UNDEBUG"},
    [VARIANT_STOCK] = {"stock", "-O1 -DNDEBUG", ASAN, .wrapper_flags = "-O1"},
    [VARIANT_UBSAN] = {"ubsan", "-O1 -DNDEBUG", UBSAN, .driver_flags = "-DNDEBUG",
                       .runtime_flags = "", .link_flags = UBSAN, .wrapper_flags = "-O1",
                       .base = "sanitized", .is_default = true},
    /* Code without MSan would leave wrong marks on what it writes, so the runtime has it too. It
     * is not checked, since MSan does not know all of its system calls. */
    [VARIANT_MSAN] = {"msan", "-O1", MSAN, .driver_flags = MSAN,
                      .runtime_flags = MSAN " -mllvm -msan-disable-checks", .link_flags = MSAN,
                      .wrapper_flags = "-O1", .base = "sanitized"},
    [VARIANT_STRESS] = {"stress", "-O1", ASAN, .driver_flags = ASAN, .runtime_flags = "",
                        .link_flags = ASAN, .wrapper_flags = "-O1 -UNDEBUG", .base = "sanitized"},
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

bool variant_is_enabled(VariantId variant, const Config *target)
{
    const char *enabled = config_get(target, variant_name(variant), "enabled");
    return !VARIANTS[variant].base ||
           (enabled ? strcasecmp(enabled, "yes") == 0 : VARIANTS[variant].is_default);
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
