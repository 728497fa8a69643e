#include "worker/learn/calibrate.h"

#include "worker/program/builder.h"
#include "worker/program/template.h"

/* A sample may loop for ever; one that is still running has parsed. */
enum { SAMPLE_MILLISECONDS = 100, SAMPLE_OPERANDS_MAX = SIGNATURE_ARGUMENTS_MAX };

typedef struct {
    Language *language;
    Runner *runner;
    Program program;
    Builder builder;
    const Form *usual_closure; /* once it is known to parse */
    char ***dropped;
} Calibration;

static Text sample_text(const Language *language, Opcode opcode)
{
    static const char *const samples[] = {
        [TEXT_NONE] = "",        [TEXT_INTEGER] = "1", [TEXT_FLOAT] = "1.5",
        [TEXT_BOOLEAN] = "true", [TEXT_NAME] = "name", [TEXT_BYTES] = "a",
    };
    array_each (form, language->forms)
        if (form->opcode == opcode)
            return form->text;
    if (opcode == OP_BIG_INTEGER)
        return text_of("18446744073709551616");
    return text_of(opcode == OP_CONSTANT ? "Name" : samples[opcodes[opcode].text]);
}

static Variable open_sample(Builder *builder, Opcode opcode, Text text)
{
    Variable operands[SAMPLE_OPERANDS_MAX];
    size_t count = opcode_is(opcode, IS_TEMPLATE) ? template_shape(text).operands
                   : opcode == OP_MAP             ? 2
                                                  : opcodes[opcode].min_operands;
    count += opcode_is(opcode, HAS_ARGUMENTS);
    for (size_t i = 0; i < count; i++)
        operands[i] = builder_add(builder, OP_INTEGER, text_of("1"), NULL, 0);
    Variable sample = builder_add(builder, opcode, text, operands, count);
    if (opcode_is(opcode, OPENS_BODY))
        builder_add_parameters(builder, sample);
    return sample;
}

static Variable add_sample(Builder *builder, Opcode opcode, Text text)
{
    Variable sample = open_sample(builder, opcode, text);
    if (opcode_is(opcode, OPENS_BODY))
        builder_add(builder, OP_END, NO_TEXT, NULL, 0);
    if (opcode_is(opcode, IS_PASSING))
        builder_add(builder, OP_METHOD, text_of("name"), (Variable[]){0, sample}, 2);
    return sample;
}

static bool parses(Calibration *calibration, Opcode opcode, Text text, const Form *closure)
{
    builder_start(&calibration->builder, &calibration->program);
    if (opcode_is(opcode, IS_PASSING))
        add_sample(&calibration->builder, OP_STRING, text_of("a"));
    if (closure)
        open_sample(&calibration->builder, OP_CLOSURE, closure->text);
    add_sample(&calibration->builder, opcode, text);
    if (closure)
        builder_add(&calibration->builder, OP_END, NO_TEXT, NULL, 0);
    const Run *run = runner_try(calibration->runner, &calibration->program, RUN_NO_EDGES);
    Match match;
    return run->outcome != OUTCOME_RAISED ||
           language_classify(calibration->language, text_of_buffer(&run->error), &match) !=
               ERROR_SYNTAX;
}

static void note_dropped(Calibration *calibration, Opcode opcode, Text text)
{
    if (calibration->dropped)
        arrput(*calibration->dropped,
               string_format("%s = %.*s", opcodes[opcode].name, (int)text.size, text.bytes));
}

static void calibrate_template(Calibration *calibration, Opcode opcode)
{
    Language *language = calibration->language;
    Text *template = &language->syntax.templates[opcode];
    Text text = sample_text(language, opcode);
    if (template->size == 0 || parses(calibration, opcode, text, NULL))
        return;
    note_dropped(calibration, opcode, *template);
    array_each (fallback, language->fallbacks) {
        *template = fallback->text;
        if (fallback->opcode == opcode && parses(calibration, opcode, text, NULL))
            return;
    }
    *template = NO_TEXT;
}

static void find_placements(Calibration *calibration, Form *form)
{
    form->placements = 0;
    if (!opcode_is(form->opcode, IS_TEMPLATE) &&
        !syntax_has(&calibration->language->syntax, form->opcode))
        return;
    bool at_top = parses(calibration, form->opcode, form->text, NULL);
    if (at_top && form->opcode == OP_CLOSURE && !calibration->usual_closure)
        calibration->usual_closure = form;
    bool in_closure = calibration->usual_closure ? parses(calibration, form->opcode, form->text,
                                                          calibration->usual_closure)
                                                 : at_top;
    form->placements = at_top * PLACEMENT_TOP | in_closure * PLACEMENT_CLOSURE;
}

