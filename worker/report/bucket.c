#include "worker/report/bucket.h"

#include "common/containers.h"
#include "common/hash.h"
#include "worker/report/text.h"

enum { HELPER_DEPTH_MAX = 3, FIRST_LINES = 7, RECURSION_FRAMES_MIN = 32 };

static bool is_ignored(const Frame *frame, const Build *build)
{
    return frame_matches(frame, build->crash_rules.ignored_frames);
}

static bool is_bytecode_loop(const Frame *frame, const Build *build)
{
    return frame->huge && !frame->inlined && is_ignored(frame, build);
}

static bool is_main(const Frame *frame)
{
    return strcmp(frame->function, "main") == 0;
}

static uint64_t hash_number(uint64_t hash, int number)
{
    char *text = string_format("%d", number);
    hash = hash_string(hash, text);
    free(text);
    return hash;
}

static bool is_in_header(const Frame *frame)
{
    const char *dot = strrchr(frame->file, '.');
    return dot && dot[1] == 'h';
}

/* A function that many others call, with what it does in its own file, is more likely to have been
 * handed something bad than to be wrong. So is a macro-like one in a header. */
static bool is_helper(const Frame *stack, ptrdiff_t at, const Build *build)
{
    if (!stack[at].has_source)
        return stack[at].popular;
    for (ptrdiff_t i = at; i < MIN(at + 1 + HELPER_DEPTH_MAX, arrlen(stack)); i++) {
        if (is_ignored(&stack[i], build) || strcmp(stack[i].file, stack[at].file) != 0)
            break;
        if (stack[i].popular)
            return true;
    }
    return is_in_header(&stack[at]);
}

/* libc has then named the function that is at fault, unlike after assert(0). */
static bool names_a_condition(const char *message)
{
    const char *condition = message ? text_following(message, ": Assertion `") : NULL;
    return condition && !text_starts(condition, "0") && !text_starts(condition, "false") &&
           !text_starts(condition, "!\"");
}

/* How many of the innermost frames only carry out an abort that their caller decided on: libc's,
 * and the interpreter's wrappers around them, which never return. */
static ptrdiff_t count_wrappers(const Classification *classification, const Frame *stack,
                                const Build *build)
{
    ptrdiff_t count = 0;
    if (classification->class != CRASH_ASSERTION || names_a_condition(classification->message))
        return 0;
    for (ptrdiff_t i = 0; i < arrlen(stack); i++) {
        if (stack[i].foreign)
            continue;
        if (!stack[i].never_returns || is_ignored(&stack[i], build) || is_main(&stack[i]))
            break;
        count = i + 1;
    }
    return count;
}

/* The frame that a crash is blamed on, or -1. Ignored frames above the first real function are
 * allocators, and are passed over. One below it dispatches a script's call, and who made that call
 * is no part of the bug. */
static ptrdiff_t find_blamed_frame(const Frame *stack, ptrdiff_t wrappers, bool trusts_helpers,
                                   const Build *build)
{
    ptrdiff_t helper = -1;
    bool left_function = false;
    for (ptrdiff_t i = 0; i < arrlen(stack); i++) {
        const Frame *frame = &stack[i];
        if (frame->foreign)
            continue;
        if (left_function && (is_main(frame) || is_ignored(frame, build)))
            break;
        if (is_bytecode_loop(frame, build))
            return i;
        if (is_ignored(frame, build))
            continue;
        if (i >= wrappers && (!trusts_helpers || !is_helper(stack, i, build)))
            return i;
        helper = i;
        left_function |= !frame->inlined;
    }
    return helper;
}

/* A function that is handed a null pointer follows it in its first lines. One that follows it
 * further down has dug it out of a value that it took for good, as it will for every caller. */
static bool has_found_null(const Classification *classification, const Frame *stack)
{
    return classification->class == CRASH_NULL_DEREFERENCE && stack && !stack->foreign &&
           !stack->inlined && stack->line_in_function > FIRST_LINES;
}

/* Bad arithmetic too is blamed on the function itself, whoever called it. */
static ptrdiff_t blamed_frame(const Classification *classification, const Frame *stack,
                              const Build *build)
{
    bool blames_itself =
        classification->class == CRASH_UNDEFINED_BEHAVIOUR || has_found_null(classification, stack);
    return find_blamed_frame(stack, count_wrappers(classification, stack, build), !blames_itself,
                             build);
}

