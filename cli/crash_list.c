#include "cli/crash_list.h"

#include <strings.h>

bool gather_crashes(const Arguments *arguments, const json_t *campaigns, bool all, json_t *crashes,
                    Error *error)
{
    for (size_t i = 0; i < json_array_size(campaigns); i++) {
        json_auto_t *document = read_part(arguments, json_array_get(campaigns, i), "crashes",
                                          json_pack("{ss}", "all", all ? "true" : "false"), error);
        if (!document)
            return false;
        json_array_extend(crashes, json_object_get(document, "crashes"));
    }
    return true;
}

json_t *read_all_crashes(const Arguments *arguments, Error *error)
{
    json_auto_t *campaigns = read_campaigns(arguments, error);
    json_auto_t *crashes = json_array();
    return campaigns && gather_crashes(arguments, campaigns, true, crashes, error)
               ? json_incref(crashes)
               : NULL;
}

static bool has_id(const json_t *crash, const char *id)
{
    const json_t *members = json_object_get(crash, "members");
    for (size_t i = 0; i < json_array_size(members); i++) {
        const char *member = json_string_value(json_array_get(members, i));
        if (member && strcasecmp(member, id) == 0)
            return true;
    }
    return strcasecmp(member_text(crash, "id"), id) == 0;
}

const json_t *find_crash(const json_t *crashes, const char *id, Error *error)
{
    const json_t *found = NULL;
    for (size_t i = 0; i < json_array_size(crashes); i++) {
        const json_t *crash = json_array_get(crashes, i);
        if (!has_id(crash, id))
            continue;
        if (found) {
            fail(error, "several campaigns have the crash %s; choose one with --campaign", id);
            return NULL;
        }
        found = crash;
    }
    if (!found)
        fail(error, "there is no crash '%s'; 'specular crashes --all' lists the ids", id);
    return found;
}
