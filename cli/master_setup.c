#include "cli/master_setup.h"

#include "cli/against.h"
#include "cli/api_client.h"
#include "cli/dashboard_link.h"
#include "cli/focus_setup.h"
#include "cli/output/format.h"
#include "cli/supervisor.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "master/api/serialize.h"
#include "master/campaign/retarget.h"
#include "master/campaign/workdir.h"
#include "master/store/following.h"
#include "master/webhook.h"
#include "proto/crash.h"
#include "worker/language/language.h"
#include "worker/target/paths.h"
#include "worker/target/target.h"

const Flag HTTP_FLAG = {"--http", FLAG_ADDRESS, "HOST:PORT",
                        "serve HTTP here (default: 127.0.0.1:7732, or the next free port)"};
const Flag LISTEN_FLAG = {"--listen", FLAG_ADDRESS, "HOST:PORT",
                          "take workers here, over TLS (default: a socket in DIR)"};
const Flag ADVERTISE_FLAG = {"--advertise", FLAG_ADDRESS, "HOST:PORT",
                             "where workers find that port (default: worked out from --listen)"};
const Flag NOTIFY_FLAG = {"--notify", FLAG_TEXT, "URL",
                          "post each new crash's title to this webhook"};

/* A campaign may have been moved to another target than the one that it is named after. */
static bool can_follow(const char *folder, const char *name, const char *target, Error *error)
{
    StoreSnapshot snapshot;
    Error none;
    AUTO_FREE char *own = NULL, *repository = NULL, *ref = NULL;
    if (snapshot_open(&snapshot, folder, name, &none)) {
        own = target_pin(snapshot.build.target, snapshot.build.version);
        snapshot_close(&snapshot, &none);
    }
    return target_repository(own ? own : target, &repository, &ref, error) ||
           fail_within(error, "%s", FOLLOW_FLAG.name);
}

bool master_setup_check(const Arguments *arguments, Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG);
    const char *webhook = flag_text(arguments, &NOTIFY_FLAG);
    if ((webhook && !webhook_check_url(webhook, error)) || !against_check(arguments, error))
        return false;
    bool follows = flag_given(arguments, &FOLLOW_FLAG);
    if (flag_given(arguments, &EVERY_FLAG) && !follows)
        return fail(error, "--every needs --follow");
    AUTO_STRINGS char **names = NULL;
    array_each (target, arguments->operands) {
        AUTO_FREE char *name = name_without_version(*target);
        bool resumes = campaign_name_check(name, error) && workdir_has_campaign(folder, name);
        if (!resumes && (!target_exists(*target, error) || !campaign_name_check(name, error)))
            return false;
        if (follows && !can_follow(folder, name, *target, error))
            return false;
        if (strlist_contain(names, name))
            return fail(error,
                        "'%s' is named twice; --jobs says how many cores to use, and another "
                        "version needs another --dir",
                        name);
        strlist_add(&names, "%s", name);
    }
    return true;
}

static void announce_crash(const char *campaign, const CrashRecord *crash)
{
    AUTO_FREE char *title = crash_title(crash);
    log_line(LOG_PROGRESS, "%s: new crash %s: %s (%s)", campaign, crash_id(crash->bucket).text,
             title, crash_class_name(crash->class));
}

BuildFacts facts_of_build(const Build *build)
{
    return (BuildFacts){build->target,     build->version, build->hash,   build->extension,
                        build->edge_count, build->command, build->recipe, build->commit};
}

bool keep_build(const Build *build, const char *folder, Error *error)
{
    char *path = workdir_build_path(folder, build->hash);
    char *builds = workdir_build_path(folder, "");
    bool ok = folder_make(builds, error) && build_copy(build, path, error);
    free(builds);
    free(path);
    return ok;
}

/* A build that stays behind only takes up room, so a failure here is none of the caller's. */
void remove_build_if_unused(const char *folder, const char *hash)
{
    Error ignored;
    json_t *document = campaigns_document(folder, &ignored);
    const json_t *campaigns = json_object_get(document, "campaigns");
    bool is_used = !document || json_object_get(document, "unreadable") || !*hash ||
                   strspn(hash, "0123456789abcdef") < strlen(hash);
    for (size_t i = 0; i < json_array_size(campaigns); i++)
        is_used |= strcmp(member_text(json_array_get(campaigns, i), "build"), hash) == 0;
    char *path = workdir_build_path(folder, hash);
    if (!is_used)
        folder_remove(path, &ignored);
    free(path);
    json_decref(document);
}

/* A campaign keeps its build, so a mistake in the language would outlast its correction. */
static bool has_readable_language(const Build *build, Error *error)
{
    Language language;
    char *folder = paths_find(PLACE_LANGUAGES, build->language);
    char *dialect = target_dialect(build->target);
    bool ok = folder ? language_read_with_dialect(&language, folder, dialect, error)
                     : fail(error, "the language '%s' is gone", build->language);
    if (folder && ok)
        language_free(&language);
    free(dialect);
    free(folder);
    return ok;
}

