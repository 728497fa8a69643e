#include "cli/focus_setup.h"

#include "cli/output/format.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/strlist.h"
#include "worker/fuzz/focus_check.h"

const Flag FOCUS_FLAG = {"--focus", FLAG_TEXT, "PATTERN",
                         "aim at a source file, a C function or a method; may be repeated"};

static bool tell(const char *campaign, const char *pattern, const FocusMatch *match)
{
    if (match->is_open)
        log_line(LOG_WARNING,
                 "%s: aiming at '%s' unchecked, since no program has made such an object yet",
                 campaign, pattern);
    else if (match->edges > 0)
        log_line(LOG_PROGRESS, "%s: aiming at '%s', which has %s", campaign, pattern,
                 format_amount(match->edges, "edge", "edges").text);
    else if (match->methods > 0)
        log_line(LOG_PROGRESS, "%s: aiming at '%s', which names %s so far", campaign, pattern,
                 format_amount(match->methods, "method", "methods").text);
    return match->is_open || match->edges > 0 || match->methods > 0;
}

static bool check_patterns(const Master *master, char **patterns, Error *error)
{
    size_t count = arrlenu(patterns);
    AUTO_FREE FocusMatch *matches = allocate(count * sizeof *matches);
    AUTO_FREE bool *is_matched = allocate(count * sizeof *is_matched);
    array_each (served, master_served(master)) {
        Build *build = build_open(served->offer.folder, error);
        bool ok = build && focus_check(build, patterns, matches, error);
        build_close(build);
        if (!ok)
            return fail_within(error, "cannot check --focus on campaign '%s'", served->offer.name);
        for (size_t i = 0; i < count; i++)
            is_matched[i] |= tell(served->offer.name, patterns[i], &matches[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (!is_matched[i])
            return fail(error, "--focus '%s' matches nothing: %s", patterns[i],
                        matches[i].reason.message);
    return true;
}

bool focus_setup(Master *master, const Arguments *arguments, Error *error)
{
    AUTO_STRINGS char **patterns = NULL;
    array_each (given, arguments->flags)
        if (given->flag == &FOCUS_FLAG)
            strlist_add(&patterns, "%s", given->text);
    return !patterns ||
           (check_patterns(master, patterns, error) && master_set_focus(master, patterns, error));
}
