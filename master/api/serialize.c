#include "master/api/serialize.h"

#include "common/containers.h"
#include "common/hash.h"
#include "master/api/markdown.h"
#include "master/api/releases.h"
#include "master/store/journal.h"
#include "master/store/model.h"
#include "proto/crash.h"

static json_t *text_or_null(const char *text)
{
    return text && *text ? json_text(text) : json_null();
}

static json_t *reproducer_document(const CrashRecord *crash)
{
    const Reproducer *reproducer = &crash->reproducer;
    const JsonMember members[] = {
        {"script", json_bytes(reproducer->script.data, reproducer->script.size)},
        {"script_base64", exact_script_copy(text_of_buffer(&reproducer->script))},
        {"options", json_pack("{sososo}", "variant", json_text(reproducer_variant(reproducer)),
                              "oracle", json_text(run_options_oracle(&reproducer->options)), "site",
                              text_or_null(reproducer->options.site))},
        {"kind", json_text(crash->kind)},
        {"class", json_text(crash_class_name(crash->class))},
        {"stack", json_texts(crash->stack)},
        {"free_stack", json_texts(crash->free_stack)},
        {"allocation_stack", json_texts(crash->allocation_stack)},
        {"needs", json_texts(crash->needs)},
        {"reproduced", json_count(crash->reproduced)},
        {"attempts", json_count(crash->attempts)},
        {"earlier_build", text_or_null(crash->build)},
        {0},
    };
    return json_members(members);
}

static json_t *reproducers_document(const Bucket *bucket)
{
    json_t *list = json_pack("[o]", reproducer_document(&bucket->best));
    array_each (other, bucket->others)
        json_array_append_new(list, reproducer_document(other));
    return list;
}

static json_t *steps_document(const ReproSteps *steps)
{
    if (!steps->command || !*steps->command)
        return json_null();
    const JsonMember members[] = {
        {"note", json_text(steps->note ? steps->note : "")},
        {"file_name", text_or_null(steps->file_name)},
        {"file", text_or_null(buffer_string(&steps->file))},
        {"command", json_text(steps->command)},
        {"test", text_or_null(buffer_string(&steps->test))},
        {0},
    };
    return json_members(members);
}

static json_t *symptom_document(const Bucket *member)
{
    const CrashRecord *best = &member->best;
    const Buffer *script = &best->reproducer.script;
    AUTO_FREE char *title = crash_title(best);
    const JsonMember members[] = {
        {"id", json_text(crash_id(best->bucket).text)},
        {"title", json_text(title)},
        {"kind", json_text(best->kind)},
        {"class", json_text(crash_class_name(best->class))},
        {"frames", json_texts(best->frames)},
        {"hits", json_count(member->hits)},
        {"script", json_bytes(script->data, script->size)},
        {"script_base64", exact_script_copy(text_of_buffer(script))},
        {0},
    };
    return json_members(members);
}

static bool is_given(const char *text)
{
    return text && *text;
}

/* The best member, with what only the members together tell. It borrows from them. */
static Bucket sum_of_members(const Bug *bug)
{
    Bucket sum = *bug->members;
    sum.hits = 0;
    array_each (member, bug->members) {
        sum.hits += member->hits;
        sum.came_back |= member->came_back;
        if (member->second < sum.second) {
            sum.second = member->second;
            sum.first_commit = member->first_commit;
        }
        if (!is_given(sum.introduced.commit) && is_given(member->introduced.note))
            sum.introduced = member->introduced;
        if (!is_given(sum.fixed_by.commit) && is_given(member->fixed_by.note))
            sum.fixed_by = member->fixed_by;
        /* The one that gives the bug its id has what a user has bisected. */
        if (member->best.bucket == bug->id && is_given(member->introduced.commit))
            sum.introduced = member->introduced;
        if (member->best.bucket == bug->id && is_given(member->fixed_by.commit))
            sum.fixed_by = member->fixed_by;
    }
    return sum;
}