static bool begin(MasterSetup *setup, const char *folder, const char *target, Error *error)
{
    Build *build = target_begin_build(target, error);
    if (!build)
        return false;
    const char *name = build->target;
    BuildFacts facts = facts_of_build(build);
    bool ok = has_readable_language(build, error) && keep_build(build, folder, error) &&
              master_serve(setup->master, name, &facts, error);
    if (ok) {
        log_line(LOG_PROGRESS, "%s: new campaign in %s (version %s)", name, folder, build->version);
        arrput(setup->unstarted, ((NewCampaign){string_copy(name), string_copy(build->hash)}));
    }
    build_close(build);
    return ok;
}

/* Edges mean something only within one build, so no other will do. */
static bool replace_lost_build(const Served *served, const char *folder, Error *error)
{
    const CampaignOffer *offer = &served->offer;
    const BuildFacts *lost = campaign_build(served->campaign);
    AUTO_FREE char *target = target_pin(lost->target, lost->version);
    Build *build =
        target_build_at(target, *lost->commit ? lost->commit : NULL, WITH_FAST_VARIANT, error);
    bool ok = build &&
              (strcmp(build->hash, offer->build) == 0 ||
               fail(error, "the target now builds differently; start anew with another --dir")) &&
              keep_build(build, folder, error);
    build_close(build);
    return ok || fail_within(error, "%s is missing", offer->folder);
}

static bool check_kept_build(const Served *served, const char *folder, Error *error)
{
    const CampaignOffer *offer = &served->offer;
    if (!file_exists(offer->folder))
        return replace_lost_build(served, folder, error);
    return build_is_sound(offer->folder, offer->build, error) ||
           fail(error, "%s; remove that folder to have it copied again", error->message);
}

static bool has_changed(const char *folder, const char *hash, bool has_followed)
{
    Error reported_later;
    char *path = workdir_build_path(folder, hash);
    Build *kept = build_open(path, &reported_later);
    bool changed =
        kept && (has_followed ? target_has_changed_but_for_commit : target_has_changed)(kept);
    build_close(kept);
    free(path);
    return changed;
}

static bool replace_build(const char *folder, const char *name, const BuildFacts *old, Error *error)
{
    AUTO_FREE char *target = target_pin(old->target, old->version);
    Build *build = target_begin_build(target, error);
    BuildFacts facts = build ? facts_of_build(build) : (BuildFacts){0};
    char *path = workdir_store_path(folder, name);
    bool is_kept = build && has_readable_language(build, error) && keep_build(build, folder, error);
    Store *store = is_kept ? store_open(path, STORE_WRITE, error) : NULL;
    bool ok = store && campaign_replace_build(store, &facts, error);
    store_close(store);
    if (ok) {
        log_line(LOG_PROGRESS,
                 "%s: no program has run yet, so the campaign takes the target's new build", name);
        remove_build_if_unused(folder, old->hash);
    }
    build_close(build);
    free(path);
    return ok;
}

static void tell_of_newer_build(const Arguments *arguments, const char *name, const char *target)
{
    Buffer dir = {0};
    add_dir_flag(&dir, arguments);
    log_line(LOG_WARNING,
             "%s: the target has changed, and the campaign stays on its old build; to move it to "
             "the newer one, stop it and run: specular retarget %s --campaign %s%s",
             name, target, name, buffer_string(&dir));
    buffer_free(&dir);
}

static bool check_version(const char *name, const char *wanted, const BuildFacts *old, Error *error)
{
    return !wanted || strcmp(wanted, old->version) == 0 ||
           fail(error,
                "campaign '%s' is on version %s, not %s; give another --dir, or move it with: "
                "specular retarget %s@%s --campaign %s",
                name, old->version, wanted, name, wanted, name);
}

/* Whoever opens the campaign next says why it cannot be read. */
static bool take_up_target(const Arguments *arguments, const char *name, const char *version,
                           Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG);
    StoreSnapshot snapshot;
    Error reported_later;
    if (!snapshot_open(&snapshot, folder, name, &reported_later))
        return true;
    BuildFacts old = snapshot.build;
    bool is_unused = campaign_is_unused(&snapshot.stats);
    snapshot.build = (BuildFacts){0};
    Following following;
    bool has_followed = store_read_following(snapshot.store, &following);
    following_free(&following);
    /* With --follow, the first move takes up any change. */
    bool changed = snapshot_close(&snapshot, &reported_later) &&
                   !(flag_given(arguments, &FOLLOW_FLAG) && (has_followed || !is_unused)) &&
                   has_changed(folder, old.hash, has_followed);
    AUTO_FREE char *target = target_pin(old.target, old.version);
    bool ok = has_followed || check_version(name, version, &old, error);
    if (changed && has_followed)
        log_line(LOG_WARNING,
                 "%s: the target has changed, and the campaign stays on its old build; --follow "
                 "moves it to a new one",
                 name);
    else if (ok && changed && !is_unused)
        tell_of_newer_build(arguments, name, target);
    else if (ok && changed)
        ok = replace_build(folder, name, &old, error);
    build_facts_free(&old);
    return ok;
}

