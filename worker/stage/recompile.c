/* Kept programs between them use all of the interpreter's instructions, but only with narrow
 * operands, and at the top level. This stage has each one compiled in another setting. */
#include "worker/stage/setting.h"
#include "worker/stage/stage.h"
#include "worker/stage/walk.h"

enum { PROGRAMS = 32, LENGTH_MAX = 64 };

static const double SHARE = 0.06;
/* A program of plain calls compiles to the same few instructions. */
static const double PLAIN_RATE = 0.05;
static const double SANITIZED_RATE = 0.5;

static double share(void *context, const Planner *planner)
{
    (void)context;
    return planner->state->model->closures.attributes ? SHARE : 0;
}

static bool has_syntax(const Program *program)
{
    array_each (instruction, program->instructions)
        if (opcode_is(instruction->opcode, IS_TEMPLATE | ASSIGNS) ||
            instruction->opcode == OP_UNARY || instruction->opcode == OP_BINARY ||
            instruction->opcode == OP_COMPARE)
            return true;
    return false;
}

static void plan(void *context, Planner *planner)
{
    Walk *walk = context;
    Rng *rng = planner->generator.rng;
    uint32_t milliseconds = planner->milliseconds;
    for (int i = 0; i < PROGRAMS; i++) {
        planner->milliseconds = milliseconds;
        const Program *parent = &walk->parent;
        if (!walk_step(walk, planner) || program_is_seeded(parent) ||
            program_length(parent) > LENGTH_MAX ||
            !(has_syntax(parent) || rng_chance(rng, PLAIN_RATE)))
            continue;
        Setting setting = setting_open(planner, true);
        copy_until(&planner->generator, parent, program_length(parent));
        setting_close(planner, &setting);
        planner_submit(planner, rng_chance(rng, SANITIZED_RATE));
    }
}

const Stage RECOMPILE_STAGE = {"recompile", sizeof(Walk), share, plan, NULL, walk_free};