static uint64_t hash_frame(uint64_t hash, const Frame *stack, ptrdiff_t at, const Build *build)
{
    if (at < 0)
        return hash;
    hash = hash_string(hash, stack[at].key);
    /* The loop is all instructions in one, and only the line tells which went wrong. */
    return is_bytecode_loop(&stack[at], build) ? hash_number(hash, stack[at].line_in_function)
                                               : hash;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const Frame *)left)->key, ((const Frame *)right)->key);
}

/* Where in the freeing stack the same function stands under the same caller, or 0. */
static ptrdiff_t find_same_call(const Frame *freeing, const Frame *function, const Frame *caller)
{
    for (ptrdiff_t i = 1; i + 1 < arrlen(freeing); i++)
        if (compare_names(&freeing[i], function) == 0 &&
            compare_names(&freeing[i + 1], caller) == 0)
            return i;
    return 0;
}

/* If one function was running both at the free and at the use, the bug is that it held a pointer
 * across a call. Which helper then touched the memory, and how a callback freed it, vary freely. */
static uint64_t hash_use_after_free(uint64_t hash, const Frame *use, const Frame *freeing,
                                    const Build *build)
{
    bool left_function = false;
    for (ptrdiff_t i = 0; i + 1 < arrlen(use) && !is_main(&use[i]); i++) {
        bool ignored = is_ignored(&use[i], build);
        if ((ignored && left_function) || is_bytecode_loop(&use[i], build))
            break;
        if (ignored || use[i].foreign)
            continue;
        left_function |= !use[i].inlined;
        ptrdiff_t shared = find_same_call(freeing, &use[i], &use[i + 1]);
        if (shared > 0)
            return hash_string(hash_frame(hash, use, i, build), freeing[shared - 1].key);
    }
    hash = hash_string(hash_frame(hash, use, find_blamed_frame(use, 0, true, build), build),
                       "freed by");
    return hash_frame(hash, freeing, find_blamed_frame(freeing, 0, false, build), build);
}

/* The functions that repeat in the outer half of the trace, in order of name: where the stack ran
 * out is chance, and so is the inner end. NULL if there is no recursion. */
static Frame *find_cycle(const Classification *classification, const Frame *stack)
{
    if (classification->class != CRASH_STACK_EXHAUSTION || arrlen(stack) < RECURSION_FRAMES_MIN)
        return NULL;
    size_t count = arrlenu(stack) / 2;
    Frame *outer = allocate(count * sizeof *outer);
    memcpy(outer, stack + arrlenu(stack) - count, count * sizeof *outer);
    qsort(outer, count, sizeof *outer, compare_names);

    Frame *cycle = NULL;
    for (size_t i = 1; i < count; i++)
        if (!outer[i].foreign && compare_names(&outer[i - 1], &outer[i]) == 0 &&
            (!cycle || compare_names(&arrlast(cycle), &outer[i]) != 0))
            arrput(cycle, outer[i]);
    free(outer);
    return cycle;
}

/* A script can recurse by way of any native function, and that is always the same finding. */
static uint64_t hash_cycle(uint64_t hash, const Frame *cycle, const Build *build)
{
    array_each (frame, cycle)
        if (is_bytecode_loop(frame, build))
            return hash_string(hash, frame->key);
    array_each (frame, cycle)
        hash = hash_string(hash, frame->key);
    return hash;
}

static uint64_t hash_message(uint64_t hash, const char *message)
{
    char *masked = text_masked(text_without_program(message));
    hash = hash_string(hash, masked);
    free(masked);
    return hash;
}

