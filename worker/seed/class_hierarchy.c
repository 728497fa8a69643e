#include "worker/seed/class_hierarchy.h"

#include "common/containers.h"
#include "common/hash.h"

void hierarchy_add(Hierarchy *hierarchy, Text heading, bool has_tests)
{
    size_t place = arrlenu(hierarchy->classes);
    ClassInfo info = {.is_suite = has_tests};
    Text name = word_next(&heading);
    while (heading.size > 0 && arrlen(info.bases) < RELATED_CLASSES_MAX) {
        Text word = word_next(&heading);
        ptrdiff_t found = hmgeti(hierarchy->places, hash_text(word));
        if (found < 0)
            continue;
        ClassInfo *base = &hierarchy->classes[hierarchy->places[found].value];
        arrput(info.bases, hierarchy->places[found].value);
        info.is_suite |= base->is_suite;
        base->first_subclass = base->first_subclass ? base->first_subclass : place;
    }
    if (name.size > 0)
        hmput(hierarchy->places, hash_text(name), place);
    arrput(hierarchy->classes, info);
}

void hierarchy_finish(Hierarchy *hierarchy)
{
    for (size_t place = arrlenu(hierarchy->classes); place-- > 0;)
        array_each (base, hierarchy->classes[place].bases)
            hierarchy->classes[*base].is_suite |= hierarchy->classes[place].is_suite;
}

void hierarchy_free(Hierarchy *hierarchy)
{
    array_each (info, hierarchy->classes)
        arrfree(info->bases);
    arrfree(hierarchy->classes);
    hmfree(hierarchy->places);
}

bool class_set_has(const ClassSet *related, size_t place)
{
    for (size_t i = 0; i < related->count; i++)
        if (related->members[i] == place)
            return true;
    return false;
}

static void add_class(ClassSet *related, size_t place)
{
    if (related->count < RELATED_CLASSES_MAX && !class_set_has(related, place))
        related->members[related->count++] = place;
}

ClassSet hierarchy_related(const Hierarchy *hierarchy, size_t place)
{
    ClassSet related = {1, {place}};
    while (hierarchy->classes[place].first_subclass && related.count < RELATED_CLASSES_MAX / 2) {
        place = hierarchy->classes[place].first_subclass;
        add_class(&related, place);
    }
    for (size_t i = 0; i < related.count; i++)
        array_each (base, hierarchy->classes[related.members[i]].bases)
            add_class(&related, *base);
    return related;
}
