/* Callbacks in the corpus's own programs. The sweep has one harness for each site, but a kept
 * program has a path of its own through its call, and a seed has objects that took many calls to
 * make. This stage walks through them all. It puts a hook in the place of a value, or takes a body
 * that is there already, and disturbs from it any object that the program has. */
#include "worker/stage/stage.h"
#include "worker/stage/victims.h"
#include "worker/stage/walk.h"

enum {
    PROBES = 3,
    PROGRAMS_A_HOOK = 4,
    PROGRAMS_A_BODY = 2,
    HOOKS_MAX = 8,
    CALLS_MAX = 3,
};

static const double SHARE = 0.25;
static const double ENLARGE_RATE = 0.7;
static const double FAR_INDEX_RATE = 0.4;
static const double SAME_ANSWER_RATE = 0.6;
static const double DISTURBANCE_RATE = 0.8;
static const double LATER_CALLBACK_RATE = 0.2;
static const double RAISE_RATE = 0.1;
static const double COLLECT_RATE = 0.1;
/* Of a slot or a victim that is not the call's own. */
static const double DISTANT_WEIGHT = 0.3;
/* Of a victim that no call is known to resize. */
static const double FAINT_WEIGHT = 0.3;

/* An operand that a hook replaces, at the call or before it. All are variables of the parent. */
typedef struct {
    const Program *parent;
    Variable call;
    Variable user;
    size_t index;
} Slot;

static double share(void *context, const Planner *planner)
{
    (void)context;
    return planner_has_basics(planner) && build_is_complete(planner->state->build) ? SHARE : 0;
}

static bool is_operand_of(const Program *program, Variable user, Variable value)
{
    for (size_t i = 0; i < program_operand_count(program, user); i++)
        if (program_operand(program, user, i) == value)
            return true;
    return false;
}

static double victim_weight(const Planner *planner, TypeId type)
{
    const Disturbance *known = victim_of(planner, type)->disturbances;
    return known && !known->is_faint ? 1
                                     : FAINT_WEIGHT * type_has_state(planner->state->model, type);
}

/* Without a known disturbance, its own calls may still close, advance or re-enter it. */
static void disturb(Planner *planner, Variable victim)
{
    Generator *generator = &planner->generator;
    const Disturbance *disturbance =
        pick_disturbance(victim_of(planner, generator_type_of(generator, victim)), generator->rng);
    if (rng_chance(generator->rng, RAISE_RATE))
        add_idiom(generator, IDIOM_RAISE, NULL);
    else if (disturbance &&
             rng_chance(generator->rng, disturbance->is_faint ? 0.5 : DISTURBANCE_RATE))
        add_disturbance(generator, disturbance, victim);
    else
        for (int left = CALLS_MAX; left > 0; left--)
            add_guarded_call_on(generator, victim);
    if (!(generator->mutant->traits & TRAIT_RAISES) && rng_chance(generator->rng, COLLECT_RATE))
        add_idiom(generator, IDIOM_COLLECT, NULL);
}

static void light_fuse(Generator *generator, Variable fuse)
{
    int callbacks = 1 + rng_chance(generator->rng, LATER_CALLBACK_RATE);
    set_counter(generator, fuse, make_small_integer(generator, callbacks));
}

/* A place in a body where a statement may begin. */
static Variable pick_place(const Program *parent, Rng *rng)
{
    Variable picked = NO_VARIABLE;
    double total = 0;
    for (Variable at = 0, depth = 0; at < program_length(parent); at++) {
        Opcode opcode = program_opcode(parent, at);
        if (depth > 0 && (opcode == OP_END || opcode == OP_SOURCE) && rng_reservoir(rng, &total, 1))
            picked = at;
        depth += opcode_is(opcode, OPENS_BODY) - (opcode == OP_END);
    }
    return picked;
}

static void plan_in_body(Planner *planner, const Program *parent)
{
    Generator *generator = planner_start(planner);
    Variable place = pick_place(parent, generator->rng), victim = NO_VARIABLE;
    if (place == NO_VARIABLE)
        return;
    Variable fuse = add_idiom(generator, IDIOM_COUNTER, NULL);
    light_fuse(generator, fuse);
    copy_until(generator, parent, place);
    double total = 0;
    array_each (variable, generator->builder.visible)
        if (rng_reservoir(generator->rng, &total,
                          victim_weight(planner, generator_type_of(generator, *variable))))
            victim = *variable;
    if (victim == NO_VARIABLE)
        return;
    bool has_fuse = builder_sees(&generator->builder, fuse);
    if (has_fuse)
        add_idiom(generator, IDIOM_COUNTDOWN, &fuse);
    disturb(planner, victim);
    if (has_fuse)
        close_body(generator, NO_VARIABLE);
    copy_until(generator, parent, program_length(parent));
    planner_submit(planner, true);
}

