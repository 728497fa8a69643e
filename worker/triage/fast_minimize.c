#include "worker/triage/fast_minimize.h"

#include "worker/minimize/lines.h"
#include "worker/program/lift.h"

typedef struct {
    const Knowledge *known;
    const Program *found;
    Rehearsal rehearsal;
    Inquest *inquest; /* NULL where only the fast binary is run */
    Program program;
    Buffer script; /* of the program, or of the last candidate */
    Run run;       /* of the fast binary */
} Sampling;

static const char *type_name(const void *known, TypeId type)
{
    return ((const Knowledge *)known)->types[type].name;
}

void sample_write(const Knowledge *known, const Program *program, Buffer *script)
{
    lift_program(&(Lifter){&known->language->syntax, STYLE_PLAIN}, program, script);
}

static bool keeps_bucket(void *context, const Program *candidate)
{
    Sampling *sampling = context;
    sample_write(sampling->known, candidate, &sampling->script);
    return inquest_try(sampling->inquest, text_of_buffer(&sampling->script));
}

static bool crashes_alike(void *context, const Program *candidate)
{
    Sampling *sampling = context;
    const Run *first = sampling->rehearsal.run;
    Run *run = &sampling->run;
    Error ignored; /* whoever owns the executor will meet it again */
    sample_write(sampling->known, candidate, &run->request.script);
    run->request.flags = RUN_FRESH;
    run->request.milliseconds = first->request.milliseconds;
    if ((sampling->inquest && inquest_is_over(sampling->inquest)) ||
        !executor_run(sampling->rehearsal.executor, run, 1, &ignored))
        return false;
    *sampling->rehearsal.execs += run->outcome != OUTCOME_LOST;
    return run->outcome == first->outcome && run->site == first->site;
}

bool sample_rehearse(const Knowledge *known, Program *program, Rehearsal rehearsal, Effort effort)
{
    Sampling sampling = {known, .rehearsal = rehearsal};
    bool repeats = rehearsal.executor && crashes_alike(&sampling, program);
    if (repeats)
        minimize_program(program, effort, crashes_alike, &sampling);
    run_free(&sampling.run);
    return repeats;
}

/* A run of the fast binary costs a fiftieth of a sanitized one. It tells crashes apart only
 * roughly, so its result is checked. */
static void rehearse(Sampling *sampling)
{
    Program reduced = {0};
    program_copy(&reduced, &sampling->program);
    minimize_program(&reduced, EFFORT_THOROUGH, crashes_alike, sampling);
    if (keeps_bucket(sampling, &reduced))
        program_swap(&sampling->program, &reduced);
    program_free(&reduced);
}

/* Inlining changes when values die, on which a crash may depend; names change nothing. */
static void make_readable(Sampling *sampling)
{
    static const Style styles[] = {STYLE_READABLE, STYLE_PLAIN};
    const Knowledge *known = sampling->known;
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        lift_program(&(Lifter){&known->language->syntax, styles[i], type_name, known},
                     &sampling->program, &sampling->script);
        if (inquest_restate(sampling->inquest, text_of_buffer(&sampling->script)))
            return;
    }
}

static bool has_templates(const Program *program)
{
    array_each (instruction, program->instructions)
        if (opcode_is(instruction->opcode, IS_TEMPLATE))
            return true;
    return false;
}

static void reduce_program(Inquest *inquest, void *context)
{
    Sampling *sampling = context;
    bool is_hidden = crash_class_is_hidden(inquest->crash.class);
    program_copy(&sampling->program, sampling->found);
    if (sampling->rehearsal.executor && !is_hidden)
        rehearse(sampling);
    minimize_program(&sampling->program, is_hidden ? EFFORT_QUICK : EFFORT_THOROUGH, keeps_bucket,
                     sampling);
    make_readable(sampling);
    /* A template is one instruction, however many lines it has. */
    if (!is_hidden && has_templates(&sampling->program))
        reduce_by_lines(inquest, NULL);
}

CrashRecord sample_make(const Knowledge *known, const Program *program, Rehearsal rehearsal,
                        Inquest *inquest)
{
    Sampling sampling = {known, program, rehearsal, inquest};
    inquest_reduce(inquest, reduce_program, &sampling);
    CrashRecord crash = inquest_close(inquest);
    program_free(&sampling.program);
    buffer_free(&sampling.script);
    run_free(&sampling.run);
    return crash;
}
