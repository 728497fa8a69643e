#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/address.h"
#include "common/containers.h"
#include "common/suggest.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, NEAR_EDITS = 3 };

static const uint64_t DURATION_MAX = UINT64_C(36500) * DAY;

static bool take_number(const char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0;
}

bool duration_parse(const char *text, uint64_t *seconds)
{
    static const struct {
        char letter;
        uint64_t seconds;
    } units[] = {{'d', DAY}, {'h', HOUR}, {'m', MINUTE}, {'s', 1}};

    const char *rest = text;
    if (take_number(&rest, seconds) && !*rest)
        return *seconds > 0 && *seconds <= DURATION_MAX;

    *seconds = 0;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        uint64_t count;
        rest = text;
        if (take_number(&rest, &count) && count <= DURATION_MAX &&
            tolower((unsigned char)*rest) == units[i].letter) {
            *seconds += count * units[i].seconds;
            text = rest + 1;
        }
    }
    return !*text && *seconds > 0 && *seconds <= DURATION_MAX;
}

static bool check_value(GivenFlag *given, Error *error)
{
    const Flag *flag = given->flag;
    const char *rest = given->text;
    Address address;
    switch (flag->kind) {
    case FLAG_NUMBER:
        return (take_number(&rest, &given->number) && !*rest && given->number >= flag->least &&
                given->number <= flag->most) ||
               fail(error, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                    flag->name, flag->least, flag->most, given->text);
    case FLAG_DURATION:
        return duration_parse(given->text, &given->number) ||
               fail(error, "%s takes a duration such as 90, 90s, 10m, 1h30m or 90d, not '%s'",
                    flag->name, given->text);
    case FLAG_ADDRESS:
        return address_parse(&address, given->text, error) || fail_within(error, "%s", flag->name);
    case FLAG_SWITCH:
    case FLAG_TEXT:
        break;
    }
    return true;
}

static const Flag *find_flag(const char *name, const Flag *const *known, Error *error)
{
    Suggestion suggestion = {.typed = name};
    for (; known && *known; known++) {
        if (strcmp((*known)->name, name) == 0)
            return *known;
        suggestion_offer(&suggestion, (*known)->name);
    }
    if (suggestion.nearest && suggestion.distance <= NEAR_EDITS &&
        suggestion.distance < strlen(name))
        fail(error, "unknown flag '%s'; did you mean '%s'?", name, suggestion.nearest);
    else
        fail(error, "unknown flag '%s'", name);
    return NULL;
}

/* Leaves `*word` at the last word that it used. */
static bool take_flag(Arguments *arguments, char *const **word, const Flag *const *known,
                      Error *error)
{
    const char *equals = strchrnul(**word, '=');
    AUTO_FREE char *name = string_copy_part(**word, (size_t)(equals - **word));
    const Flag *flag = find_flag(name, known, error);
    if (!flag)
        return false;

    GivenFlag given = {flag, *equals ? equals + 1 : NULL};
    const char *following = (*word)[1];
    if (flag->kind == FLAG_SWITCH && given.text)
        return fail(error, "%s takes no value", flag->name);
    if (flag->kind != FLAG_SWITCH) {
        if (!given.text && following && strncmp(following, "--", 2) != 0)
            given.text = *++*word;
        if (!given.text || !*given.text)
            return fail(error, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
        if (!check_value(&given, error))
            return false;
    }
    arrput(arguments->flags, given);
    return true;
}

bool arguments_parse(Arguments *arguments, char *const *words, const Flag *const *known,
                     Error *error)
{
    *arguments = (Arguments){0};
    bool flags_ended = false;
    for (; *words; words++) {
        arguments->trailing += flags_ended;
        if (flags_ended || (*words)[0] != '-' || !(*words)[1])
            arrput(arguments->operands, *words);
        else if (strcmp(*words, "--") == 0)
            flags_ended = true;
        else if (!take_flag(arguments, &words, known, error))
            return false;
    }
    return true;
}

void arguments_free(Arguments *arguments)
{
    arrfree(arguments->operands);
    arrfree(arguments->flags);
}

static const GivenFlag *last_given(const Arguments *arguments, const Flag *flag)
{
    const GivenFlag *last = NULL;
    array_each (given, arguments->flags)
        if (given->flag == flag)
            last = given;
    return last;
}

bool flag_given(const Arguments *arguments, const Flag *flag)
{
    return last_given(arguments, flag) != NULL;
}

const char *flag_text(const Arguments *arguments, const Flag *flag)
{
    const GivenFlag *given = last_given(arguments, flag);
    return given ? given->text : flag->fallback;
}

uint64_t flag_number(const Arguments *arguments, const Flag *flag, uint64_t fallback)
{
    const GivenFlag *given = last_given(arguments, flag);
    return given ? given->number : fallback;
}
