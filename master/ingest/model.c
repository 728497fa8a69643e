/* The campaign's knowledge, within bounds that hold however long it runs. */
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
static AttributeRow find_or_add_attribute(const Intake *intake, const AttributeKey *key)
{
    AttributeRow attribute = store_find_attribute(intake->store, key);
    if (!attribute.known && intake->figures->attributes < ATTRIBUTES_MAX) {
        attribute.known = true;
        intake->figures->attributes++;
        store_put_attribute(intake->store, key, &attribute);
    }
    return attribute;
}

void intake_type(const Intake *intake, const TypeRecord *type)
{
    TypeRow row = store_find_type(intake->store, type->name);
    bool adds_type = !row.known && strcmp(type->name, GLOBAL_SCOPE) != 0;
    if (row.described && arrlenu(type->attributes) <= row.attributes)
        return;
    if (adds_type && intake->figures->progress.types >= TYPES_MAX)
        return;
    intake->figures->progress.types += adds_type;
    row.described = true;
    row.attributes = arrlenu(type->attributes);
    store_put_type(intake->store, type->name, &row);
    store_put_record(intake->store, &(Record){RECORD_TYPE, .type = *type},
                     hash_string(0, type->name), intake->finder);
    array_each (attribute, type->attributes)
        find_or_add_attribute(intake, &attribute->key);
}

static uint64_t signature_key(const SignatureRecord *signature)
{
    uint64_t key = hash_string(attribute_key_hash(&signature->attribute), signature->receiver);
    array_each (argument, signature->arguments)
        key = hash_string(key, *argument);
    return hash_string(key, signature->result);
}

void intake_signature(const Intake *intake, const SignatureRecord *signature)
{
    uint64_t key = signature_key(signature);
    if (intake->figures->signatures >= SIGNATURES_MAX ||
        store_has_record(intake->store, RECORD_SIGNATURE, key))
        return;
    AttributeRow attribute = find_or_add_attribute(intake, &signature->attribute);
    if (!attribute.known || attribute.signatures >= ATTRIBUTE_SIGNATURES_MAX)
        return;
    attribute.signatures++;
    intake->figures->signatures++;
    store_put_attribute(intake->store, &signature->attribute, &attribute);
    store_put_record(intake->store, &(Record){RECORD_SIGNATURE, .signature = *signature}, key,
                     intake->finder);
}

static uint64_t hint_key(const HintRecord *hint)
{
    uint64_t place = hash_string(attribute_key_hash(&hint->attribute), hint->kind);
    uint64_t value = hash_bytes(buffer_string(&hint->value), hint->value.size);
    return (place + (uint64_t)hint->position) ^ value;
}

void intake_hint(const Intake *intake, const HintRecord *hint)
{
    uint64_t key = hint_key(hint);
    if (intake->figures->hints >= HINTS_MAX || store_has_record(intake->store, RECORD_HINT, key))
        return;
    AttributeRow attribute = find_or_add_attribute(intake, &hint->attribute);
    if (!attribute.known || attribute.hints >= ATTRIBUTE_HINTS_MAX)
        return;
    attribute.hints++;
    intake->figures->hints++;
    store_put_attribute(intake->store, &hint->attribute, &attribute);
    store_put_record(intake->store, &(Record){RECORD_HINT, .hint = *hint}, key, intake->finder);
}

void intake_attribute_count(const Intake *intake, const AttributeCount *added)
{
    uint64_t revision = ++intake->figures->revision;
    if (!store_count_attribute(intake->store, added, revision) &&
        find_or_add_attribute(intake, &added->attribute).known)
        store_count_attribute(intake->store, added, revision);
}

void intake_mutator_count(const Intake *intake, const MutatorCount *added)
{
    if (!store_has_mutator(intake->store, added->name)) {
        if (intake->figures->mutators >= MUTATOR_COUNTS_MAX)
            return;
        intake->figures->mutators++;
    }
    store_count_mutator(intake->store, added);
}
