#include "proto/sweep.h"

#include "common/containers.h"
#include "common/hash.h"

uint64_t sweep_key(const AttributeKey *attribute, const char *site)
{
    return hash_string(attribute_key_hash(attribute), site);
}

static bool add_missing(uint32_t **into, const uint32_t *from, size_t room)
{
    size_t before = arrlenu(*into);
    array_each (hash, from)
        if (arrlenu(*into) < room && !array_contains(*into, *hash))
            arrput(*into, *hash);
    return arrlenu(*into) > before;
}

bool sweep_merge(SweepRecord *into, const SweepRecord *from)
{
    if (from->generation < into->generation)
        return false;
    bool has_changed = !into->site || from->generation > into->generation;
    if (has_changed) {
        const AttributeKey *key = &from->attribute;
        sweep_record_free(into);
        *into = (SweepRecord){attribute_key_make(key->owner, key->kind, key->name),
                              string_copy(from->site), from->generation};
    }
    size_t tried_before = arrlenu(into->tried);
    has_changed |= add_missing(&into->tried, from->tried, SWEEP_TRIED_MAX);
    has_changed |= add_missing(&into->functions, from->functions, SWEEP_FUNCTIONS_MAX);
    has_changed |= from->misses > into->misses;
    into->misses = MAX(into->misses, from->misses);
    /* What the sender had left may be what others have tried meanwhile. */
    size_t unheard = arrlenu(into->tried) - MIN(arrlenu(from->tried), arrlenu(into->tried));
    uint32_t left = from->left - (uint32_t)MIN(unheard, from->left);
    if (has_changed || (left < into->left && arrlenu(from->tried) >= tried_before)) {
        into->left = left;
        return true;
    }
    return false;
}

void sweep_record_free(SweepRecord *record)
{
    record_free(&(Record){RECORD_SWEEP, .sweep = *record});
    *record = (SweepRecord){0};
}