json_t *bug_document(const Bug *bug)
{
    const Bucket sum = sum_of_members(bug), *bucket = &sum;
    const CrashRecord *best = &bucket->best;
    json_t *ids = json_array(), *symptoms = json_array();
    array_each (member, bug->members) {
        json_array_append_new(ids, json_text(crash_id(member->best.bucket).text));
        json_array_append_new(symptoms, symptom_document(member));
    }
    const JsonMember members[] = {
        {"id", json_text(crash_id(bug->id).text)},
        {"title", json_text(bug->title)},
        {"members", ids},
        {"cause", text_or_null(best->cause.finding)},
        {"kind", json_text(best->kind)},
        {"frames", json_texts(best->frames)},
        {"stack", json_texts(best->stack)},
        {"class", json_text(crash_class_name(bug_worst_member(bug)->best.class))},
        {"oracle", json_text(run_options_oracle(&best->reproducer.options))},
        {"steps", steps_document(&best->steps)},
        {"build_commands", text_or_null(buffer_string(&best->build_commands))},
        {"expected", json_text(crash_expectation(best))},
        {"refused", text_or_null(best->refusal)},
        {"state", json_text(bucket->state)},
        {"link", text_or_null(bucket->link)},
        {"duplicate_of",
         bucket->duplicate_of ? json_text(crash_id(bucket->duplicate_of).text) : json_null()},
        {"came_back", json_boolean(bucket->came_back)},
        {"retest", text_or_null(bucket->retest)},
        {"hits", json_count(bucket->hits)},
        {"needs", json_texts(best->needs)},
        {"first_seen_seconds", json_count(bucket->second)},
        {"reproduced", json_count(best->reproduced)},
        {"attempts", json_count(best->attempts)},
        {"script", json_bytes(best->reproducer.script.data, best->reproducer.script.size)},
        {"script_base64", exact_script_copy(text_of_buffer(&best->reproducer.script))},
        {"reproducers", reproducers_document(bucket)},
        {"symptoms", symptoms},
        {"report", json_bytes(best->report.data, best->report.size)},
        {"target", json_text(bucket->build.target)},
        {"version", json_text(bucket->build.version)},
        {"commit", text_or_null(bucket->build.commit)},
        {"first_seen_commit", text_or_null(bucket->first_commit)},
        {"last_seen_commit", text_or_null(bucket->last_commit)},
        {"introduced", text_or_null(bucket->introduced.commit)},
        {"introduced_note", text_or_null(bucket->introduced.note)},
        {"fixed_by", text_or_null(bucket->fixed_by.commit)},
        {"fixed_by_note", text_or_null(bucket->fixed_by.note)},
        {"newer_version", newer_version_of(&bucket->build)},
        {"recipe", json_text(bucket->build.recipe)},
        {"command", json_text(bucket->build.command)},
        {"extension", json_text(bucket->build.extension)},
        {0},
    };
    return json_members(members);
}

/* An object of the attribute's key and then the members. */
static json_t *with_key(const AttributeKey *key, const JsonMember *members)
{
    json_t *object = json_pack("{sososo}", "owner", json_text(key->owner), "kind",
                               json_text(key->kind), "name", json_text(key->name));
    json_object_update_new(object, json_members(members));
    return object;
}

static json_t *description_document(const TypeRecord *type)
{
    json_t *attributes = json_array();
    array_each (attribute, type->attributes) {
        const JsonMember members[] = {
            {"min_arity", json_integer(attribute->min_arity)},
            {"max_arity", json_integer(attribute->max_arity)},
            {"parameters", json_texts(attribute->parameters)},
            {0},
        };
        json_array_append_new(attributes, with_key(&attribute->key, members));
    }
    return attributes;
}

json_t *type_document(Store *store, const char *name, uint64_t programs)
{
    Record record;
    bool described = store_find_record(store, RECORD_TYPE, hash_string(0, name), &record);
    json_t *attributes = described ? description_document(&record.type) : json_array();
    if (described)
        record_free(&record);
    return json_pack("{sososo}", "name", json_text(name), "programs", json_count(programs),
                     "attributes", attributes);
}

json_t *attribute_count_document(const AttributeCount *count)
{
    const JsonMember members[] = {
        {"chosen", json_count(count->chosen)},
        {"succeeded", json_count(count->succeeded)},
        {"costly", json_count(count->costly)},
        {0},
    };
    return with_key(&count->attribute, members);
}

static void add_denial(const AttributeKey *key, const char *reason, void *list)
{
    json_array_append_new(list, with_key(key, (JsonMember[]){{"reason", json_text(reason)}, {0}}));
}

json_t *deny_list_document(Store *store)
{
    enum { DENIALS_SHOWN_MAX = 200 };
    json_t *list = json_array();
    store_each_denial(store, DENIALS_SHOWN_MAX, add_denial, list);
    return list;
}

json_t *record_document(const Record *record)
{
    if (record->kind == RECORD_HINT) {
        const HintRecord *hint = &record->hint;
        const JsonMember members[] = {
            {"hint", json_text(hint->kind)},
            {"position", json_integer(hint->position)},
            {"value", json_bytes(hint->value.data, hint->value.size)},
            {0},
        };
        return with_key(&hint->attribute, members);
    }
    const SignatureRecord *signature = &record->signature;
    const JsonMember members[] = {
        {"receiver", json_text(signature->receiver)},
        {"arguments", json_texts(signature->arguments)},
        {"result", json_text(signature->result)},
        {0},
    };
    return with_key(&signature->attribute, members);
}
