#include "worker/stage/sources.h"

#include "worker/program/template.h"

static const char *const MODULE_NAMES[] = {"m0", "m1", "m2"};
static const double LINKAGE_RATE = 0.3;

/* Starts a new program, and returns the old one's source, which lies in `script`. */
static Text take_source(Planner *planner, Buffer *script)
{
    Generator *generator = &planner->generator;
    lift_program(&generator->lifter, &planner->mutant.program, script);
    planner_start(planner);
    return text_after(text_of_buffer(script),
                      generator->model->language->syntax.glue[GLUE_HEADER].size);
}

static Variable add_string(Generator *generator, Text text)
{
    buffer_set_text(&generator->text, text);
    return add_literal(generator, OP_STRING);
}

void compile_instead(Planner *planner)
{
    AUTO_BUFFER Buffer script = {0};
    Variable source = add_string(&planner->generator, take_source(planner, &script));
    add_idiom(&planner->generator, IDIOM_COMPILE, &source);
}

/* The lines keep their order, since a language may want some of them first. */
static void write_module(Generator *generator, size_t modules, Text body, Buffer *source)
{
    const Idiom *lines = generator->model->language->idioms.of[IDIOM_LINKAGE];
    size_t body_at = rng_below(generator->rng, arrlenu(lines) + 1);
    buffer_clear(source);
    for (size_t i = 0; i <= arrlenu(lines); i++) {
        if (i == body_at)
            buffer_add_text(source, body);
        if (i == arrlenu(lines) || !rng_chance(generator->rng, LINKAGE_RATE))
            continue;
        Text other = text_of(MODULE_NAMES[rng_below(generator->rng, modules)]);
        template_fill(source, lines[i].text, (Filling){[PIECE_TEXT] = other});
        buffer_add_byte(source, '\n');
    }
}

void import_instead(Planner *planner)
{
    Generator *generator = &planner->generator;
    AUTO_BUFFER Buffer script = {0};
    AUTO_BUFFER Buffer source = {0};
    Text body = take_source(planner, &script);
    size_t count = COUNT_OF(MODULE_NAMES) - (rng_chance(generator->rng, 0.5) ? 1 : 0);
    size_t carrier = rng_below(generator->rng, count);
    Variable names[COUNT_OF(MODULE_NAMES)];
    for (size_t i = 0; i < count; i++) {
        write_module(generator, count, i == carrier ? body : NO_TEXT, &source);
        names[i] = add_string(generator, text_of(MODULE_NAMES[i]));
        add_idiom(generator, IDIOM_MODULE,
                  (Variable[]){names[i], add_string(generator, text_of_buffer(&source))});
    }
    for (size_t i = 0; i < count; i++)
        add_idiom(generator, IDIOM_IMPORT, &names[i]);
}
