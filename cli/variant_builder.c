#include "cli/variant_builder.h"

#include <pthread.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/containers.h"
#include "common/log.h"
#include "worker/target/cache.h"
#include "worker/target/target.h"

/* A short run would only lose a core to compilers that it then cancels. */
enum { OPTIONAL_DELAY_NAPS = 400, NAP_MICROSECONDS = 50 * 1000 };

typedef struct {
    const char *campaign;
    Build *build;
    bool is_done; /* the build itself cannot tell once its campaign has left it */
} IncompleteBuild;

struct VariantBuilder {
    IncompleteBuild *builds;
    pthread_t thread;
    atomic_bool cancelled;
    atomic_bool has_ended; /* its work on the required variants */
    bool had_required_work;
    const IncompleteBuild *failed; /* these two may be read once it has ended */
    Error error;
};

static bool add_variant(const IncompleteBuild *incomplete, VariantId variant, Error *error)
{
    if (!build_awaits_variant(incomplete->build, variant))
        return true;
    if (!target_add_variant(incomplete->build, variant, error))
        return false;
    log_line(LOG_PROGRESS, "%s: the %s variant is ready", incomplete->campaign,
             variant_name(variant));
    return true;
}

static bool complete(const IncompleteBuild *incomplete, Error *error)
{
    for (VariantId variant = 0; variant < REQUIRED_VARIANT_COUNT; variant++)
        if (!add_variant(incomplete, variant, error))
            return fail_within(error, "cannot build the %s variant of campaign '%s'",
                               variant_name(variant), incomplete->campaign);
    return true;
}

static void add_optional_variants(VariantBuilder *builder)
{
    for (int naps = 0; naps < OPTIONAL_DELAY_NAPS && !builder->cancelled; naps++)
        usleep(NAP_MICROSECONDS);
    Error error;
    for (VariantId variant = REQUIRED_VARIANT_COUNT; variant < VARIANT_COUNT; variant++)
        array_each (incomplete, builder->builds)
            if (!builder->cancelled && !add_variant(incomplete, variant, &error) &&
                !builder->cancelled)
                target_note_missing_variant(incomplete->build, variant, &error);
}

static void *run_thread(void *argument)
{
    VariantBuilder *builder = argument;
    cache_cancel_when(&builder->cancelled);
    array_each (incomplete, builder->builds) {
        if (!complete(incomplete, &builder->error)) {
            builder->failed = builder->cancelled ? NULL : incomplete;
            break;
        }
        incomplete->is_done = true;
    }
    builder->has_ended = true;
    if (!builder->failed)
        add_optional_variants(builder);
    return NULL;
}

static void variant_builder_free(VariantBuilder *builder)
{
    array_each (incomplete, builder->builds)
        build_close(incomplete->build);
    arrfree(builder->builds);
    free(builder);
}

static bool awaits_any_variant(const Build *build)
{
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++)
        if (build_awaits_variant(build, variant))
            return true;
    return false;
}

static bool find_incomplete(VariantBuilder *builder, const Master *master, Error *error)
{
    array_each (served, master_served(master)) {
        Build *build = build_open(served->offer.folder, error);
        if (!build)
            return false;
        if (!awaits_any_variant(build)) {
            build_close(build);
            continue;
        }
        arrput(builder->builds, ((IncompleteBuild){served->offer.name, build}));
        if (build_is_complete(build))
            continue;
        builder->had_required_work = true;
        log_line(LOG_PROGRESS,
                 "%s: the other variants are compiled meanwhile; crashes wait for them",
                 served->offer.name);
    }
    return true;
}

static bool start_thread(VariantBuilder *builder, Error *error)
{
    int result = pthread_create(&builder->thread, NULL, run_thread, builder);
    return result == 0 || fail(error, "cannot start a thread: %s", strerror(result));
}

bool variant_builder_start(VariantBuilder **builder, const Master *master, Error *error)
{
    *builder = allocate(sizeof **builder);
    bool ok = find_incomplete(*builder, master, error) &&
              (!(*builder)->builds || start_thread(*builder, error));
    if (!ok || !(*builder)->builds) {
        variant_builder_free(*builder);
        *builder = NULL;
    }
    return ok;
}

bool variant_builder_was_needed(const VariantBuilder *builder)
{
    return builder && builder->had_required_work;
}

bool variant_builder_is_running(const VariantBuilder *builder)
{
    return variant_builder_was_needed(builder) && !builder->has_ended;
}

bool variant_builder_has_failed(const VariantBuilder *builder)
{
    return builder && builder->has_ended && builder->failed;
}

void variant_builder_cancel(VariantBuilder *builder)
{
    if (builder)
        builder->cancelled = true;
}

static void tell_how_to_go_on(const IncompleteBuild *failed, const Arguments *arguments)
{
    Buffer dir = {0};
    add_dir_flag(&dir, arguments);
    log_line(LOG_WARNING,
             "%s: all that was found is saved. If the target has to change, or has changed, move "
             "the campaign and its crashes to the new build: specular retarget %s --campaign %s%s",
             failed->campaign, failed->build->target, failed->campaign, buffer_string(&dir));
    buffer_free(&dir);
}

bool variant_builder_finish(VariantBuilder *builder, const Arguments *arguments, Error *error)
{
    if (!builder)
        return true;
    variant_builder_cancel(builder);
    pthread_join(builder->thread, NULL);
    bool ok = !builder->failed || fail(error, "%s", builder->error.message);
    if (builder->failed)
        tell_how_to_go_on(builder->failed, arguments);
    array_each (incomplete, builder->builds)
        if (ok && !incomplete->is_done && !build_is_complete(incomplete->build))
            log_line(LOG_PROGRESS, "%s: the next run compiles the variants that are still missing",
                     incomplete->campaign);
    variant_builder_free(builder);
    return ok;
}
