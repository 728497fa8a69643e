/* The knowledge as JSON. */
#include "common/containers.h"
#include "master/api/documents.h"
#include "master/store/journal.h"
#include "master/store/maps.h"

/* An object of the attribute's key and then the members. */
static json_t *with_key(const AttributeKey *key, const JsonMember *members)
{
    json_t *object = json_pack("{sososo}", "owner", json_text(key->owner), "kind",
                               json_text(key->kind), "name", json_text(key->name));
    json_object_update_new(object, json_members(members));
    return object;
}

typedef struct {
    json_t *described; /* each type's attributes, by its name */
    json_t *list;
} TypeListing;

json_t *description_document(const TypeRecord *type)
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

static void note_description(const Record *record, void *described)
{
    json_object_set_new_nocheck(described, record->type.name, description_document(&record->type));
}

static void add_type(const char *name, uint64_t programs, void *context)
{
    const TypeListing *listing = context;
    json_t *attributes = json_object_get(listing->described, name);
    const JsonMember members[] = {
        {"name", json_text(name)},
        {"programs", json_count(programs)},
        {"attributes", attributes ? json_incref(attributes) : json_array()},
        {0},
    };
    json_array_append_new(listing->list, json_members(members));
}

static json_t *read_types(Store *store)
{
    TypeListing listing = {json_object(), json_array()};
    store_each_record(store, RECORD_TYPE, note_description, listing.described);
    store_each_type(store, add_type, &listing);
    json_decref(listing.described);
    return listing.list;
}

static json_t *read_attributes(Store *store)
{
    json_t *list = json_array();
    Counters totals = {0};
    store_read_all_counts(store, &totals.attributes);
    array_each (count, totals.attributes) {
        const JsonMember members[] = {
            {"chosen", json_count(count->chosen)},
            {"succeeded", json_count(count->succeeded)},
            {"costly", json_count(count->costly)},
            {0},
        };
        json_array_append_new(list, with_key(&count->attribute, members));
    }
    counters_free(&totals);
    return list;
}

json_t *signature_document(const SignatureRecord *signature)
{
    const JsonMember members[] = {
        {"receiver", json_text(signature->receiver)},
        {"arguments", json_texts(signature->arguments)},
        {"result", json_text(signature->result)},
        {0},
    };
    return with_key(&signature->attribute, members);
}

static void add_signature(const Record *record, void *list)
{
    json_array_append_new(list, signature_document(&record->signature));
}

static json_t *read_signatures(Store *store)
{
    json_t *list = json_array();
    store_each_record(store, RECORD_SIGNATURE, add_signature, list);
    return list;
}

json_t *hint_document(const HintRecord *hint)
{
    const JsonMember members[] = {
        {"hint", json_text(hint->kind)},
        {"position", json_integer(hint->position)},
        {"value", json_bytes(hint->value.data, hint->value.size)},
        {0},
    };
    return with_key(&hint->attribute, members);
}

static void add_hint(const Record *record, void *list)
{
    json_array_append_new(list, hint_document(&record->hint));
}

static json_t *read_hints(Store *store)
{
    json_t *list = json_array();
    store_each_record(store, RECORD_HINT, add_hint, list);
    return list;
}

json_t *mutators_document(Store *store)
{
    json_t *list = json_array();
    Counters totals = {0};
    store_read_mutators(store, &totals.mutators);
    array_each (count, totals.mutators) {
        const JsonMember members[] = {
            {"name", json_text(count->name)},
            {"programs", json_count(count->programs)},
            {"valid", json_count(count->valid)},
            {"microseconds", json_count(count->microseconds)},
            {"edges", json_count(count->edges)},
            {"types", json_count(count->types)},
            {"crashes", json_count(count->crashes)},
            {0},
        };
        json_array_append_new(list, json_members(members));
    }
    counters_free(&totals);
    return list;
}

const KnowledgePart KNOWLEDGE_PARTS[] = {
    {"types", read_types}, {"attributes", read_attributes}, {"signatures", read_signatures},
    {"hints", read_hints}, {"mutators", mutators_document}, {0},
};