static void calibrate_forms(Calibration *calibration)
{
    Form *forms = calibration->language->forms;
    array_each (form, forms)
        if (form->opcode == OP_CLOSURE)
            find_placements(calibration, form);
    array_each (form, forms)
        if (form->opcode != OP_CLOSURE)
            find_placements(calibration, form);
    size_t kept = 0;
    array_each (form, forms) {
        if (form->placements)
            forms[kept++] = *form;
        else
            note_dropped(calibration, form->opcode, form->text);
    }
    arrsetlen(calibration->language->forms, kept);
}

/* The usual closure stays, since blocks and hooks are written with it. */
static void drop_forms(Language *language)
{
    Form *forms = language->forms;
    size_t kept = 0;
    bool has_closure = false;
    array_each (form, forms) {
        bool is_closure = form->opcode == OP_CLOSURE;
        if (is_closure ? !has_closure : !opcode_is(form->opcode, IS_TEMPLATE))
            forms[kept++] = *form;
        has_closure |= is_closure;
    }
    arrsetlen(language->forms, kept);
}

static TypeId type_of_last(Calibration *calibration, Model *model, Variable sample)
{
    runner_find_types(calibration->runner, model, &calibration->program, RUN_NO_EDGES);
    return program_type(&calibration->program, sample);
}

static TypeId type_of_sample(Calibration *calibration, Model *model, Opcode opcode, Text text)
{
    builder_start(&calibration->builder, &calibration->program);
    return type_of_last(calibration, model, add_sample(&calibration->builder, opcode, text));
}

static void find_literal_types(Calibration *calibration, Model *model)
{
    const Language *language = calibration->language;
    for (Opcode opcode = 0; opcode <= OP_RANGE; opcode++)
        if (opcode != OP_GLOBAL && opcode != OP_MODULE && syntax_has(&language->syntax, opcode))
            model->literal_types[opcode] =
                type_of_sample(calibration, model, opcode, sample_text(language, opcode));
    if (model->literal_types[OP_BOOLEAN] != UNKNOWN_TYPE)
        model->false_type = type_of_sample(calibration, model, OP_BOOLEAN, text_of("false"));
    if (!calibration->usual_closure)
        return;
    model->literal_types[OP_CLOSURE] =
        type_of_sample(calibration, model, OP_CLOSURE, sample_text(language, OP_CLOSURE));
    Variable closure = arrlast(calibration->builder.visible);
    if (syntax_has(&language->syntax, OP_HOOK))
        model->literal_types[OP_HOOK] =
            type_of_last(calibration, model,
                         builder_add(&calibration->builder, OP_HOOK, text_of("name"), &closure, 1));
}

static bool check_basics(Calibration *calibration, Model *model, Error *error)
{
    const Run *run = &calibration->runner->run;
    if (type_of_sample(calibration, model, OP_INTEGER, text_of("1")) != UNKNOWN_TYPE)
        return true;
    if (!runner_check(calibration->runner, error))
        return false;
    Text said = text_of_buffer(&run->error);
    said = said.size > 0 ? text_split(&said, '\n') : text_of("no answer");
    return fail(error, "%s: cannot learn the type of an integer: %.*s",
                calibration->language->config.path, (int)said.size, said.bytes);
}

bool language_calibrate(Language *language, Runner *runner, Model *model, char ***dropped,
                        Error *error)
{
    Calibration calibration = {language, runner, .dropped = dropped};
    uint32_t milliseconds = runner->milliseconds;
    bool ok = check_basics(&calibration, model, error);
    if (ok) {
        runner->milliseconds = SAMPLE_MILLISECONDS;
        for (Opcode opcode = 0; opcode < OPCODE_COUNT; opcode++)
            calibrate_template(&calibration, opcode);
        calibrate_forms(&calibration);
        if (!model_uses(model, FEATURE_FORMS))
            drop_forms(language);
        runner->milliseconds = milliseconds;
        find_literal_types(&calibration, model);
        model_add_forms(model);
    }
    builder_free(&calibration.builder);
    program_free(&calibration.program);
    return ok && runner_check(runner, error) &&
           (model->literal_types[OP_STRING] != UNKNOWN_TYPE ||
            fail(error, "%s: the template 'string' does not run", language->config.path));
}
