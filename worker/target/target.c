#include "worker/target/target.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/suggest.h"
#include "worker/target/bundle.h"
#include "worker/target/compile.h"
#include "worker/target/custom.h"
#include "worker/target/link.h"
#include "worker/target/paths.h"
#include "worker/target/source.h"

static char **all_names(void)
{
    char **names = NULL;
    paths_list(PLACE_TARGETS, &names);
    custom_list(&names);
    strlist_sort(names);
    return names;
}

static bool fail_unknown(const char *name, Error *error)
{
    char **names = all_names();
    Suggestion suggestion = {.typed = name};
    array_each (known, names)
        suggestion_offer(&suggestion, *known);
    if (suggestion.nearest)
        fail(error, "unknown target '%s'; did you mean '%s'? 'specular target list' shows them all",
             name, suggestion.nearest);
    else
        fail(error, "unknown target '%s': " NO_SHIPPED_DATA, name);
    strings_free(names);
    return false;
}

static bool has_folder(const char *name)
{
    char *folder = paths_find(PLACE_TARGETS, name);
    bool found = folder != NULL;
    free(folder);
    return found;
}

bool target_exists(const char *name, Error *error)
{
    return has_folder(name) || custom_exists(name) || fail_unknown(name, error);
}

/* Any target is a Custom: one with a folder is its own base. Free it even after a failure. */
static bool resolve(Custom *custom, const char *name, Error *error)
{
    *custom = (Custom){0};
    if (!has_folder(name))
        return target_exists(name, error) && custom_read(custom, name, error);
    custom->base = string_copy(name);
    return true;
}

/* Free the config even after a failure. */
static bool read_config(TargetConfig *target, const char *name, const Custom *custom, Error *error)
{
    char *folder = paths_find(PLACE_TARGETS, custom->base);
    if (!folder)
        return fail(error,
                    "'%s' was made from the target '%s', which is no longer on "
                    "$SPECULAR_PATH",
                    name, custom->base);
    bool ok =
        target_config_read(target, name, folder, error) && custom_apply(custom, target, error);
    free(folder);
    return ok;
}

/* Free the config even after a failure. */
static bool read_target(TargetConfig *target, const char *name, Error *error)
{
    Custom custom;
    bool ok = resolve(&custom, name, error) && read_config(target, name, &custom, error);
    custom_free(&custom);
    return ok;
}

static Build *build_custom(const char *name, const Custom *custom, bool with_all_variants,
                           Error *error)
{
    TargetConfig target = {0};
    Build *build = read_config(&target, name, custom, error) ? bundle_obtain(&target, error) : NULL;
    bool ok = build;
    for (VariantId variant = 0; ok && with_all_variants && variant < VARIANT_COUNT; variant++)
        ok = !build_awaits_variant(build, variant) ||
             bundle_add_variant(&target, build, variant, error);
    target_config_free(&target);
    if (ok)
        return build;
    build_close(build);
    fail_within(error, "cannot build %s", name);
    return NULL;
}

static Build *build_named(const char *name, bool with_all_variants, Error *error)
{
    Custom custom;
    Build *build = resolve(&custom, name, error)
                       ? build_custom(name, &custom, with_all_variants, error)
                       : NULL;
    custom_free(&custom);
    return build;
}

Build *target_build(const char *name, Error *error)
{
    return build_named(name, true, error);
}

Build *target_begin_build(const char *name, Error *error)
{
    return build_named(name, false, error);
}

bool target_add_variant(const Build *build, VariantId variant, Error *error)
{
    TargetConfig target = {0};
    bool ok = read_target(&target, build->target, error) &&
              bundle_add_variant(&target, build, variant, error);
    target_config_free(&target);
    return ok;
}

bool target_name_is_free(const char *name, Error *error)
{
    if (!name_is_valid(name))
        return fail(error, "'%s' cannot name a target; use letters, digits and . _ + -", name);
    return !has_folder(name) ||
           fail(error, "there is a target '%s' already; choose another name", name);
}

