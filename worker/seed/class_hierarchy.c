#include "worker/seed/class_hierarchy.h"

#include "common/containers.h"
#include "common/hash.h"

void lineage_add(Lineage *lineage, Text heading, bool has_tests)
{
    size_t place = arrlenu(lineage->kin);
    Kin kin = {.has_part = has_tests};
    Text name = word_next(&heading);
    while (heading.size > 0 && arrlen(kin.bases) < FAMILY_SIZE_MAX) {
        Text word = word_next(&heading);
        ptrdiff_t found = hmgeti(lineage->places, hash_bytes(word.bytes, word.size));
        if (found < 0)
            continue;
        Kin *base = &lineage->kin[lineage->places[found].value];
        arrput(kin.bases, lineage->places[found].value);
        kin.has_part |= base->has_part;
        base->heir = base->heir ? base->heir : place;
    }
    if (name.size > 0)
        hmput(lineage->places, hash_bytes(name.bytes, name.size), place);
    arrput(lineage->kin, kin);
}

void lineage_finish(Lineage *lineage)
{
    for (size_t place = arrlenu(lineage->kin); place-- > 0;)
        array_each (base, lineage->kin[place].bases)
            lineage->kin[*base].has_part |= lineage->kin[place].has_part;
}

void lineage_free(Lineage *lineage)
{
    array_each (kin, lineage->kin)
        arrfree(kin->bases);
    arrfree(lineage->kin);
    hmfree(lineage->places);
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

Family lineage_family(const Lineage *lineage, size_t place)
{
    Family family = {1, {place}};
    while (lineage->kin[place].heir && family.count < FAMILY_SIZE_MAX / 2) {
        place = lineage->kin[place].heir;
        join(&family, place);
    }
    for (size_t i = 0; i < family.count; i++)
        array_each (base, lineage->kin[family.members[i]].bases)
            join(&family, *base);
    return family;
}
