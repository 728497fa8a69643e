#include "worker/fuzz/crash/sample.h"

#include "worker/fuzz/crash/lines.h"
#include "worker/fuzz/minimize.h"
#include "worker/program/encoding.h"
#include "worker/program/lift.h"

typedef struct {
    const Knowledge *known;
    const Program *found;
    Inquest *inquest;
    Program program;
    Buffer script; /* of the program, or of the last candidate */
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
    minimize(&sampling->program, is_hidden ? EFFORT_QUICK : EFFORT_THOROUGH, keeps_bucket,
             sampling);
    make_readable(sampling);
    /* A template is one instruction, however many lines it has. */
    if (!is_hidden && has_templates(&sampling->program))
        reduce_by_lines(inquest, NULL);
}

CrashRecord sample_make(const Knowledge *known, const Program *program, Inquest *inquest)
{
    Sampling sampling = {known, program, inquest};
    inquest_reduce(inquest, reduce_program, &sampling);
    CrashRecord crash = inquest_close(inquest);
    if (text_equals(text_of_buffer(&crash.script), text_of_buffer(&sampling.script)))
        program_encode(&sampling.program, &crash.encoding);
    program_free(&sampling.program);
    buffer_free(&sampling.script);
    return crash;
}
