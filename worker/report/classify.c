#include "worker/report/classify.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>

#include "common/containers.h"
#include "worker/report/text.h"

enum {
    SANITIZER_DEFAULT_EXIT_STATUS = 1,
    NULL_REGION_SIZE = 64 * 1024,
    /* A generic word far above an abort is more likely a script's than the interpreter's. */
    MESSAGE_DISTANCE_MAX = 40,
};

#define FAULT "fault"
#define OUT_OF_BOUNDS "out-of-bounds"
#define ABORT "abort"
#define OUT_OF_MEMORY "out-of-memory"
#define UNKNOWN "unknown-crash"

/* The first match counts. CRASH_MEMORY_READ becomes a write where the report says so. */
static const struct {
    const char *pattern;
    CrashClass class;
    const char *family;
} kinds[] = {
    {"SEGV", CRASH_MEMORY_READ, FAULT},
    {"BUS", CRASH_MEMORY_READ, FAULT},
    {"ABRT", CRASH_ASSERTION, ABORT},
    {"ILL", CRASH_ASSERTION, ABORT},
    {"TRAP", CRASH_ASSERTION, ABORT},
    {"fatal-error", CRASH_ASSERTION, ABORT},
    {"CHECK", CRASH_ASSERTION},
    {"stack-overflow", CRASH_STACK_EXHAUSTION},
    {"timeout", CRASH_TIMEOUT},
    {OUT_OF_MEMORY, CRASH_OUT_OF_MEMORY, OUT_OF_MEMORY},
    {"allocation-size-too-big", CRASH_OUT_OF_MEMORY, OUT_OF_MEMORY},
    {"*alloc*-overflow", CRASH_OUT_OF_MEMORY, OUT_OF_MEMORY},
    {"*-buffer-*flow", CRASH_MEMORY_READ, OUT_OF_BOUNDS},
    {"container-overflow", CRASH_MEMORY_READ, OUT_OF_BOUNDS},
    {UNKNOWN, CRASH_MEMORY_READ, OUT_OF_BOUNDS},
    {"negative-size-param", CRASH_MEMORY_WRITE, OUT_OF_BOUNDS},
    {"*-param-overlap", CRASH_MEMORY_WRITE, OUT_OF_BOUNDS},
    {"*use-after-*", CRASH_MEMORY_READ},
    {"double-free", CRASH_MEMORY_WRITE},
    {"bad-*", CRASH_MEMORY_WRITE},
    {"*-mismatch", CRASH_MEMORY_WRITE},
    {"*uninitialized*", CRASH_UNINITIALIZED_READ},
    {"memory-leak", CRASH_LEAK},
    {"null-pointer-use", CRASH_NULL_DEREFERENCE, FAULT},
    {"*", CRASH_UNDEFINED_BEHAVIOUR},
};

/* The errors whose first word is not their kind. */
static const struct {
    const char *start;
    const char *kind;
} error_kinds[] = {
    {"attempting double-free", "double-free"},
    {"attempting free", "bad-free"},
    {"attempting to call", "bad-size-query"},
    {"requested allocation size", "allocation-size-too-big"},
    {"calloc parameters overflow", "calloc-overflow"},
    {"reallocarray parameters overflow", "reallocarray-overflow"},
    {"allocator is out of memory", OUT_OF_MEMORY},
    {"out of memory", OUT_OF_MEMORY},
    {"failed to allocate", OUT_OF_MEMORY},
    {"hard rss limit", OUT_OF_MEMORY},
    {"specified RSS limit", OUT_OF_MEMORY},
};

/* What any C program may say before it aborts. An interpreter's own wording is in its target. */
static const char *const fatal_words[] = {
    "assert",
    "check failed",
    "fatal",
    "panic",
    "bug:",
    "[bug]",
    "unreachable",
    "corrupt",
    "double free",
    "invalid pointer",
    "smashing detected",
};

static const char *const memory_words[] = {
    "out of memory",     "failed to allocate", "cannot allocate",   "could not allocate",
    "allocation failed", "bad_alloc",          "not enough memory", "MemoryError",
};

static bool has_any(const char *line, const char *const *words, size_t count)
{
    for (size_t i = 0; line && i < count; i++)
        if (strcasestr(line, words[i]))
            return true;
    return false;
}

static bool set_kind(Classification *classification, const char *text)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    for (size_t i = 0; i < COUNT_OF(error_kinds); i++)
        if (text_starts(text, error_kinds[i].start))
            text = error_kinds[i].kind;
    snprintf(classification->kind, sizeof classification->kind, "%.*s", (int)strspn(text, letters),
             text);
    return classification->kind[0] != '\0';
}

/* A word at the very end of the output may be only the start of one. */
static bool is_whole(const char *text)
{
    return text && strchr(text, ' ');
}

static bool read_sanitizer_kind(Classification *classification, const ParsedReport *report)
{
    if (is_whole(report->error) && set_kind(classification, report->error))
        return true;
    if (is_whole(report->summary) && set_kind(classification, report->summary))
        return true;
    return parsed_report_find(report, ": runtime error: ") &&
           set_kind(classification, "undefined-behavior");
}

static const char *find_own_message(const ParsedReport *report, const Build *build)
{
    for (ptrdiff_t i = arrlen(report->preamble) - 1; i >= 0; i--)
        if (text_matches(report->preamble[i], build->crash_rules.fatal_messages))
            return report->preamble[i];
    return NULL;
}

static const char *find_message(const ParsedReport *report, const Build *build)
{
    const char *own = find_own_message(report, build);
    ptrdiff_t count = arrlen(report->preamble);
    for (ptrdiff_t i = count - 1; !own && i >= MAX(count - MESSAGE_DISTANCE_MAX, 0); i--)
        if (has_any(report->preamble[i], fatal_words, COUNT_OF(fatal_words)))
            return report->preamble[i];
    return own;
}

