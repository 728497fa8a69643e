#include "worker/oracle/sites.h"

#include "common/containers.h"
#include "proto/crash.h"

#define SEPARATOR " < "

enum { NAMED_FRAMES = 4, NAMES_CACHED_MAX = 64 * 1024, MATCHES_MAX = 16 };
/* The time that compiling a script gets, besides twice that of a whole run. */
enum { COMPILE_MILLISECONDS = 1 };

static const Experiment LISTING = {.flags = EXPERIMENT_LIST};

bool allocation_take(Text *reports, Allocation *allocation)
{
    while (reports->size > 0) {
        AUTO_FREE char *line = text_copy(text_split(reports, '\n'));
        if (strncmp(line, ALLOCATION_HEADER, strlen(ALLOCATION_HEADER)) != 0)
            continue;
        char *size;
        allocation->site = strtoull(line + strlen(ALLOCATION_HEADER), &size, 16);
        allocation->size = strtoull(size, NULL, 10);
        allocation->stack = *reports;
        while (reports->size > 0 && reports->bytes[0] == ' ')
            text_split(reports, '\n');
        allocation->stack.size -= reports->size;
        return true;
    }
    return false;
}

static uint64_t stack_of(const Allocation *allocation)
{
    return allocation->site & ~(uint64_t)SITE_OCCURRENCE_MASK;
}

static char *name_stack(Replayer *replayer, Text text, bool ends_at_dispatch)
{
    char **ignored = replayer_build(replayer)->crash_rules.ignored_frames;
    AUTO_ARRAY Frame *stack = report_read_stack(replayer_reader(replayer), text);
    Buffer name = {0};
    int count = 0;
    buffer_add_string(&name, "");
    array_each (frame, stack) {
        bool is_ignored = frame_matches(frame, ignored);
        if (count == NAMED_FRAMES || (ends_at_dispatch && count > 0 && is_ignored))
            break;
        if (!frame->foreign && !is_ignored)
            buffer_printf(&name, "%s%s", count++ > 0 ? SEPARATOR : "", frame->function);
    }
    return buffer_take(&name);
}

const char *allocation_name(Replayer *replayer, const Allocation *allocation)
{
    StackName **names = replayer_stack_names(replayer);
    if (hmlen(*names) == NAMES_CACHED_MAX)
        stack_names_free(names);
    uint64_t key = stack_of(allocation);
    if (hmgeti(*names, key) < 0)
        hmput(*names, key, name_stack(replayer, allocation->stack, false));
    return hmget(*names, key);
}

char *allocation_name_in_call(Replayer *replayer, const Allocation *allocation)
{
    return name_stack(replayer, allocation->stack, true);
}

void allocation_add_to_report(Replayer *replayer, const Allocation *allocation, const char *heading,
                              CrashRecord *crash)
{
    AUTO_ARRAY Frame *stack = report_read_stack(replayer_reader(replayer), allocation->stack);
    report_add_stack(&crash->report, heading, stack);
}

/* In functions, from the innermost. Another binary may have made a tail call of one further out. */
static int shared_length(const char *name, const char *other)
{
    for (int count = 0;; count++) {
        size_t size = strcspn(name, " ");
        if (size == 0 || size != strcspn(other, " ") || memcmp(name, other, size) != 0)
            return count;
        if (!name[size] || !other[size])
            return count + 1;
        name += size + strspn(name + size, SEPARATOR);
        other += size + strspn(other + size, SEPARATOR);
    }
}

static Survey survey_of(const Run *run)
{
    Survey survey = {0};
    buffer_add_text(&survey.text, text_of_buffer(&run->reports));
    Allocation allocation;
    for (Text rest = text_of_buffer(&survey.text); allocation_take(&rest, &allocation);)
        arrput(survey.allocations, allocation);
    return survey;
}

static Survey keep_matches(Replayer *replayer, Survey survey, const char *site)
{
    if (!*site)
        return survey;
    Allocation *matches = NULL;
    int longest = 1;
    array_each (allocation, survey.allocations) {
        int length = shared_length(allocation_name(replayer, allocation), site);
        if (length > longest)
            array_clear(matches);
        longest = MAX(longest, length);
        if (length == longest)
            arrput(matches, *allocation);
    }
    if (arrlen(matches) > MATCHES_MAX)
        arrdeln(matches, 0, arrlenu(matches) - MATCHES_MAX);
    arrfree(survey.allocations);
    survey.allocations = matches;
    return survey;
}

Survey survey_take(Replayer *replayer, Text script, ReplayOptions options)
{
    options.skips_shutdown = true;
    return keep_matches(replayer, survey_of(replayer_execute(replayer, script, options, LISTING)),
                        run_options_site(&options.run));
}

uint32_t script_halt(Buffer *halted, const Language *language, const Run *run)
{
    Text script = text_of_buffer(&run->request.script), header = language->syntax.glue[GLUE_HEADER];
    if (script.size < header.size || !text_equals((Text){script.bytes, header.size}, header))
        header = NO_TEXT;
    buffer_clear(halted);
    buffer_printf(halted, "%.*s\n", (int)header.size, script.bytes);
    if (language->endless.size > 0) {
        buffer_printf(halted, "%.*s\n", (int)language->endless.size, language->endless.bytes);
        buffer_add_text(halted, text_after(script, header.size));
    }
    return COMPILE_MILLISECONDS + 2 * run->microseconds / 1000;
}

static bool has_stack(const Survey *survey, uint64_t stack)
{
    array_each (allocation, survey->allocations)
        if (stack_of(allocation) == stack)
            return true;
    return false;
}

/* The loop makes the compiler's buffers grow at other places, so not every stack is in both. But
 * all that comes before the last one that is, is compiling too. */
Survey survey_take_of_calls(Replayer *replayer, Text script, ReplayOptions options)
{
    options.skips_shutdown = true;
    const Run *run = replayer_execute(replayer, script, options, LISTING);
    Survey survey = survey_of(run);
    AUTO_BUFFER Buffer halted = {0};
    options.milliseconds = script_halt(&halted, replayer_language(replayer), run);
    Survey compiling =
        survey_of(replayer_execute_aside(replayer, text_of_buffer(&halted), options, LISTING));
    size_t first = arrlenu(survey.allocations);
    while (first > 0 && !has_stack(&compiling, stack_of(&survey.allocations[first - 1])))
        first--;
    if (first > 0)
        arrdeln(survey.allocations, 0, first);
    survey_free(&compiling);
    return keep_matches(replayer, survey, run_options_site(&options.run));
}

bool survey_matches_loosely(Replayer *replayer, const Survey *survey, const char *site)
{
    return arrlen(survey->allocations) > 0 && strchr(site, ' ') &&
           shared_length(allocation_name(replayer, survey->allocations), site) < 2;
}

void survey_free(Survey *survey)
{
    buffer_free(&survey->text);
    arrfree(survey->allocations);
}
