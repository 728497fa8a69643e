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
#include "worker/target/release.h"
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

/* Free the config even after a failure. */
static bool read_config(TargetConfig *target, const char *name, const Custom *custom, Error *error)
{
    AUTO_FREE char *folder = paths_find(PLACE_TARGETS, custom->base);
    if (folder)
        return target_config_read(target, name, folder, error) &&
               custom_apply(custom, target, error);
    fail(error, "'%s' was made from the target '%s', which is no longer on $SPECULAR_PATH", name,
         custom->base);
    return false;
}

/* Any target is a Custom: one with a folder is its own base. Free it even after a failure. */
static bool resolve_exactly(Custom *custom, const char *name, Error *error)
{
    *custom = (Custom){0};
    if (!has_folder(name))
        return custom_exists(name) ? custom_read(custom, name, error) : fail_unknown(name, error);
    custom->base = string_copy(name);
    return true;
}

static bool fail_unknown_version(const TargetConfig *target, const char *version, Error *error)
{
    AUTO_STRINGS char **names = all_names();
    AUTO_BUFFER Buffer others = {0};
    array_each (name, names) {
        AUTO_FREE char *plain = name_without_version(*name);
        if (name_version(*name) && strcmp(plain, target->name) == 0)
            buffer_printf(&others, ", %s", *name);
    }
    return fail(error, "%s has no pinned version '%s'; there %s %s@%s%s", target->name, version,
                others.size > 0 ? "are" : "is", target->name, target->version,
                buffer_string(&others));
}

/* Whether that version of the target has a folder of its own. */
static bool has_other_pin(const char *name, const char *version)
{
    AUTO_FREE char *pin = string_format("%s@%s", name, version);
    TargetConfig plain = {0};
    Error ignored;
    AUTO_FREE char *folder = paths_find(PLACE_TARGETS, name);
    bool is_plain = folder && target_config_read(&plain, name, folder, &ignored) &&
                    strcmp(plain.version, version) == 0;
    target_config_free(&plain);
    return !is_plain && has_folder(pin);
}

/* A name that --as gave without a source has all the pins of its base. Returns whether it took
 * another than the plain one. */
static bool take_pin(Custom *custom, const char *version)
{
    if (custom->tarball || !has_other_pin(custom->base, version))
        return false;
    AUTO_FREE char *plain = custom->base;
    custom->base = string_format("%s@%s", plain, version);
    return true;
}

static bool resolve(Custom *custom, const char *name, Error *error)
{
    const char *version = name_version(name);
    if (!version || has_folder(name))
        return resolve_exactly(custom, name, error);
    AUTO_FREE char *plain = name_without_version(name);
    if (!resolve_exactly(custom, plain, error))
        return false;
    if (take_pin(custom, version))
        return true;
    TargetConfig target = {0};
    bool ok =
        read_config(&target, name, custom, error) &&
        (strcmp(target.version, version) == 0 || fail_unknown_version(&target, version, error));
    target_config_free(&target);
    return ok;
}

bool target_exists(const char *name, Error *error)
{
    Custom custom = {0};
    bool exists = custom_exists(name) || resolve(&custom, name, error);
    custom_free(&custom);
    return exists;
}

char *target_pin(const char *name, const char *version)
{
    Custom custom = {0};
    Error ignored;
    bool is_other = !has_folder(name) && custom_exists(name)
                        ? custom_read(&custom, name, &ignored) && take_pin(&custom, version)
                        : has_other_pin(name, version);
    custom_free(&custom);
    return is_other ? string_format("%s@%s", name, version) : string_copy(name);
}

bool target_read(TargetConfig *target, const char *name, Error *error)
{
    Custom custom;
    bool ok = resolve(&custom, name, error) && read_config(target, name, &custom, error);
    custom_free(&custom);
    return ok;
}

