#include "cli/output/crash_report.h"

#include <stdio.h>

#include "master/api/markdown.h"

Phrase crash_state_phrase(const json_t *crash)
{
    AUTO_BUFFER Buffer text = {0};
    add_crash_state(&text, crash);
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s", buffer_string(&text));
    return phrase;
}

void print_crash_report(const json_t *crash)
{
    AUTO_FREE char *page = crash_markdown(crash);
    fputs(page, stdout);
}
