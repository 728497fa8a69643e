#include "worker/seed/class_hierarchy.h"

#include "common/containers.h"
#include "common/hash.h"

void hierarchy_add(Hierarchy *hierarchy, Text heading, bool has_tests)
{
    size_t place = arrlenu(hierarchy->kin);
    Kin kin = {.has_part = has_tests};
    Text name = word_next(&heading);
    while (heading.size > 0 && arrlen(kin.bases) < FAMILY_SIZE_MAX) {
        Text word = word_next(&heading);
        ptrdiff_t found = hmgeti(hierarchy->places, hash_bytes(word.bytes, word.size));
        if (found < 0)
            continue;
        Kin *base = &hierarchy->kin[hierarchy->places[found].value];
        arrput(kin.bases, hierarchy->places[found].value);
        kin.has_part |= base->has_part;
        base->heir = base->heir ? base->heir : place;
    }
    if (name.size > 0)
        hmput(hierarchy->places, hash_bytes(name.bytes, name.size), place);
    arrput(hierarchy->kin, kin);
}

void hierarchy_finish(Hierarchy *hierarchy)
{
    for (size_t place = arrlenu(hierarchy->kin); place-- > 0;)
        array_each (base, hierarchy->kin[place].bases)
            hierarchy->kin[*base].has_part |= hierarchy->kin[place].has_part;
}

void hierarchy_free(Hierarchy *hierarchy)
{
    array_each (kin, hierarchy->kin)
        arrfree(kin->bases);
    arrfree(hierarchy->kin);
    hmfree(hierarchy->places);
}

bool family_has(const Family *family, size_t place)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i] == place)
            return true;
    return false;
}

static void join(Family *family, size_t place)
{
    if (family->count < FAMILY_SIZE_MAX && !family_has(family, place))
        family->members[family->count++] = place;
}

Family hierarchy_family(const Hierarchy *hierarchy, size_t place)
{
    Family family = {1, {place}};
    while (hierarchy->kin[place].heir && family.count < FAMILY_SIZE_MAX / 2) {
        place = hierarchy->kin[place].heir;
        join(&family, place);
    }
    for (size_t i = 0; i < family.count; i++)
        array_each (base, hierarchy->kin[family.members[i]].bases)
            join(&family, *base);
    return family;
}