static bool may_replace(const Program *parent, Variable user, size_t index)
{
    Opcode opcode = program_opcode(parent, user);
    return opcode != OP_END && !opcode_is(opcode, IS_VERBATIM | MAKES_HOOK) &&
           (opcode == OP_KEYWORD || !opcode_is(opcode, IS_PASSING)) &&
           !(index == 0 && opcode_is(opcode, HAS_RECEIVER | ASSIGNS)) &&
           !opcode_is(operand_opcode(parent, user, index), IS_PASSING);
}

/* An earlier slot serves a call that uses what was stored before. */
static bool pick_slot(Planner *planner, Slot *slot)
{
    const Program *parent = slot->parent;
    bool is_seeded = program_is_seeded(parent);
    double total = 0;
    for (Variable at = 0; at <= slot->call; at++) {
        size_t count = program_operand_count(parent, at);
        double weight = at == slot->call                        ? 1
                        : is_operand_of(parent, slot->call, at) ? 1.0 / (double)MAX(count, 1)
                        : is_seeded                             ? 0
                                    : DISTANT_WEIGHT / (double)MAX(count, 1);
        for (size_t i = 0; i < count && weight > 0; i++)
            if (may_replace(parent, at, i) && rng_reservoir(planner->generator.rng, &total, weight))
                *slot = (Slot){parent, slot->call, at, i};
    }
    return total > 0;
}

static Variable replaced_by(const Slot *slot)
{
    return program_operand(slot->parent, slot->user, slot->index);
}

/* A variable of the parent, or NO_VARIABLE. */
static Variable pick_victim(Planner *planner, const Slot *slot)
{
    Generator *generator = planner_start(planner);
    Variable picked = NO_VARIABLE;
    double total = 0;
    copy_until(generator, slot->parent, slot->call);
    array_each (variable, generator->builder.visible) {
        double weight = victim_weight(planner, program_type(slot->parent, *variable)) *
                        (is_operand_of(slot->parent, slot->call, *variable) ? 1 : DISTANT_WEIGHT);
        if (*variable != replaced_by(slot) && rng_reservoir(generator->rng, &total, weight))
            picked = *variable;
    }
    return picked;
}

static void copy_user(Generator *generator, const Slot *slot, Variable replacement)
{
    Variable operands[OPERANDS_MAX];
    size_t count = rename_operands(slot->parent, slot->user, generator->renaming, operands);
    operands[slot->index] = replacement;
    builder_copy_with(&generator->builder, slot->parent, slot->user, generator->renaming, operands,
                      count);
    generator->copied++;
}

/* The hooks that the call invokes on what is in the slot. It has a line for each. */
static Text probe(Planner *planner, const Slot *slot)
{
    Generator *generator = planner_start(planner);
    copy_until(generator, slot->parent, slot->user);
    Variable recorder = add_query(generator, QUERY_PROBE);
    if (slot->user != slot->call) {
        copy_user(generator, slot, recorder);
        copy_until(generator, slot->parent, slot->call);
    }
    Variable reset = add_query(generator, QUERY_HOOKS); /* which forgets the earlier ones */
    if (slot->user == slot->call)
        copy_user(generator, slot, recorder);
    copy_until(generator, slot->parent, program_length(slot->parent));
    const Run *run = planner_try(planner, QUERY_HOOKS, NO_VARIABLE, RUN_NO_EDGES);
    bool has_stopped_early = run->outcome == OUTCOME_RAISED &&
                             (uint32_t)run->line < planner->state->runner.lifter.lines[reset];
    return has_stopped_early && slot->user != slot->call ? NO_TEXT
                                                         : text_of_buffer(&run->query_result);
}

/* A conversion mostly returns the operand that it replaces. */
static Variable make_answer(Generator *generator, const Slot *slot)
{
    Variable replaced = generator->renaming[replaced_by(slot)];
    if (generator_type_of(generator, replaced) == literal_type(generator, OP_INTEGER) &&
        rng_chance(generator->rng, FAR_INDEX_RATE))
        return make_small_integer(generator, rng_chance(generator->rng, 0.5) ? LARGE_MAP - 1
                                                                             : LARGE_ARRAY - 1);
    return rng_chance(generator->rng, SAME_ANSWER_RATE) ? replaced : make_plausible(generator);
}