/* A driver and its recipe may rest on one release's private API. NULL if the base has none. */
static char *advice_on_other_source(const Custom *custom, const char *name)
{
    TargetConfig base = {0};
    Error reported_by_the_build;
    char *advice = NULL;
    if (read_target(&base, custom->base, &reported_by_the_build) && base.version &&
        base.protocol == PROTOCOL_DRIVER && strcmp(base.version, custom->version) != 0)
        advice = string_format("the recipe and the driver of %s are written for %s; any version "
                               "works with: specular target add %s --source SRC --build 'COMMAND' "
                               "--binary PATH",
                               base.name, base.version, name);
    target_config_free(&base);
    return advice;
}

Build *target_build_as(const char *name, const char *source, const char *new_name, Error *error)
{
    Custom custom;
    bool ready = resolve(&custom, name, error) && target_name_is_free(new_name, error) &&
                 (!source || custom_take_source(&custom, source, error));
    AUTO_FREE char *advice = ready && source ? advice_on_other_source(&custom, new_name) : NULL;
    if (advice)
        log_line(LOG_PROGRESS, "%s", advice);
    Build *build = ready ? build_custom(new_name, &custom, true, error) : NULL;
    if (advice && !build) {
        Error cause = *error;
        fail(error, "%s\nNote that %s", cause.message, advice);
    }
    if (build && !custom_save(&custom, new_name, error)) {
        build_close(build);
        build = NULL;
    }
    custom_free(&custom);
    return build;
}

bool target_has_changed(const Build *build)
{
    TargetConfig target = {0};
    Error ignored;
    bool has_changed =
        read_target(&target, build->target, &ignored) && bundle_differs(&target, build);
    target_config_free(&target);
    return has_changed;
}

char *target_dialect(const char *name)
{
    Custom custom;
    Error ignored;
    char *folder = resolve(&custom, name, &ignored) ? paths_find(PLACE_TARGETS, custom.base) : NULL;
    char *path = folder ? string_format("%s/" DIALECT_FILE, folder) : NULL;
    free(folder);
    custom_free(&custom);
    return path;
}

char *target_source(const char *name, const char *version, Error *error)
{
    TargetConfig target = {0};
    uint64_t hash = 0;
    bool ok = read_target(&target, name, error) && target.version &&
              (strcmp(target.version, version) == 0 ||
               fail(error, "'%s' is now version %s, not %s", name, target.version, version)) &&
              source_hash(&target.source, &hash, error);
    char *entry = string_format("%s-source-%016" PRIx64, name, hash);
    char *folder = ok ? source_obtain(&target.source, entry, error) : NULL;
    free(entry);
    target_config_free(&target);
    return folder;
}

static TargetSummary summarize(const char *name)
{
    TargetSummary summary = {.name = string_copy(name)};
    Custom custom;
    TargetConfig target = {0};
    Error error;
    if (resolve(&custom, name, &error) && read_config(&target, name, &custom, &error)) {
        summary.version = string_copy(target.version);
        summary.language = string_copy(target.language);
        summary.origin = string_copy(custom.origin ? custom.origin : target.folder);
        summary.built = bundle_is_cached(&target);
    } else {
        summary.problem = string_copy(error.message);
    }
    target_config_free(&target);
    custom_free(&custom);
    return summary;
}

TargetSummary *target_list(void)
{
    TargetSummary *summaries = NULL;
    char **names = all_names();
    array_each (name, names)
        arrput(summaries, summarize(*name));
    strings_free(names);
    return summaries;
}

void target_list_free(TargetSummary *summaries)
{
    array_each (summary, summaries) {
        free(summary->name);
        free(summary->version);
        free(summary->language);
        free(summary->origin);
        free(summary->problem);
    }
    arrfree(summaries);
}

static bool add_driver_flags(const TargetConfig *target, char ***flags, Error *error)
{
    if (target->protocol != PROTOCOL_DRIVER)
        return fail(error, "'%s' has no driver", target->name);
    char *compiler = toolchain_version(target, error);
    Compilation fast;
    bool ok = compiler && compilation_init(&fast, target, &VARIANTS[VARIANT_FAST], compiler, error);
    char *compiled = ok ? compilation_run(&fast, error) : NULL;
    ok = compiled && link_driver_flags(fast.variant, compiled, flags, error);
    free(compiled);
    free(compiler);
    return ok;
}

bool target_driver_flags(const char *name, char ***flags, Error *error)
{
    TargetConfig target = {0};
    bool ok = read_target(&target, name, error) && add_driver_flags(&target, flags, error);
    target_config_free(&target);
    return ok;
}
