#include "worker/exec/runner.h"

/* Some languages take no more arguments than about twice this. */
enum { ASKED_MAX = 120 };

void lab_open(Lab *lab, const Build *build, const Language *language, BinaryKind binary,
              const atomic_bool *stop)
{
    ExecutorPlan plan = {build, binary, text_of_buffer(&language->prelude), true, stop};
    *lab = (Lab){
        .language = language,
        .executor = executor_new(&plan),
        .lifter.syntax = &language->syntax,
        .milliseconds = LAB_PATIENT_MILLISECONDS,
    };
}

void lab_close(Lab *lab)
{
    executor_free(lab->executor);
    run_free(&lab->run);
}

bool lab_check(const Lab *lab, Error *error)
{
    if (lab->has_failed)
        *error = lab->error;
    return !lab->has_failed;
}

void lab_write(Lab *lab, Run *run, const Program *program, unsigned flags)
{
    lift_program(&lab->lifter, program, &run->script);
    buffer_clear(&run->question);
    run->flags = flags;
    run->milliseconds = lab->milliseconds;
}

void lab_ask(Lab *lab, Run *run, const Program *program, Question question, const Variable *values,
             size_t count)
{
    lift_about(&lab->lifter, program, lab->language->questions[question], values, count,
               &run->question);
}

void lab_run(Lab *lab, Run *runs, size_t count)
{
    for (size_t i = 0; lab->has_failed && i < count; i++)
        run_reset(&runs[i]);
    lab->has_failed = lab->has_failed || !executor_run(lab->executor, runs, count, &lab->error);
    for (size_t i = 0; i < count; i++)
        lab->execs += runs[i].outcome != OUTCOME_LOST;
}

static void run_own(Lab *lab, const Program *program)
{
    lab_run(lab, &lab->run, 1);
    if (lab->watcher && lab_may_have_crashed(&lab->run))
        lab->watcher(lab->watcher_context, program, &lab->run);
}

const Run *lab_try(Lab *lab, const Program *program, unsigned flags)
{
    lab_write(lab, &lab->run, program, flags);
    run_own(lab, program);
    return &lab->run;
}

const Run *lab_consult(Lab *lab, const Program *program, Question question, Variable value)
{
    lab_write(lab, &lab->run, program, 0);
    lab_ask(lab, &lab->run, program, question, &value, value != NO_VARIABLE);
    if (question != QUESTION_STATE)
        lab->run.milliseconds = LAB_PATIENT_MILLISECONDS;
    run_own(lab, program);
    return &lab->run;
}

const Run *lab_describe(Lab *lab, const Program *program, Variable value)
{
    const Run *run = lab_consult(lab, program, QUESTION_DESCRIBE, value);
    if (run->outcome > OUTCOME_RAISED && lab->language->questions[QUESTION_OUTLINE].size > 0)
        return lab_consult(lab, program, QUESTION_OUTLINE, value);
    return run;
}

void lab_read_types(const Run *run, Knowledge *known, Program *program, const Variable *values,
                    size_t count, Variable end)
{
    Text answer = text_of_buffer(&run->answer);
    for (size_t i = 0; i < count; i++) {
        Text name = text_split(&answer, '\n');
        TypeId type = values[i] < end ? knowledge_type(known, name) : UNKNOWN_TYPE;
        program->instructions[values[i]].type = type >= FIRST_REAL_TYPE ? type : UNKNOWN_TYPE;
    }
}

const Run *lab_find_types(Lab *lab, Knowledge *known, Program *program, unsigned flags)
{
    Variable values[INSTRUCTIONS_MAX];
    size_t count = 0;
    lab_write(lab, &lab->run, program, flags);
    each_statement (at, program) {
        Opcode opcode = program_opcode(program, at);
        bool is_inline = lab->lifter.layout.places[at] == PLACE_INLINE;
        if (opcode_is(opcode, HAS_VALUE) && (!is_inline || opcode == OP_GLOBAL))
            values[count++] = at;
    }
    size_t first = count > ASKED_MAX ? count - ASKED_MAX : 0;
    if (count > 0)
        lab_ask(lab, &lab->run, program, QUESTION_TYPES, values + first, count - first);
    run_own(lab, program);
    if (lab->run.outcome == OUTCOME_RETURNED)
        lab_read_types(&lab->run, known, program, values + first, count - first, NO_VARIABLE);
    return &lab->run;
}
