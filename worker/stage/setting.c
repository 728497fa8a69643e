#include "worker/stage/setting.h"

#include <stdio.h>

#include "worker/program/template.h"
#include "worker/stage/derivation.h"
#include "worker/stage/sources.h"

enum { NAMES = 3, WIDE_COUNT = 258 /* more than a byte can number */ };

static const double FRAME_RATE = 0.55;
static const double CAPTURED_RATE = 0.35;
static const double BALLAST_RATE = 0.03, KNOWN_CODE_BALLAST_RATE = 0.25;
static const double COMPILE_RATE = 0.05;
static const double IMPORT_RATE = 0.04;

/* What comes after it is compiled with wide operands and long jumps. */
static void add_ballast(Generator *generator, int count)
{
    const Idiom *ballast = generator->model->language->idioms.of[IDIOM_BALLAST];
    Text line = rng_pick(generator->rng, ballast).text;
    AUTO_BUFFER Buffer lines = {0};
    for (int i = count; i > 0 && lines.size < PROGRAM_SIZE_MAX / 3; i--) {
        char number[sizeof "-2147483648"];
        snprintf(number, sizeof number, "%d", i);
        template_fill(&lines, line, (Filling){[PIECE_TEXT] = text_of(number)});
        buffer_add_string(&lines, i > 1 ? "\n" : "");
    }
    builder_add(&generator->builder, OP_STATEMENT, text_of_buffer(&lines), NULL, 0);
}

static Variable open_frame(Generator *generator)
{
    Model *model = generator->model;
    Attribute **forms =
        (rng_chance(generator->rng, 0.6) ? &model->closures : &model->controls)->attributes;
    Attribute *form = forms ? rng_pick(generator->rng, forms) : NULL;
    PendingCall call;
    if (!form ||
        !call_prepare(generator, form, form->signatures.all ? MUST_SUCCEED : MAY_EXPLORE, &call))
        return NO_VARIABLE;
    Variable opener = builder_add(&generator->builder, form->opcode, attribute_text(form),
                                  call.operands, call.count);
    builder_add_parameters(&generator->builder, opener);
    return opener;
}

static void close_frame(Generator *generator, Variable opener)
{
    close_body(generator, NO_VARIABLE);
    if (program_opcode(generator->builder.program, opener) != OP_CLOSURE)
        return;
    if (has_idiom(generator, IDIOM_INVOKE))
        add_idiom(generator, IDIOM_INVOKE, &opener);
    else if (generator_has(generator, OP_CALL))
        builder_add(&generator->builder, OP_CALL, text_of("call"), &opener, 1);
}

Setting setting_open(Planner *planner, bool is_known_code)
{
    Generator *generator = planner_start(planner);
    Rng *rng = generator->rng;
    Setting setting = {.has_ballast =
                           has_idiom(generator, IDIOM_BALLAST) &&
                           rng_chance(rng, is_known_code ? KNOWN_CODE_BALLAST_RATE : BALLAST_RATE)};
    Variable values[NAMES];
    generator->wants_small_values = true;
    generator->nesting = 1;
    for (size_t i = 0; i < NAMES; i++)
        values[i] = is_known_code ? make_small_integer(generator, 0)
                                  : make_value(generator, pick_any_type(generator, NULL), NULL);
    bool are_captured = !is_known_code && rng_chance(rng, CAPTURED_RATE);
    if (are_captured)
        add_idiom(generator, IDIOM_NAMES, values);
    double rate = is_known_code && !setting.has_ballast ? 1 : FRAME_RATE;
    while (setting.depth < FRAMES_MAX && rng_chance(rng, rate)) {
        rate = FRAME_RATE / 2;
        setting.frames[setting.depth] = open_frame(generator);
        setting.depth += setting.frames[setting.depth] != NO_VARIABLE;
    }
    if (!are_captured && (!is_known_code || setting.has_ballast))
        add_idiom(generator, IDIOM_NAMES, values);
    if (setting.has_ballast)
        add_ballast(generator, is_known_code && rng_chance(rng, 0.5) ? WIDE_COUNT : pick_many(rng));
    return setting;
}

bool setting_close(Planner *planner, Setting *setting)
{
    Generator *generator = &planner->generator;
    while (setting->depth > 0)
        close_frame(generator, setting->frames[--setting->depth]);
    if (has_idiom(generator, IDIOM_COMPILE) && rng_chance(generator->rng, COMPILE_RATE))
        compile_instead(planner);
    else if (has_idiom(generator, IDIOM_MODULE) && rng_chance(generator->rng, IMPORT_RATE))
        import_instead(planner);
    else
        return !setting->has_ballast;
    return false;
}
