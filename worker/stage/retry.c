/* An error path may leave an object half changed, which shows only when the object is used again.
 * So when a mutant's call fails in a new way, this stage catches the error and goes on. */
#include <ctype.h>

#include "worker/stage/stage.h"
#include "worker/stage/walk.h"

enum {
    WAITING_MAX = 256,
    PROGRAMS_A_FAILURE = 3,
    USES = 3,
    FAILURE_KINDS = 1 << 18,
    /* Further on, a message tends to quote its operands. */
    MESSAGE_SIZE = 40,
};

static const double SHARE = 0.08;
static const double SAME_CALL_RATE = 0.4;

typedef struct {
    Program program;
    Variable call;
    uint32_t milliseconds;
} Failure;

typedef struct {
    size_t count;
    Failure waiting[WAITING_MAX];
    uint16_t times_seen[FAILURE_KINDS]; /* by a hash of the call and its error */
} Retries;

static double share(void *context, const Planner *planner)
{
    const Retries *retries = context;
    return retries->count > 0 && has_idiom(&planner->generator, IDIOM_GUARD) ? SHARE : 0;
}

/* The call's first operand that has a state, or NO_VARIABLE. */
static Variable find_subject(const Model *model, const Program *program, Variable call)
{
    for (size_t i = 0; i < program_operand_count(program, call); i++)
        if (type_has_state(model, operand_type(program, call, i)))
            return program_operand(program, call, i);
    return NO_VARIABLE;
}

static uint64_t hash_failure(const Attribute *attribute, Text error)
{
    uint64_t hash = attribute_key_hash(&attribute->key);
    for (size_t i = 0; i < MIN(error.size, MESSAGE_SIZE); i++)
        if (isalpha((unsigned char)error.bytes[i]))
            hash = hash * 31 + (unsigned char)error.bytes[i];
    return hash;
}

/* A guess at the types fails before the call has done anything. */
static void observe(void *context, const Planner *planner, const Testcase *testcase)
{
    Retries *retries = context;
    const Mutant *mutant = &testcase->mutant;
    const Call *call = testcase_failed_call(testcase);
    if (!call || !call->is_top_level || call->explores || mutant->probe.attribute ||
        call->attribute->placements != PLACEMENT_ANY ||
        find_subject(planner->state->model, &mutant->program, call->at) == NO_VARIABLE)
        return;
    uint64_t hash = hash_failure(call->attribute, text_of_buffer(&testcase->run->error));
    uint16_t times = retries->times_seen[hash % FAILURE_KINDS]++;
    /* The first times, and then at each power of two. */
    bool is_full = retries->count == WAITING_MAX;
    if (is_full ? times > 0 : times & (times - 1))
        return;
    Failure *failure = &retries->waiting[is_full ? hash % WAITING_MAX : retries->count++];
    program_copy(&failure->program, &mutant->program);
    failure->call = call->at;
    failure->milliseconds = mutant->milliseconds;
}

static void add_failing_call(Generator *generator, const Failure *failure)
{
    add_idiom(generator, IDIOM_GUARD, NULL);
    builder_copy_range(&generator->builder, &failure->program, failure->call,
                       program_statement_end(&failure->program, failure->call) + 1,
                       generator->renaming);
    close_body(generator, NO_VARIABLE);
}

static void plan(void *context, Planner *planner)
{
    Retries *retries = context;
    if (retries->count == 0)
        return;
    const Failure *failure = &retries->waiting[--retries->count];
    Variable subject = find_subject(planner->state->model, &failure->program, failure->call);
    planner->milliseconds += USES * failure->milliseconds;
    for (int program = 0; program < PROGRAMS_A_FAILURE; program++) {
        Generator *generator = planner_start(planner);
        generator->wants_small_values = true;
        copy_until(generator, &failure->program, failure->call);
        add_failing_call(generator, failure);
        for (int use = 0; use < USES; use++) {
            if (use == 0 ? program == 0 : rng_chance(generator->rng, SAME_CALL_RATE))
                add_failing_call(generator, failure);
            else
                add_guarded_call_on(generator, generator->renaming[subject]);
        }
        planner_submit(planner, true);
    }
}

static void close_retries(void *context)
{
    Retries *retries = context;
    for (size_t i = 0; i < WAITING_MAX; i++)
        program_free(&retries->waiting[i].program);
}

const Stage RETRY_STAGE = {"retry", sizeof(Retries), share, plan, NULL, close_retries, observe};