/* The victim has just been copied. */
static void enlarge_at_times(Planner *planner, const Slot *slot, Variable victim)
{
    Generator *generator = &planner->generator;
    if (!instruction_is(slot->parent, victim, OPENS_BODY) &&
        program_opcode(slot->parent, victim) != OP_PARAMETER &&
        rng_chance(generator->rng, ENLARGE_RATE))
        generator->renaming[victim] = enlarge(planner, generator->renaming[victim]);
}

static void copy_enlarging(Planner *planner, const Slot *slot, Variable end, Variable victim)
{
    Generator *generator = &planner->generator;
    if (generator->copied <= victim && victim < end) {
        copy_until(generator, slot->parent, victim + 1);
        enlarge_at_times(planner, slot, victim);
    }
    copy_until(generator, slot->parent, end);
}

/* A victim that is made after the hook reaches it through a cell. */
static void plan_hooked(Planner *planner, const Slot *slot, Text name, Variable victim)
{
    Generator *generator = planner_start(planner);
    const Program *parent = slot->parent;
    generator->wants_small_values = true;
    generator->nesting = 1;
    copy_enlarging(planner, slot, slot->user, victim);
    bool is_later = victim >= slot->user;
    Variable fuse = add_idiom(generator, IDIOM_COUNTER, NULL);
    Variable cell = is_later ? add_idiom(generator, IDIOM_COUNTER, NULL) : NO_VARIABLE;
    Variable answer = make_answer(generator, slot);
    Variable closure = open_usual_closure(generator);
    add_idiom(generator, IDIOM_COUNTDOWN, &fuse);
    disturb(planner, is_later ? read_counter(generator, cell, program_type(parent, victim))
                              : generator->renaming[victim]);
    close_body(generator, NO_VARIABLE);
    close_body(generator, answer);
    Variable hook = add_hook(generator, name, closure);
    if (slot->user != slot->call) {
        copy_user(generator, slot, hook);
        if (victim == slot->user)
            enlarge_at_times(planner, slot, victim);
        /* So that it is freed with what holds it. */
        if (!instruction_is(parent, slot->user, IS_PASSING))
            drop_variable(generator, hook);
        copy_enlarging(planner, slot, slot->call, victim);
    }
    if (is_later)
        set_counter(generator, cell, generator->renaming[victim]);
    light_fuse(generator, fuse);
    if (slot->user == slot->call)
        copy_user(generator, slot, hook);
    copy_until(generator, parent, program_length(parent));
    if (builder_sees(&generator->builder, generator->renaming[victim]))
        add_guarded_call_on(generator, generator->renaming[victim]);
    planner_submit(planner, true);
}

static void plan_slot(Planner *planner, const Slot *slot)
{
    Model *model = planner->state->model;
    if (pick_victim(planner, slot) == NO_VARIABLE)
        return;
    AUTO_FREE char *lines = text_copy(probe(planner, slot));
    Attribute *attribute = model_attribute_at(model, slot->parent, slot->call);
    Text names[HOOKS_MAX];
    size_t count = 0;
    for (Text rest = text_of(lines); rest.size > 0 && count < HOOKS_MAX;) {
        names[count] = text_split(&rest, '\n');
        if (slot->user == slot->call)
            state_publish_hint(
                planner->state, attribute,
                (Hint){HINT_HOOK, (int)slot->index - attribute->has_receiver, names[count]});
        count += language_allows_hook(model->language, names[count]);
    }
    for (size_t i = 0; count > 0 && i < PROGRAMS_A_HOOK; i++)
        plan_hooked(planner, slot, names[rng_below(planner->generator.rng, count)],
                    pick_victim(planner, slot));
}

static bool can_probe(const Generator *generator)
{
    const Text *queries = generator->model->language->queries;
    return generator_has(generator, OP_HOOK) && queries[QUERY_PROBE].size > 0 &&
           queries[QUERY_HOOKS].size > 0;
}

static void plan(void *context, Planner *planner)
{
    Walk *walk = context;
    const Program *parent = &walk->parent;
    if (!walk_step(walk, planner))
        return;
    for (int i = 0; i < PROGRAMS_A_BODY; i++)
        plan_in_body(planner, parent);
    Slot slots[PROBES];
    for (size_t i = 0; i < PROBES && can_probe(&planner->generator); i++) {
        slots[i] = (Slot){parent, pick_kept_call(planner, parent)};
        bool is_new = slots[i].call != NO_VARIABLE && pick_slot(planner, &slots[i]);
        for (size_t j = 0; j < i; j++)
            is_new &= slots[j].user != slots[i].user || slots[j].index != slots[i].index;
        if (is_new)
            plan_slot(planner, &slots[i]);
    }
}

const Stage REENTRY_STAGE = {"reentry", sizeof(Walk), share, plan, NULL, walk_free};
