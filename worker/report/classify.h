/* What kind of crash a parsed report and an ending show. */
#pragma once

#include "worker/report/parse.h"
#include "worker/report/report.h"

enum { KIND_SIZE_MAX = 63, SANITIZER_EXIT_STATUS = 99 /* as in ASAN_VARIABLE */ };

typedef struct {
    char kind[KIND_SIZE_MAX + 1];
    CrashClass class;
    /* Shared by the kinds that one bug shows by turns. NULL if the kind stands alone. */
    const char *family;
    const char *message; /* the interpreter's fatal message, in the parsed report; or NULL */
} Classification;

/* Whether the process ended as one does after a report. If not, the script printed the text,
 * or the process went on after it. */
bool ending_confirms_report(const Ending *ending, const ParsedReport *report, const Build *build);

/* Returns false if there was no crash. */
bool classify(Classification *classification, const ParsedReport *report, const Ending *ending,
              const Build *build);