uint64_t bucket_of(const Classification *classification, const ParsedReport *report,
                   const Build *build)
{
    uint64_t hash =
        hash_string(0, classification->family ? classification->family : classification->kind);
    Frame *cycle = find_cycle(classification, report->crash_stack);
    if (cycle) {
        hash = hash_cycle(hash, cycle, build);
        arrfree(cycle);
        return hash;
    }
    /* Whatever reads the bytes next is chance, and the bug is where they were left unwritten. */
    if (classification->class == CRASH_UNINITIALIZED_READ && report->allocation_stack)
        return hash_frame(hash, report->allocation_stack,
                          find_blamed_frame(report->allocation_stack, 0, true, build), build);
    /* An overflow may land in freed memory, but that is chance. */
    if (report->free_stack && !classification->family)
        return hash_use_after_free(hash, report->crash_stack, report->free_stack, build);

    const Frame *stack = report->crash_stack;
    ptrdiff_t blamed = blamed_frame(classification, stack, build);
    hash = hash_frame(hash, stack, blamed, build);
    /* UBSan names the very operation that is wrong. */
    if (report->may_go_on && blamed >= 0)
        hash = hash_number(hash, stack[blamed].line_in_function);
    /* What looks like a wrapper may be one of several methods that do nothing but abort. */
    ptrdiff_t wrapper = count_wrappers(classification, stack, build) - 1;
    if (wrapper >= 0 && wrapper != blamed && !is_helper(stack, wrapper, build))
        hash = hash_frame(hash, stack, wrapper, build);
    /* A script chooses the message of a deliberate abort. */
    if (classification->message && !crash_class_is_hidden(classification->class))
        hash = hash_message(hash, classification->message);
    return hash;
}

uint64_t bucket_abort_site(const Classification *classification, const ParsedReport *report,
                           const Build *build)
{
    const Frame *stack = report->crash_stack, *site = NULL;
    if (classification->class != CRASH_ASSERTION || classification->message)
        return 0;
    for (ptrdiff_t i = 0; i < arrlen(stack); i++) {
        if (stack[i].foreign || stack[i].inlined)
            continue;
        if (!stack[i].never_returns || is_ignored(&stack[i], build) || is_main(&stack[i]))
            break;
        site = &stack[i];
    }
    return site && !site->popular ? hash_string(0, site->key) : 0;
}

static const char *specific_function(const Frame *stack, const Build *build)
{
    ptrdiff_t at = find_blamed_frame(stack, 0, false, build);
    return at < 0 || is_ignored(&stack[at], build) || is_helper(stack, at, build) ? NULL
                                                                                  : stack[at].key;
}

uint64_t bucket_memory_site(const ParsedReport *report, const Build *build)
{
    const char *allocating = specific_function(report->allocation_stack, build);
    const char *freeing = specific_function(report->free_stack, build);
    return allocating && freeing ? hash_string(hash_string(0, allocating), freeing) : 0;
}

static char **first_names(const Frame *stack, ptrdiff_t first, char *const *left_out)
{
    char **names = NULL;
    for (ptrdiff_t i = first; i < arrlen(stack) && arrlen(names) < FRAMES_SHOWN; i++)
        if (!stack[i].foreign && !frame_matches(&stack[i], left_out))
            arrput(names, string_copy(stack[i].function));
    return names;
}

static bool is_behind_helpers(const Frame *stack, ptrdiff_t first, ptrdiff_t blamed,
                              const Build *build)
{
    int above = 0;
    bool has_helper = false;
    for (ptrdiff_t i = first; i < blamed; i++) {
        above += !stack[i].foreign;
        has_helper |= !stack[i].foreign && !is_ignored(&stack[i], build);
    }
    return has_helper && above >= FRAMES_SHOWN;
}

char **bucket_frames(const Classification *classification, const ParsedReport *report,
                     const Build *build)
{
    const Frame *stack = report->crash_stack;
    Frame *cycle = find_cycle(classification, stack);
    ptrdiff_t blamed = blamed_frame(classification, stack, build);
    ptrdiff_t first = MIN(count_wrappers(classification, stack, build), MAX(blamed, 0));
    /* The stack is that of an allocation, which begins with allocators and constructors. */
    if (classification->class == CRASH_LEAK ||
        strcmp(classification->kind, "uninitialized-heap") == 0)
        first = MAX(blamed, 0);
    char **names = first_names(cycle, 0, build->crash_rules.ignored_frames);
    if (!names)
        names = first_names(cycle ? cycle : stack, first, NULL);
    if (!cycle && !report->free_stack && is_behind_helpers(stack, first, blamed, build))
        arrput(names, string_copy(stack[blamed].function));
    arrfree(cycle);
    return names;
}
