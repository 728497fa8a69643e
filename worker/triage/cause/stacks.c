#include "worker/triage/cause/stacks.h"

#include "common/containers.h"
#include "common/hash.h"
#include "worker/report/text.h"

/* Further from the free, a function that is on the stack twice only passes calls on. */
enum { OWNER_DEPTH_MAX = 2 };

typedef struct {
    size_t first, end;
} Span;

static bool is_ignored(const Build *build, const char *function)
{
    return text_matches(function, build->crash_rules.ignored_frames);
}

/* The next run of functions that are not ignored. Empty if no dispatch follows it, as after main.
 */
static Span next_call(const Build *build, char **stack, size_t at)
{
    while (at < arrlenu(stack) && (is_ignored(build, stack[at]) || text_starts(stack[at], "__")))
        at++;
    Span span = {at, at};
    while (span.end < arrlenu(stack) && !is_ignored(build, stack[span.end]))
        span.end++;
    return span.end < arrlenu(stack) ? span : (Span){span.end, span.end};
}

/* The sanitizer's own functions come before the interpreter's allocator. */
static Span native_call(const Build *build, char **stack)
{
    size_t at = 0;
    for (size_t i = 0; i < arrlenu(stack) && !is_ignored(build, stack[i]); i++)
        if (text_lists(text_of("free malloc calloc realloc"), text_of(stack[i])))
            at = i + 1;
    return next_call(build, stack, at);
}

uint64_t hash_native_call(uint64_t hash, const Build *build, char **stack)
{
    Span call = native_call(build, stack);
    for (size_t i = call.first; i < call.end; i++)
        hash = hash_string(hash, stack[i]);
    return hash;
}

const char *native_top(const Build *build, char **stack)
{
    Span call = native_call(build, stack);
    return call.end > call.first ? stack[call.first] : "";
}

const char *native_entry(const Build *build, char **stack)
{
    Span call = native_call(build, stack);
    return call.end > call.first ? stack[call.end - 1] : "";
}

const char *native_caller(const Build *build, char **stack)
{
    Span outer = next_call(build, stack, native_call(build, stack).end);
    return outer.end > outer.first ? stack[outer.first] : NULL;
}

const char *reentered_function(const Build *build, const CrashRecord *crash)
{
    char **stack = crash->free_stack;
    Span inner = native_call(build, stack);
    for (size_t i = inner.first; i < MIN(inner.end, inner.first + OWNER_DEPTH_MAX); i++)
        for (size_t outer = inner.end; outer < arrlenu(stack); outer++)
            if (strcmp(stack[i], stack[outer]) == 0)
                return stack[i];
    return NULL;
}
