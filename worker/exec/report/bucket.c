#include "worker/exec/report/bucket.h"

#include "common/containers.h"
#include "common/hash.h"
#include "worker/exec/report/text.h"

/* One is enough to tell two freeing places apart. More would split a bug by who asked to free. */
enum { FREEING_FRAMES = 1, RECURSION_FRAMES_MIN = 32 };

static bool is_ignored(const Frame *frame, const Build *build)
{
    return text_matches(frame->function, build->ignored_frames);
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

/* Ignored frames above the first real function are allocators and helpers, and are passed over.
 * One below it dispatches a script's call, and who made that call is no part of the bug. */
static uint64_t hash_stack(uint64_t hash, const Frame *stack, ptrdiff_t start, int wanted,
                           const Build *build)
{
    int taken = 0;
    bool left_function = false;
    for (ptrdiff_t i = start; i < arrlen(stack) && taken < wanted; i++) {
        const Frame *frame = &stack[i];
        if (left_function && is_main(frame))
            break;
        if (frame->foreign)
            continue;
        if (!is_ignored(frame, build)) {
            hash = hash_string(hash, frame->function);
            left_function |= !frame->inlined;
            taken++;
        } else if (left_function) {
            break;
        } else if (is_bytecode_loop(frame, build)) {
            /* The loop is all instructions in one, and only the line tells which went wrong. */
            return hash_number(hash_string(hash, frame->function), frame->line_in_function);
        }
    }
    return hash;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const Frame *)left)->function, ((const Frame *)right)->function);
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
        ptrdiff_t holder = find_same_call(freeing, &use[i], &use[i + 1]);
        if (holder > 0)
            return hash_string(hash_stack(hash, use, i, IDENTIFYING_FRAMES, build),
                               freeing[holder - 1].function);
    }
    hash = hash_string(hash_stack(hash, use, 0, IDENTIFYING_FRAMES, build), "freed by");
    return hash_stack(hash, freeing, 0, FREEING_FRAMES, build);
}

/* The functions that repeat in the outer half of the trace, in order of name: where the stack ran
 * out is chance, and so is the inner end. NULL if there is no recursion. */
static Frame *find_cycle(const Diagnosis *diagnosis, const Frame *stack)
{
    if (diagnosis->class != CRASH_STACK_EXHAUSTION || arrlen(stack) < RECURSION_FRAMES_MIN)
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
            return hash_string(hash, frame->function);
    array_each (frame, cycle)
        hash = hash_string(hash, frame->function);
    return hash;
}

/* libc's "PROGRAM: FILE:LINE: FUNCTION: Assertion" begins with the name of the binary. */
static uint64_t hash_message(uint64_t hash, const char *message)
{
    if (strstr(message, ": Assertion `"))
        message = text_after(message, ": ");
    char *masked = text_masked(message);
    hash = hash_string(hash, masked);
    free(masked);
    return hash;
}

uint64_t bucket_of(const Diagnosis *diagnosis, const Transcript *transcript, const Build *build)
{
    uint64_t hash = hash_string(0, diagnosis->family ? diagnosis->family : diagnosis->kind);
    Frame *cycle = find_cycle(diagnosis, transcript->crash_stack);
    if (cycle) {
        hash = hash_cycle(hash, cycle, build);
        arrfree(cycle);
        return hash;
    }
    /* An overflow may land in freed memory, but that is chance. */
    if (transcript->freeing_stack && !diagnosis->family)
        return hash_use_after_free(hash, transcript->crash_stack, transcript->freeing_stack, build);

    hash = hash_stack(hash, transcript->crash_stack, 0, IDENTIFYING_FRAMES, build);
    /* A script chooses the message of a deliberate abort. */
    if (diagnosis->message && !crash_class_is_hidden(diagnosis->class))
        hash = hash_message(hash, diagnosis->message);
    return hash;
}

static char **first_names(const Frame *stack, char *const *left_out)
{
    char **names = NULL;
    array_each (frame, stack)
        if (!frame->foreign && !text_matches(frame->function, left_out) &&
            arrlen(names) < IDENTIFYING_FRAMES)
            arrput(names, string_copy(frame->function));
    return names;
}

char **bucket_frames(const Diagnosis *diagnosis, const Transcript *transcript, const Build *build)
{
    Frame *cycle = find_cycle(diagnosis, transcript->crash_stack);
    char **names = first_names(cycle, build->ignored_frames);
    if (!names)
        names = first_names(cycle ? cycle : transcript->crash_stack, NULL);
    arrfree(cycle);
    return names;
}