char *target_newer_release(const char *name, const char *version)
{
    TargetConfig target = {0};
    Error ignored;
    char *newer =
        target_read(&target, name, &ignored) ? release_newer_than(&target, version) : NULL;
    target_config_free(&target);
    return newer;
}

static bool has_repository(const TargetConfig *target, Error *error)
{
    if (target->source.repository)
        return true;
    if (target->prebuilt_binary)
        return fail(error,
                    "'%s' is a ready binary, and has no git repository; add its source with: "
                    "specular target add NAME --source REPOSITORY --build 'COMMAND' --binary PATH",
                    target->name);
    return fail(error,
                "'%s' was not made from a git repository; make a target that is with: specular "
                "target build %s --source REPOSITORY --as NAME",
                target->name, target->name);
}

/* With a NULL commit, the target as it is. Free the config even after a failure. */
static bool read_target_at(TargetConfig *target, const char *name, const char *commit, Error *error)
{
    if (!target_read(target, name, error))
        return false;
    const Source *source = &target->source;
    if (!commit || (source->commit && strcmp(source->commit, commit) == 0))
        return true;
    Custom other = {0};
    bool ok = has_repository(target, error) &&
              custom_take_commit(&other, source->repository, commit, error) &&
              custom_apply(&other, target, error);
    custom_free(&other);
    return ok;
}

static bool read_target_of(TargetConfig *target, const Build *build, Error *error)
{
    AUTO_FREE char *name = target_pin(build->target, build->version);
    return read_target_at(target, name, build->commit, error);
}

static bool add_variants(const TargetConfig *target, const Build *build, Variants variants,
                         Error *error)
{
    VariantId end = variants == WITH_OPTIONAL_VARIANTS   ? VARIANT_COUNT
                    : variants == WITH_REQUIRED_VARIANTS ? REQUIRED_VARIANT_COUNT
                                                         : 0;
    for (VariantId variant = 0; variant < end; variant++) {
        if (!build_awaits_variant(build, variant) ||
            bundle_add_variant(target, build, variant, error))
            continue;
        if (!VARIANTS[variant].base)
            return false;
        target_note_missing_variant(build, variant, error);
    }
    return true;
}

/* Frees the config, which is whole only if `is_read`. */
static Build *build_config(const char *name, TargetConfig *target, bool is_read, Variants variants,
                           Error *error)
{
    Build *build = is_read ? bundle_obtain(target, error) : NULL;
    bool ok = build && add_variants(target, build, variants, error);
    target_config_free(target);
    if (ok)
        return build;
    build_close(build);
    fail_within(error, "cannot build %s", name);
    return NULL;
}

Build *target_build_at(const char *name, const char *commit, Variants variants, Error *error)
{
    TargetConfig target = {0};
    return target_exists(name, error)
               ? build_config(name, &target, read_target_at(&target, name, commit, error), variants,
                              error)
               : NULL;
}

Build *target_build(const char *name, Error *error)
{
    return target_build_at(name, NULL, WITH_REQUIRED_VARIANTS, error);
}

Build *target_begin_build(const char *name, Error *error)
{
    return target_build_at(name, NULL, WITH_FAST_VARIANT, error);
}

Build *target_build_variant_at(const char *name, const char *commit, VariantId variant,
                               Error *error)
{
    /* It brings files that a deferred variant does not. */
    if (variant == VARIANT_FAST)
        return target_build_at(name, commit, WITH_FAST_VARIANT, error);
    TargetConfig target = {0};
    Build *build = read_target_at(&target, name, commit, error)
                       ? bundle_obtain_variant(&target, variant, error)
                       : NULL;
    target_config_free(&target);
    return build;
}

Build *target_build_from(const char *name, const Custom *source, Variants variants, Error *error)
{
    TargetConfig target = {0};
    bool is_read = target_read(&target, name, error) && custom_apply(source, &target, error);
    return build_config(name, &target, is_read, variants, error);
}

