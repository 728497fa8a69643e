#include "worker/triage/compare.h"

#include "common/containers.h"
#include "common/text.h"
#include "worker/report/text.h"

enum { OTHER_LINES_SHOWN = 10 };

bool crash_is_limit(const CrashRecord *crash)
{
    return crash->class == CRASH_TIMEOUT || crash->class == CRASH_OUT_OF_MEMORY;
}

/* Whether the function ran in the native call that crashed. That begins at the innermost of the
 * interpreter's frames that is not ignored, and ends at whatever dispatched it. */
static bool is_in_last_call(const Build *build, const CrashRecord *crash, const char *wanted)
{
    bool has_begun = false;
    array_each (function, crash->stack) {
        bool is_ignored = text_matches(*function, build->crash_rules.ignored_frames);
        if (has_begun && (is_ignored || strcmp(*function, "main") == 0))
            break;
        array_each (frame, crash->frames)
            has_begun |= !is_ignored && strcmp(*frame, *function) == 0;
        if (has_begun && strcmp(*function, wanted) == 0)
            return true;
    }
    return false;
}

const char *crash_entry_function(const Build *build, const CrashRecord *crash)
{
    const char *entry = NULL;
    array_each (frame, crash->frames)
        if (is_in_last_call(build, crash, *frame))
            entry = *frame;
    return entry;
}

static bool has_frame_in(const Build *build, const CrashRecord *crash, const CrashRecord *other)
{
    array_each (frame, crash->frames)
        if (is_in_last_call(build, crash, *frame) && is_in_last_call(build, other, *frame))
            return true;
    return false;
}

bool crashes_are_one_bug(const Build *build, const CrashRecord *crash, const CrashRecord *other)
{
    if (crash->bucket == other->bucket || has_frame_in(build, crash, other) ||
        has_frame_in(build, other, crash))
        return true;
    /* Inside the bytecode loop a bucket has a line, which another build moves. */
    return crash->frames && other->frames && strcmp(crash->kind, other->kind) == 0 &&
           strcmp(crash->frames[0], other->frames[0]) == 0 && !has_frame_in(build, crash, crash) &&
           !has_frame_in(build, other, other);
}

bool crash_is_confirmed_by(const Build *build, const CrashRecord *crash, const CrashRecord *other)
{
    return crash_is_confirmed_on_stock(crash, other) &&
           (crash_class_is_hidden(crash->class) || crashes_are_one_bug(build, crash, other));
}

bool crash_is_confirmed_on_stock(const CrashRecord *crash, const CrashRecord *stock)
{
    /* Which limit comes first depends on how busy the machine is. */
    if (crash_is_limit(crash))
        return crash_is_limit(stock);
    return crash_class_is_hidden(crash->class) ? stock->class == crash->class
                                               : !crash_class_is_hidden(stock->class);
}

bool crash_goes_by_stock(const Build *build, const CrashRecord *sanitized, const CrashRecord *stock)
{
    if (sanitized->class != CRASH_ASSERTION || stock->class >= CRASH_ASSERTION)
        return false;
    array_each (frame, sanitized->frames)
        array_each (function, stock->stack)
            if (strcmp(*frame, *function) == 0 &&
                !text_matches(*frame, build->crash_rules.ignored_frames))
                return true;
    return false;
}

static void add_excerpt(Buffer *report, const char *heading, const Buffer *other)
{
    Buffer excerpt = {0};
    Text rest = text_of_buffer(other);
    buffer_printf(&excerpt, "\n%s\n", heading);
    for (int i = 0; i < OTHER_LINES_SHOWN && rest.size > 0 && rest.bytes[0] != '\n'; i++) {
        buffer_add_text(&excerpt, text_split(&rest, '\n'));
        buffer_add_byte(&excerpt, '\n');
    }
    if (report->size + excerpt.size > REPORT_SIZE_MAX)
        buffer_truncate(report, REPORT_SIZE_MAX - MIN(excerpt.size, REPORT_SIZE_MAX / 2));
    buffer_add_text(report, text_of_buffer(&excerpt));
    buffer_free(&excerpt);
}

void crash_merge_stock(const Build *build, CrashRecord *crash, CrashRecord *stock)
{
    bool is_same = crash->bucket == stock->bucket;
    if (crash_is_limit(crash))
        return;
    if (!is_same && !crash_goes_by_stock(build, crash, stock)) {
        add_excerpt(&crash->report,
                    build_has_guard_pages(build)
                        ? "The binary alone goes on, and ends like this:"
                        : "A build with ASan alone goes on, and ends like this:",
                    &stock->report);
        return;
    }
    CrashRecord sanitized = *crash;
    *crash = *stock;
    crash->reproducer.script = sanitized.reproducer.script;
    crash->reproduced = sanitized.reproduced;
    crash->attempts = sanitized.attempts;
    sanitized.reproducer.script = (Buffer){0};
    *stock = sanitized;
    if (!is_same)
        add_excerpt(&crash->report, "A build with assertions stops earlier:", &sanitized.report);
}
