#include "cli/output/format.h"

#include <inttypes.h>
#include <stdio.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, GROUP_DIGITS = 3 };

Phrase format_count(uint64_t count)
{
    Phrase digits, phrase = {""};
    char *end = phrase.text;
    int length = snprintf(digits.text, sizeof digits.text, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % GROUP_DIGITS == 0)
            *end++ = ',';
        *end++ = digits.text[i];
    }
    return phrase;
}

Phrase format_amount(uint64_t count, const char *one, const char *many)
{
    Phrase phrase = format_count(count);
    size_t used = strlen(phrase.text);
    snprintf(phrase.text + used, sizeof phrase.text - used, " %s", count == 1 ? one : many);
    return phrase;
}

Phrase format_duration(double seconds)
{
    uint32_t whole = seconds > 0 && seconds < UINT32_MAX ? (uint32_t)seconds : 0;
    Phrase phrase;
    if (whole >= DAY)
        snprintf(phrase.text, sizeof phrase.text, "%ud%02uh", whole / DAY, whole % DAY / HOUR);
    else if (whole >= HOUR)
        snprintf(phrase.text, sizeof phrase.text, "%uh%02um", whole / HOUR, whole % HOUR / MINUTE);
    else if (whole >= MINUTE)
        snprintf(phrase.text, sizeof phrase.text, "%um%02us", whole / MINUTE, whole % MINUTE);
    else
        snprintf(phrase.text, sizeof phrase.text, "%us", whole);
    return phrase;
}