static bool resume(Master *master, const char *folder, const char *name, Error *error)
{
    if (!master_serve(master, name, NULL, error))
        return false;
    const Served *served = &arrlast(master_served(master));
    if (!check_kept_build(served, folder, error))
        return fail_within(error, "cannot resume campaign '%s'", name);
    const Progress *progress = &campaign_stats(served->campaign)->progress;
    log_line(LOG_PROGRESS, "%s: resuming the campaign in %s after %s, with %s and %s", name, folder,
             format_duration((double)progress->microseconds / 1e6).text,
             format_amount(progress->corpus, "program", "programs").text,
             format_amount(progress->crashes, "crash", "crashes").text);
    return true;
}

static void tell_of_newer_release(const Served *served, const char *name)
{
    const BuildFacts *build = campaign_build(served->campaign);
    AUTO_FREE char *newer = target_newer_release(build->target, build->version);
    if (newer)
        log_line(LOG_PROGRESS, "%s: %s is not the newest release, so its bugs may be fixed in %s",
                 name, build->version, newer);
}

static bool serve(MasterSetup *setup, const Arguments *arguments, const char *target, Error *error)
{
    Master *master = setup->master;
    const char *folder = flag_text(arguments, &DIR_FLAG);
    AUTO_FREE char *name = name_without_version(target);
    bool ok = workdir_has_campaign(folder, name)
                  ? take_up_target(arguments, name, name_version(target), error) &&
                        resume(master, folder, name, error)
                  : begin(setup, folder, target, error);
    if (ok)
        tell_of_newer_release(&arrlast(master_served(master)), name);
    return ok;
}

static const Address *address_of(const Arguments *arguments, const Flag *flag, Address *address)
{
    Error checked_already;
    const char *text = flag_text(arguments, flag);
    return text && address_parse(address, text, &checked_already) ? address : NULL;
}

static void forget_new_campaigns(MasterSetup *setup)
{
    array_each (campaign, setup->unstarted) {
        free(campaign->name);
        free(campaign->build);
    }
    arrfree(setup->unstarted);
}

/* The master must have closed them. */
static void remove_new_campaigns(const MasterSetup *setup, const char *folder)
{
    Error has_new_holder;
    DirLock *dir_lock = workdir_lock(folder, &has_new_holder);
    array_each (campaign, dir_lock ? setup->unstarted : NULL) {
        workdir_remove_campaign(folder, campaign->name);
        remove_build_if_unused(folder, campaign->build);
    }
    dir_lock_release(dir_lock);
}

bool master_setup_open(MasterSetup *setup, uv_loop_t *loop, const Arguments *arguments,
                       Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG);
    Address listen, http, advertised;
    MasterOptions options = {folder, address_of(arguments, &LISTEN_FLAG, &listen),
                             address_of(arguments, &HTTP_FLAG, &http), announce_crash,
                             .webhook = flag_text(arguments, &NOTIFY_FLAG)};
    options.advertised = address_of(arguments, &ADVERTISE_FLAG, &advertised);
    allow_many_descriptors();
    Master *master = master_open(loop, &options, error);
    *setup = (MasterSetup){master};
    bool ok = master;
    array_each (target, arguments->operands)
        ok = ok && serve(setup, arguments, *target, error);
    if (!ok || !focus_setup(master, arguments, error) || !against_setup(master, arguments, error) ||
        !master_write_join_file(master, error))
        return false;
    forget_new_campaigns(setup);
    catch_stop_signals();
    announce_server(master_http(master), arguments);
    return variant_builder_start(&setup->variant_builder, master, error) &&
           follower_start(&setup->follower, master, setup->variant_builder, arguments, error);
}

bool master_setup_close(MasterSetup *setup, const Arguments *arguments, bool ok, Error *error)
{
    ok = ok && (!setup->master || master_is_saving(setup->master, error));
    follower_finish(setup->follower);
    Error second;
    if (!variant_builder_finish(setup->variant_builder, arguments, ok ? error : &second)) {
        if (!ok)
            log_line(LOG_WARNING, "%s", second.message);
        ok = false;
    }
    master_close(setup->master);
    if (setup->unstarted)
        remove_new_campaigns(setup, flag_text(arguments, &DIR_FLAG));
    forget_new_campaigns(setup);
    return ok;
}
