/* Types, attributes, signatures and hints, within bounds that hold however long a campaign runs. */
#include "master/store/model.h"
#include "common/containers.h"
#include "common/hash.h"
#include "master/ingest/ingest.h"
#include "master/store/journal.h"

enum {
    ATTRIBUTES_MAX = 256 * 1024,
    SIGNATURES_MAX = 1024 * 1024,
    HINTS_MAX = 256 * 1024,
    ATTRIBUTE_SIGNATURES_MAX = 512,
    ATTRIBUTE_HINTS_MAX = 256,
};

/* The row is not `known` only if there is no room for another attribute. */
static AttributeRow find_or_add_attribute(const Ingest *ingest, const AttributeKey *key)
{
    AttributeRow attribute = store_find_attribute(ingest->store, key);
    if (!attribute.known && ingest->stats->attributes < ATTRIBUTES_MAX) {
        attribute.known = true;
        ingest->stats->attributes++;
        store_put_attribute(ingest->store, key, &attribute);
    }
    return attribute;
}

void ingest_type(const Ingest *ingest, const TypeRecord *type)
{
    TypeRow row = store_find_type(ingest->store, type->name);
    bool adds_type = !row.known && strcmp(type->name, GLOBAL_SCOPE) != 0;
    if (row.described && arrlenu(type->attributes) <= row.attributes)
        return;
    if (adds_type && ingest->stats->progress.types >= TYPES_MAX)
        return;
    ingest->stats->progress.types += adds_type;
    row.described = true;
    row.attributes = arrlenu(type->attributes);
    store_put_type(ingest->store, type->name, &row);
    store_put_record(ingest->store, &(Record){RECORD_TYPE, .type = *type},
                     hash_string(0, type->name), ingest->finder);
    array_each (attribute, type->attributes)
        find_or_add_attribute(ingest, &attribute->key);
}

static uint64_t signature_key(const SignatureRecord *signature)
{
    uint64_t key = hash_string(attribute_key_hash(&signature->attribute), signature->receiver);
    array_each (argument, signature->arguments)
        key = hash_string(key, *argument);
    return hash_string(key, signature->result);
}

void ingest_signature(const Ingest *ingest, const SignatureRecord *signature)
{
    uint64_t key = signature_key(signature);
    if (ingest->stats->signatures >= SIGNATURES_MAX ||
        store_has_record(ingest->store, RECORD_SIGNATURE, key))
        return;
    AttributeRow attribute = find_or_add_attribute(ingest, &signature->attribute);
    if (!attribute.known || attribute.signatures >= ATTRIBUTE_SIGNATURES_MAX)
        return;
    attribute.signatures++;
    ingest->stats->signatures++;
    store_put_attribute(ingest->store, &signature->attribute, &attribute);
    store_put_record(ingest->store, &(Record){RECORD_SIGNATURE, .signature = *signature}, key,
                     ingest->finder);
}

static uint64_t hint_key(const HintRecord *hint)
{
    uint64_t place = hash_string(attribute_key_hash(&hint->attribute), hint->kind);
    uint64_t value = hash_bytes(buffer_string(&hint->value), hint->value.size);
    return (place + (uint64_t)hint->position) ^ value;
}

void ingest_hint(const Ingest *ingest, const HintRecord *hint)
{
    uint64_t key = hint_key(hint);
    /* Strings must not crowd out a denial. An attribute has at most one of each kind. */
    bool has_room = hint_is_denial(hint) && hint->position == -1 && hint->value.size == 0;
    if ((!has_room && ingest->stats->hints >= HINTS_MAX) ||
        store_has_record(ingest->store, RECORD_HINT, key))
        return;
    AttributeRow attribute = find_or_add_attribute(ingest, &hint->attribute);
    if (!attribute.known || (!has_room && attribute.hints >= ATTRIBUTE_HINTS_MAX))
        return;
    attribute.hints++;
    ingest->stats->hints++;
    store_put_attribute(ingest->store, &hint->attribute, &attribute);
    store_put_record(ingest->store, &(Record){RECORD_HINT, .hint = *hint}, key, ingest->finder);
}

void ingest_attribute_count(const Ingest *ingest, const AttributeCount *added)
{
    uint64_t revision = ++ingest->stats->revision;
    if (!store_count_attribute(ingest->store, added, revision) &&
        find_or_add_attribute(ingest, &added->attribute).known)
        store_count_attribute(ingest->store, added, revision);
}

void ingest_mutator_count(const Ingest *ingest, const MutatorCount *added)
{
    if (!store_has_mutator(ingest->store, added->name)) {
        if (ingest->stats->mutators >= MUTATOR_COUNTS_MAX)
            return;
        ingest->stats->mutators++;
    }
    store_count_mutator(ingest->store, added);
}
