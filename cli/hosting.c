#include "cli/hosting.h"

#include "cli/dashboard.h"
#include "cli/supervisor.h"
#include "cli/wording.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "master/buckets.h"
#include "master/home.h"
#include "master/notify.h"
#include "worker/fuzz/language.h"
#include "worker/target/places.h"
#include "worker/target/target.h"

const Flag HTTP_FLAG = {"--http", FLAG_ADDRESS, "HOST:PORT",
                        "serve HTTP here (default: 127.0.0.1:7732, or the next free port)"};
const Flag LISTEN_FLAG = {"--listen", FLAG_ADDRESS, "HOST:PORT",
                          "take workers here, over TLS (default: a socket in DIR)"};
const Flag ADVERTISE_FLAG = {"--advertise", FLAG_ADDRESS, "HOST:PORT",
                             "where workers find that port (default: worked out from --listen)"};
const Flag NOTIFY_FLAG = {"--notify", FLAG_TEXT, "URL",
                          "post each new crash's title to this webhook"};

bool hosting_check(const Arguments *arguments, Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG);
    const char *webhook = flag_text(arguments, &NOTIFY_FLAG);
    if (webhook && !notify_check_url(webhook, error))
        return false;
    array_each (name, arguments->operands) {
        bool resumes = campaign_name_check(*name, error) && home_has_campaign(folder, *name);
        if (!resumes && (!target_exists(*name, error) || !campaign_name_check(*name, error)))
            return false;
        for (const char **earlier = arguments->operands; earlier < name; earlier++)
            if (strcmp(*earlier, *name) == 0)
                return fail(error, "'%s' is named twice; --jobs says how many cores to use", *name);
    }
    return true;
}

static void announce_crash(const char *campaign, const CrashRecord *crash)
{
    Buffer place = {0};
    array_each (frame, crash->frames)
        buffer_printf(&place, "%s%s", place.size > 0 ? " < " : " in ", *frame);
    log_line(LOG_PROGRESS, "%s: new crash %s: %s (%s)%s", campaign, crash_id(crash->bucket).text,
             crash->kind, crash_class_name(crash->class), buffer_string(&place));
    buffer_free(&place);
}

BuildFacts facts_of_build(const Build *build)
{
    return (BuildFacts){build->target,     build->version, build->hash,  build->extension,
                        build->edge_count, build->command, build->recipe};
}

bool keep_build(const Build *build, const char *folder, Error *error)
{
    char *path = home_build_path(folder, build->hash);
    char *builds = home_build_path(folder, "");
    bool ok = folder_make(builds, error) && build_copy(build, path, error);
    free(builds);
    free(path);
    return ok;
}

/* A campaign keeps its build, so a mistake in the language would outlast its correction. */
static bool has_readable_language(const Build *build, Error *error)
{
    Language language;
    char *folder = places_find(PLACE_LANGUAGES, build->language);
    bool ok = folder ? language_read(&language, folder, error)
                     : fail(error, "the language '%s' is gone", build->language);
    if (folder && ok)
        language_free(&language);
    free(folder);
    return ok;
}

static bool begin(Master *master, const char *folder, const char *name, Error *error)
{
    Build *build = target_build(name, error);
    if (!build)
        return false;
    BuildFacts facts = facts_of_build(build);
    bool ok = has_readable_language(build, error) && keep_build(build, folder, error) &&
              master_serve(master, name, &facts, error);
    if (ok)
        log_line(LOG_PROGRESS, "%s: new campaign in %s (version %s)", name, folder, build->version);
    build_close(build);
    return ok;
}

/* Edges mean something only within one build, so no other will do. */
static bool replace_lost_build(const Served *served, const char *folder, Error *error)
{
    const CampaignOffer *offer = &served->offer;
    Build *build = target_build(campaign_build(served->campaign)->target, error);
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

static bool resume(Master *master, const char *folder, const char *name, Error *error)
{
    if (!master_serve(master, name, NULL, error))
        return false;
    const Served *served = &arrlast(master_served(master));
    if (!check_kept_build(served, folder, error))
        return fail_within(error, "cannot resume campaign '%s'", name);
    const Progress *progress = &campaign_figures(served->campaign)->progress;
    log_line(LOG_PROGRESS, "%s: resuming the campaign in %s after %s, with %s and %s", name, folder,
             phrase_duration((double)progress->microseconds / 1e6).text,
             phrase_amount(progress->corpus, "program", "programs").text,
             phrase_amount(progress->crashes, "crash", "crashes").text);
    return true;
}

static const Address *address_of(const Arguments *arguments, const Flag *flag, Address *address)
{
    Error checked_already;
    const char *text = flag_text(arguments, flag);
    return text && address_parse(address, text, &checked_already) ? address : NULL;
}

Master *hosting_open(uv_loop_t *loop, const Arguments *arguments, Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG);
    Address listen, http, advertised;
    MasterPlan plan = {folder, address_of(arguments, &LISTEN_FLAG, &listen),
                       address_of(arguments, &HTTP_FLAG, &http), announce_crash,
                       .webhook = flag_text(arguments, &NOTIFY_FLAG)};
    plan.advertised = address_of(arguments, &ADVERTISE_FLAG, &advertised);
    allow_many_descriptors();
    Master *master = master_open(loop, &plan, error);
    bool ok = master;
    array_each (name, arguments->operands)
        ok =
            ok && (home_has_campaign(folder, *name) ? resume : begin)(master, folder, *name, error);
    if (!ok || !master_invite(master, error)) {
        master_close(master);
        return NULL;
    }
    announce_dashboard(http_url(master_http(master)), http_token(master_http(master)));
    return master;
}
