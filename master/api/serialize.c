#include "master/api/serialize.h"

#include "common/containers.h"
#include "master/api/markdown.h"
#include "master/ingest/crashes.h"
#include "master/workdir.h"

json_t *campaign_document(const StoreSnapshot *snapshot)
{
    const Stats *stats = &snapshot->stats;
    const Progress *progress = &stats->progress;
    const JsonMember members[] = {
        {"name", json_text(snapshot->name)},
        {"target", json_text(snapshot->build.target)},
        {"version", json_text(snapshot->build.version)},
        {"build", json_text(snapshot->build.hash)},
        {"running", json_boolean(snapshot->served)},
        {"cannot_save", json_boolean(snapshot->failing)},
        {"elapsed_seconds", json_rounded((double)progress->microseconds / 1e6, 3)},
        {"workers", json_count(progress->workers)},
        {"execs", json_count(progress->execs)},
        {"execs_per_second", json_rounded(progress_speed(progress), 1)},
        {"valid_rate", json_rounded(progress_valid_rate(progress), 4)},
        {"timeouts", json_count(stats->timeouts)},
        {"has_coverage", json_boolean(progress_has_coverage(progress))},
        {"edges", json_count(progress->edges)},
        {"edges_total", json_count(progress->edges_total)},
        {"corpus", json_count(progress->corpus)},
        {"retired", json_count(stats->retired)},
        {"types", json_count(progress->types)},
        {"attributes", json_count(stats->attributes)},
        {"signatures", json_count(stats->signatures)},
        {"crashes", json_count(progress->crashes)},
        {"hidden_crashes", json_count(stats->hidden_crashes)},
        {"pending_crashes", json_count(stats->pending_crashes)},
        {0},
    };
    return json_members(members);
}

static json_t *scripts_document(const CrashRecord *crashes)
{
    json_t *scripts = json_array();
    array_each (crash, crashes) {
        const JsonMember members[] = {
            {"script", json_bytes(crash->reproducer.script.data, crash->reproducer.script.size)},
            {"script_base64", exact_script_copy(text_of_buffer(&crash->reproducer.script))},
            {0},
        };
        json_array_append_new(scripts, json_members(members));
    }
    return scripts;
}

json_t *bucket_document(const Bucket *bucket)
{
    const CrashRecord *sample = &bucket->sample;
    char *title = crash_title(sample);
    const JsonMember members[] = {
        {"id", json_text(crash_id(sample->bucket).text)},
        {"title", json_text(title)},
        {"kind", json_text(sample->kind)},
        {"frames", json_texts(sample->frames)},
        {"stack", json_texts(sample->stack)},
        {"class", json_text(crash_class_name(sample->class))},
        {"state", json_text(bucket->state)},
        {"link", *bucket->link ? json_text(bucket->link) : json_null()},
        {"duplicate_of",
         bucket->duplicate_of ? json_text(crash_id(bucket->duplicate_of).text) : json_null()},
        {"came_back", json_boolean(bucket->came_back)},
        {"retest", bucket->retest && *bucket->retest ? json_text(bucket->retest) : json_null()},
        {"hits", json_count(bucket->hits)},
        {"needs", json_texts(sample->needs)},
        {"first_seen_seconds", json_count(bucket->second)},
        {"reproduced", json_count(sample->reproduced)},
        {"attempts", json_count(sample->attempts)},
        {"script", json_bytes(sample->reproducer.script.data, sample->reproducer.script.size)},
        {"script_base64", exact_script_copy(text_of_buffer(&sample->reproducer.script))},
        {"other_scripts", scripts_document(bucket->others)},
        {"report", json_bytes(sample->report.data, sample->report.size)},
        {"target", json_text(bucket->build.target)},
        {"version", json_text(bucket->build.version)},
        {"recipe", json_text(bucket->build.recipe)},
        {"command", json_text(bucket->build.command)},
        {"extension", json_text(bucket->build.extension)},
        {0},
    };
    free(title);
    return json_members(members);
}

static bool add_campaign(json_t *list, const char *folder, const char *name, Describer *describe,
                         Error *error)
{
    StoreSnapshot snapshot;
    if (!snapshot_open(&snapshot, folder, name, error))
        return false;
    json_t *document = describe(&snapshot);
    bool ok = snapshot_close(&snapshot, error);
    if (ok)
        json_array_append(list, document);
    json_decref(document);
    return ok;
}

json_t *describe_campaigns(const char *folder, Describer *describe, Error *error)
{
    char **names;
    if (!workdir_campaigns(folder, &names, error))
        return NULL;
    json_t *list = json_array(), *unreadable = json_object();
    array_each (name, names)
        if (!add_campaign(list, folder, *name, describe, error))
            json_object_set_new(unreadable, *name, json_text(error->message));
    strings_free(names);
    json_t *document = json_pack("{so}", "campaigns", list);
    if (json_object_size(unreadable) > 0)
        json_object_set(document, "unreadable", unreadable);
    json_decref(unreadable);
    return document;
}

json_t *campaigns_document(const char *folder, Error *error)
{
    return describe_campaigns(folder, campaign_document, error);
}
