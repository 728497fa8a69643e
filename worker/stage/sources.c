#include "worker/stage/sources.h"

#include "worker/program/template.h"

static const char *const MODULE_NAMES[] = {"m0", "m1", "m2"};
static const double LINKAGE_RATE = 0.3;

/* Starts a new program, and returns the old one's source, which lies in `script`. */
static const char *take_source(Planner *planner, Buffer *script)
{
    Generator *generator = &planner->generator;
    lift_program(&generator->lifter, &planner->mutant.program, script);
    planner_start(planner);
    return buffer_string(script) + generator->model->language->syntax.glue[GLUE_HEADER].size;
}

void compile_instead(Planner *planner)
{
    AUTO_BUFFER Buffer script = {0};
    Variable source = add_constant(&planner->generator, OP_STRING, take_source(planner, &script));
    add_idiom(&planner->generator, IDIOM_COMPILE, &source);
}

/* The lines keep their order, since a language may want some of them first. */
static void write_module(Generator *generator, size_t modules, const char *body, Buffer *source)
{
    const Idiom *lines = generator->model->language->idioms.of[IDIOM_LINKAGE];
    size_t body_at = rng_below(generator->rng, arrlenu(lines) + 1);
    buffer_clear(source);
    for (size_t i = 0; i <= arrlenu(lines); i++) {
        if (i == body_at)
            buffer_add_string(source, body);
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
    const char *body = take_source(planner, &script);
    size_t count = COUNT_OF(MODULE_NAMES) - (rng_chance(generator->rng, 0.5) ? 1 : 0);
    size_t carrier = rng_below(generator->rng, count);
    Variable names[COUNT_OF(MODULE_NAMES)];
    for (size_t i = 0; i < count; i++) {
        write_module(generator, count, i == carrier ? body : "", &source);
        names[i] = add_constant(generator, OP_STRING, MODULE_NAMES[i]);
        Variable text = add_constant(generator, OP_STRING, buffer_string(&source));
        add_idiom(generator, IDIOM_MODULE, (Variable[]){names[i], text});
    }
    for (size_t i = 0; i < count; i++)
        add_idiom(generator, IDIOM_IMPORT, &names[i]);
}
