#include "master/campaign/redescribe.h"

#include "common/containers.h"
#include "master/store/model.h"

typedef struct {
    const char *key;
} NameSet;

/* What the new build's descriptions tell. The names are borrowed. */
typedef struct {
    struct {
        uint64_t key;
    } * attributes;
    NameSet *owners;
    NameSet *gone_globals;
} Described;

static void drop_attribute(const Ingest *ingest, const AttributeKey *key)
{
    AttributeRow row = store_find_attribute(ingest->store, key);
    ingest->stats->attributes--;
    ingest->stats->signatures -= row.signatures;
    ingest->stats->hints -= row.hints;
    store_drop_attribute(ingest->store, key);
}

/* shputs() may garble a key that is there already. */
static void add_name(NameSet **set, const char *name)
{
    if (shgeti(*set, name) < 0)
        shputs(*set, (NameSet){name});
}

static void add_description(Described *described, const TypeRecord *type)
{
    add_name(&described->owners, type->name);
    array_each (attribute, type->attributes) {
        add_name(&described->owners, attribute->key.owner);
        hmputs(described->attributes,
               (typeof(*described->attributes)){attribute_key_hash(&attribute->key)});
    }
}

/* A type that only a seed makes may not have come up, and its attributes then stay. A class's own
 * type is called `Class#Name`, and that of its instances `Name`. */
static bool is_gone(Described *described, const AttributeKey *key)
{
    const char *mark = strrchr(key->owner, '#');
    return hmgeti(described->attributes, attribute_key_hash(key)) < 0 &&
           (shgeti(described->owners, key->owner) >= 0 ||
            shgeti(described->gone_globals, mark ? mark + 1 : key->owner) >= 0);
}

uint64_t redescribe(const Ingest *ingest, const Record *found)
{
    Described described = {0};
    AttributeCount *counts = NULL;
    uint64_t gone = 0;
    array_each (record, found)
        if (record->kind == RECORD_TYPE) {
            ingest_type(ingest, &record->type);
            add_description(&described, &record->type);
        }
    store_read_all_counts(ingest->store, &counts);
    array_each (count, counts)
        if (strcmp(count->attribute.owner, GLOBAL_SCOPE) == 0 &&
            is_gone(&described, &count->attribute))
            add_name(&described.gone_globals, count->attribute.name);
    array_each (count, counts)
        if (is_gone(&described, &count->attribute)) {
            drop_attribute(ingest, &count->attribute);
            gone++;
        }
    counters_free(&(Counters){.attributes = counts});
    hmfree(described.attributes);
    shfree(described.owners);
    shfree(described.gone_globals);
    return gone;
}

void forget_attributes(const Ingest *ingest)
{
    AttributeCount *counts = NULL;
    store_read_all_counts(ingest->store, &counts);
    array_each (count, counts)
        drop_attribute(ingest, &count->attribute);
    counters_free(&(Counters){.attributes = counts});
}