static bool read_signal_kind(Classification *classification, int signal)
{
    /* Nothing in a sandbox can send these: they are a scheduler's, or the kernel's OOM killer's. */
    if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP)
        return false;
    if (signal == SIGKILL)
        return set_kind(classification, OUT_OF_MEMORY);
    const char *name = sigabbrev_np(signal);
    return set_kind(classification, name ? name : UNKNOWN);
}

static bool has_traces_of_report(const Ending *ending)
{
    static const char *const traces[] = {"Sanitizer", "====", "==ERROR", "==ABORTING", " 0x"};
    for (size_t i = 0; ending->output && i < COUNT_OF(traces); i++)
        if (memmem(ending->output, ending->output_size, traces[i], strlen(traces[i])))
            return true;
    return false;
}

bool ending_confirms_report(const Ending *ending, const ParsedReport *report, const Build *build)
{
    if (report->may_go_on)
        return ending->kind == ENDING_EXIT && ending->code == SANITIZER_EXIT_STATUS;
    if (ending->kind != ENDING_EXIT || ending->code == SANITIZER_EXIT_STATUS)
        return true;
    /* An engine that was built elsewhere may not heed our options. Its status is then also that of
     * an uncaught exception, so one line is not enough. */
    return build->protocol != PROTOCOL_DRIVER && ending->code == SANITIZER_DEFAULT_EXIT_STATUS &&
           (report->crash_stack || report->summary);
}

static bool read_kind(Classification *classification, const ParsedReport *report,
                      const Ending *ending, const Build *build)
{
    if (ending->kind == ENDING_EXIT && ending->code == 0)
        return false;
    /* A report outranks a limit that was reached while it was being printed. */
    if (read_sanitizer_kind(classification, report))
        return true;
    switch (ending->kind) {
    case ENDING_TIMEOUT:
        return set_kind(classification, "timeout");
    case ENDING_OUT_OF_MEMORY:
        return set_kind(classification, OUT_OF_MEMORY);
    case ENDING_SIGNAL:
        return read_signal_kind(classification, ending->code);
    case ENDING_EXIT:
        break;
    }
    if (find_own_message(report, build))
        return set_kind(classification, "fatal-error");
    return ending->code == SANITIZER_EXIT_STATUS && has_traces_of_report(ending) &&
           set_kind(classification, UNKNOWN);
}

/* For an address that is not canonical, the kernel reports 0, and ASan adds a hint. */
static bool is_near_null(const ParsedReport *report)
{
    const char *text = parsed_report_find(report, "unknown address 0x");
    if (!is_whole(text) || parsed_report_find(report, "high value address"))
        return false;
    uint64_t address = strtoull(text, NULL, 16);
    return address < NULL_REGION_SIZE || -address < NULL_REGION_SIZE;
}

static bool is_in_family(const Classification *classification, const char *family)
{
    return classification->family && strcmp(classification->family, family) == 0;
}

/* A native function that was called back from one that aborts on purpose is not to be excused. */
static bool is_deliberate(const Frame *stack, const Build *build)
{
    array_each (frame, stack) {
        if (frame_matches(frame, build->crash_rules.abort_frames))
            return true;
        if (frame->huge && frame_matches(frame, build->crash_rules.ignored_frames))
            break;
    }
    return false;
}

/* Nothing announces a fault, so the line before one may well be the script's. */
static bool follows_failed_allocation(const Classification *classification,
                                      const ParsedReport *report)
{
    const char *last = report->preamble ? arrlast(report->preamble) : "";
    if (!classification->message && !is_in_family(classification, ABORT))
        return strstr(last, "WARNING: AddressSanitizer failed to allocate 0x");
    return has_any(classification->message ? classification->message : last, memory_words,
                   COUNT_OF(memory_words));
}

static void refine(Classification *classification, const ParsedReport *report, const Build *build)
{
    bool aborts = is_in_family(classification, ABORT);
    bool faults = is_in_family(classification, FAULT);
    bool faults_near_null = faults && is_near_null(report);
    if (aborts)
        classification->message = find_message(report, build);
    /* Some interpreters end a failed check with a write to address 0. */
    if (faults_near_null) {
        classification->message = find_own_message(report, build);
        classification->class = classification->message ? CRASH_ASSERTION : CRASH_NULL_DEREFERENCE;
    }
    if (classification->class == CRASH_MEMORY_READ &&
        (parsed_report_find(report, "WRITE of size") || parsed_report_find(report, "by a WRITE")))
        classification->class = CRASH_MEMORY_WRITE;

    if ((aborts || faults) && is_deliberate(report->crash_stack, build)) {
        classification->class = CRASH_DELIBERATE_ABORT;
    } else if ((aborts || faults_near_null || classification->class == CRASH_NULL_DEREFERENCE) &&
               follows_failed_allocation(classification, report)) {
        classification->class = CRASH_OUT_OF_MEMORY;
        classification->family = OUT_OF_MEMORY;
    }
}

bool classify(Classification *classification, const ParsedReport *report, const Ending *ending,
              const Build *build)
{
    *classification = (Classification){0};
    if (!read_kind(classification, report, ending, build))
        return false;
    size_t row = 0;
    while (fnmatch(kinds[row].pattern, classification->kind, 0) != 0)
        row++;
    classification->class = kinds[row].class;
    classification->family = kinds[row].family;
    refine(classification, report, build);
    /* The values decide whether a bad pointer is null, wild, or just past an object. */
    if (is_in_family(classification, FAULT))
        classification->family = OUT_OF_BOUNDS;
    return true;
}