void target_note_missing_variant(const Build *build, VariantId variant, const Error *cause)
{
    log_line(LOG_PROGRESS,
             "%s does without the %s variant; 'enabled = no' in [%s] spares the attempt: %s",
             build->target, variant_name(variant), variant_name(variant), cause->message);
}

bool target_add_variant(const Build *build, VariantId variant, Error *error)
{
    TargetConfig target = {0};
    bool ok =
        read_target_of(&target, build, error) && bundle_add_variant(&target, build, variant, error);
    target_config_free(&target);
    return ok;
}

bool target_repository(const char *name, char **repository, char **ref, Error *error)
{
    TargetConfig target = {0};
    bool ok = target_read(&target, name, error) && has_repository(&target, error);
    *repository = ok ? string_copy(target.source.repository) : NULL;
    *ref = ok && target.source.ref ? string_copy(target.source.ref) : NULL;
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
    if (target_read(&base, custom->base, &reported_by_the_build) && base.version &&
        base.protocol == PROTOCOL_DRIVER && strcmp(base.version, custom->version) != 0)
        advice = string_format("the recipe and the driver of %s are written for %s; any version "
                               "works with: specular target add %s --source SRC --build 'COMMAND' "
                               "--binary PATH",
                               base.name, base.version, name);
    target_config_free(&base);
    return advice;
}

static bool take_source(Custom *custom, const char *name, const char *source, const char *ref,
                        Error *error)
{
    if (source || !ref)
        return !source || custom_take_source(custom, source, ref, error);
    AUTO_FREE char *repository = NULL, *old_ref = NULL;
    return target_repository(name, &repository, &old_ref, error) &&
           custom_take_source(custom, repository, ref, error);
}

static Build *build_custom(const char *name, const Custom *custom, Error *error)
{
    TargetConfig target = {0};
    return build_config(name, &target, read_config(&target, name, custom, error),
                        WITH_REQUIRED_VARIANTS, error);
}

Build *target_build_as(const char *name, const char *source, const char *ref, const char *new_name,
                       Error *error)
{
    Custom custom;
    bool ready = resolve(&custom, name, error) && target_name_is_free(new_name, error) &&
                 take_source(&custom, name, source, ref, error);
    AUTO_FREE char *advice = ready && source ? advice_on_other_source(&custom, new_name) : NULL;
    if (advice)
        log_line(LOG_PROGRESS, "%s", advice);
    Build *build = ready ? build_custom(new_name, &custom, error) : NULL;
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
    AUTO_FREE char *name = target_pin(build->target, build->version);
    bool has_changed = target_read(&target, name, &ignored) && bundle_differs(&target, build);
    target_config_free(&target);
    return has_changed;
}

bool target_has_changed_but_for_commit(const Build *build)
{
    TargetConfig target = {0};
    Error ignored;
    bool has_changed = read_target_of(&target, build, &ignored) && bundle_differs(&target, build);
    target_config_free(&target);
    return has_changed;
}

char *target_commit(const char *name)
{
    TargetConfig target = {0};
    Error ignored;
    char *commit = target_read(&target, name, &ignored) && target.source.commit
                       ? string_copy(target.source.commit)
                       : NULL;
    target_config_free(&target);
    return commit;
}

char *target_dialect(const char *name)
{
    TargetConfig target = {0};
    Error ignored;
    char *path = target_read(&target, name, &ignored) ? target_file(&target, DIALECT_FILE) : NULL;
    target_config_free(&target);
    return path;
}

char *target_source(const char *name, const char *version, const char *commit, Error *error)
{
    TargetConfig target = {0};
    uint64_t hash = 0;
    AUTO_FREE char *pin = target_pin(name, version);
    bool ok = read_target_at(&target, pin, commit, error) && target.version &&
              (commit || strcmp(target.version, version) == 0 ||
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
        summary.origin = string_copy(custom.origin ? custom.origin : target.folders[0]);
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
    bool ok = target_read(&target, name, error) && add_driver_flags(&target, flags, error);
    target_config_free(&target);
    return ok;
}
