#include "cli/output/crash_test.h"

#include <ctype.h>
#include <stdio.h>

#include "common/containers.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/text.h"
#include "proto/records.h"
#include "worker/target/target.h"

#define SCRIPT "{script}"

/* So that it may stand in any language's comment or string. */
static char *plain_title(const json_t *crash)
{
    char *title = string_copy(member_text(crash, "title"));
    for (char *byte = title; *byte; byte++)
        if (!isalnum((unsigned char)*byte) && !strchr(" -.:", *byte))
            *byte = '_';
    return title;
}

static char **read_lines(const Config *config, const char *key, const json_t *crash)
{
    char **lines = NULL;
    AUTO_FREE char *title = plain_title(crash);
    strlist_from_config(&lines, config, "test", key, "");
    strlist_replace(lines, "{id}", member_text(crash, "id"));
    strlist_replace(lines, "{title}", title);
    return lines;
}

static char **escaped_script(const Config *config, const json_t *crash)
{
    char **script = NULL;
    strlist_add(&script, "%s", member_text(crash, "script"));
    AUTO_STRINGS char **escape = NULL;
    strlist_from_config(&escape, config, "test", "escape", BLANKS);
    for (size_t i = 0; i + 1 < arrlenu(escape); i += 2)
        strlist_replace(script, escape[i], escape[i + 1]);
    return script;
}

/* What stands before the script comes before each of its lines. */
static void print_line(const char *line, const char *script)
{
    const char *place = strstr(line, SCRIPT);
    if (!place)
        puts(line);
    for (Text rest = text_of(place ? script : ""); rest.size > 0;) {
        Text own = text_split(&rest, '\n');
        printf("%.*s%.*s%s\n", own.size > 0 ? (int)(place - line) : 0, line, (int)own.size,
               own.bytes, rest.size > 0 ? "" : place + strlen(SCRIPT));
    }
}

static void tell_place(const Config *config, const json_t *crash)
{
    fflush(stdout);
    AUTO_STRINGS char **place = read_lines(config, "place", crash);
    if (place)
        log_line(LOG_PROGRESS, "This test goes in %s.", place[0]);
}

/* A target's form swallows exceptions, which is how an assertion fails. */
static bool print_assertion(const TargetConfig *target, const json_t *crash, Error *error)
{
    const char *test = member_text(json_object_get(crash, "steps"), "test");
    if (!*test)
        return fail(error, "no one assertion shows this wrong result; its report has the script");
    fputs(test, stdout);
    tell_place(&target->config, crash);
    return true;
}

static bool print_in_form(const TargetConfig *target, const json_t *crash, Error *error)
{
    const Config *config = &target->config;
    if (strcmp(member_text(crash, "class"), crash_class_name(CRASH_WRONG_RESULT)) == 0)
        return print_assertion(target, crash, error);
    AUTO_STRINGS char **lines = read_lines(config, "form", crash);
    AUTO_FREE char *form = strlist_join(lines, "\n");
    if (!strstr(form, SCRIPT))
        return fail(error,
                    "the target '%s' has no form for its tests; give it a [test] section with "
                    "lines such as 'form = |" SCRIPT "' in %s",
                    target->name, config->path);
    AUTO_STRINGS char **script = escaped_script(config, crash);
    array_each (line, lines)
        print_line(*line + (**line == '|'), script[0]);
    tell_place(config, crash);
    return true;
}

bool print_crash_test(const json_t *crash, Error *error)
{
    if (*member_text(crash, "script_base64"))
        return fail(error, "the script has bytes that cannot be printed; 'specular export crashes' "
                           "writes it as it is");
    AUTO_FREE char *name = target_pin(member_text(crash, "target"), member_text(crash, "version"));
    TargetConfig target = {0};
    bool ok = target_read(&target, name, error) && print_in_form(&target, crash, error);
    target_config_free(&target);
    return ok;
}
