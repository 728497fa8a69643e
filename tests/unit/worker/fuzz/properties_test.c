/* What holds for every program that the mutators write, for each interpreter. Each test first
 * fuzzes for a while, so that there are types, signatures and parents to write with. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "tests/unit/worker/fuzz/workshop.h"
#include "worker/program/encoding.h"
#include "worker/program/slice.h"

enum { WARM_UP_PROGRAMS = 8000, SLOW_WARM_UP_PROGRAMS = 100, PATIENT_ROUNDS = 10 };
enum { DRAFTS = 150, ATTEMPTS = 20000, SLICES = 500 };

typedef struct {
    char name[16];
    bool is_slow; /* it would take hours to learn hooks, so only its mutations are tested */
} Target;

static Program other;
static Builder builder;
static Buffer bytes;

static void close_all(void)
{
    program_free(&other);
    builder_free(&builder);
    buffer_free(&bytes);
    workshop_close();
}

static void assert_round_trip(const Program *program)
{
    Error error;
    Buffer again = {0};
    buffer_clear(&bytes);
    program_encode(program, &bytes);
    cr_assert(program_decode(&other, text_of_buffer(&bytes), &error), "%s", error.message);
    program_encode(&other, &again);
    cr_assert(text_equals(text_of_buffer(&bytes), text_of_buffer(&again)));
    buffer_free(&again);

    /* Damaged bytes are refused, or else are some other valid program. */
    bytes.data[rng_below(&shop.rng, bytes.size)] = (char)rng_next(&shop.rng);
    Text damaged = {bytes.data, rng_below(&shop.rng, bytes.size + 1)};
    if (program_decode(&other, damaged, &error))
        cr_assert(program_validate(&other, &error), "%s", error.message);
}

/* With a first statement that raises, a syntax error can only be the script's own. */
static void assert_parses(const Program *program)
{
    Renaming renaming;
    builder_start(&builder, &other);
    builder_add(&builder, OP_FUNCTION, text_of("no_such_function"), NULL, 0);
    builder_copy_range(&builder, program, 0, program_length(program), renaming);
    const Run *run = lab_try(&shop.lab, &other, 0);
    Match match;
    cr_assert_neq(run->outcome, OUTCOME_RETURNED);
    cr_assert_neq(language_classify(&shop.language, text_of_buffer(&run->error), &match),
                  MISTAKE_SYNTAX, "%s\n%s", buffer_string(&run->script),
                  buffer_string(&run->error));
}

/* What a mutator needs is learned by chance, and timing steers that. */
static void learn_until_it_writes(const Mutator *mutator)
{
    enum { ENOUGH = 10 };
    for (size_t round = 0; round < PATIENT_ROUNDS; round++) {
        size_t written = 0;
        for (size_t i = 0; i < ATTEMPTS && written < ENOUGH; i++)
            written += mutator_write(mutator, &shop.author, &shop.trial.draft);
        if (written == ENOUGH)
            return;
        workshop_fuzz(WARM_UP_PROGRAMS);
    }
}

static void assert_mutations_are_sound(void)
{
    const Program *program = &shop.trial.draft.program;
    for (const Mutator *mutator = mutators; mutator < mutators + MUTATOR_COUNT; mutator++) {
        /* Ruby has all that a mutator may need, and those after these need seeds. */
        bool must_write =
            strcmp(shop.build->language, "ruby") == 0 && mutator <= workshop_mutator("borrow");
        if (must_write)
            learn_until_it_writes(mutator);
        size_t written = 0;
        for (size_t i = 0; i < ATTEMPTS && written < DRAFTS; i++) {
            Error error;
            if (!mutator_write(mutator, &shop.author, &shop.trial.draft))
                continue;
            written++;
            cr_assert(program_validate(program, &error), "%s: %s", mutator->name, error.message);
            assert_round_trip(program);
            shop.lab.lifter.style = written % 2 ? STYLE_READABLE : STYLE_PLAIN;
            assert_parses(program);
            shop.lab.lifter.style = STYLE_PLAIN;
        }
        if (must_write)
            cr_assert_gt(written, 0, "%s wrote nothing", mutator->name);
    }
}

/* A slice may lose state that it needs, such as a file or a method that the program defined. */
static void assert_slices_run_alone(void)
{
    size_t whole = 0;
    for (size_t i = 0; i < SLICES; i++) {
        const Corpus *corpus = shop.library.corpus;
        TypeId type = corpus_pick_type(corpus, &shop.rng);
        const Donor *donor = corpus_pick_donor(corpus, type, &shop.rng);
        Selection selection;
        Renaming renaming;
        Error error;
        slice_backward(&donor->entry->program, donor->variable, true, selection);
        builder_start(&builder, &other);
        slice_copy(&builder, &donor->entry->program, selection, renaming);
        cr_assert(program_validate(&other, &error), "%s", error.message);
        whole += lab_find_types(&shop.lab, shop.known, &other, 0)->outcome == OUTCOME_RETURNED &&
                 program_type(&other, renaming[donor->variable]) == type;
    }
    cr_assert_geq(whole, SLICES * 95 / 100);
}

/* Turns the closure of the draft's hook into one that raises, so that its being called shows. */
static bool hook_is_called(const Program *program)
{
    static const char marker[] = "hook_was_called";
    Variable hook = program_length(program) - 1;
    while (program_opcode(program, hook) != OP_HOOK)
        hook--;
    Variable end = program_statement_end(program, program_operand(program, hook, 0));
    Renaming renaming;
    builder_start(&builder, &other);
    builder_copy_range(&builder, program, 0, end, renaming);
    builder_add(&builder, OP_FUNCTION, text_of(marker), NULL, 0);
    builder_copy_range(&builder, program, end, program_length(program), renaming);
    return strstr(buffer_string(&lab_try(&shop.lab, &other, 0)->error), marker) != NULL;
}

static bool has_opcode(const Program *program, Opcode opcode)
{
    array_each (instruction, program->instructions)
        if (instruction->opcode == opcode)
            return true;
    return false;
}

static void assert_learned_hook_is_called(Opcode among)
{
    for (size_t round = 0; round < PATIENT_ROUNDS; round++) {
        for (size_t i = 0; i < DRAFTS; i++) {
            const Draft *draft = &shop.trial.draft;
            if (mutator_write(workshop_mutator("hook"), &shop.author, &shop.trial.draft) &&
                opcode_is(arrlast(draft->calls).attribute->opcode, HAS_ARGUMENTS) &&
                has_opcode(&draft->program, among) && hook_is_called(&draft->program))
                return;
        }
        workshop_fuzz(WARM_UP_PROGRAMS);
    }
    cr_assert_fail("%s invoked no hook that was learned", shop.build->target);
}

ParameterizedTestParameters(properties, mutations_are_valid_parse_slice_and_reach_hooks)
{
    static const Target all[] = {{"mruby"},   {"micropython"}, {"lua"},     {"mujs"},
                                 {"quickjs"}, {"duktape"},     {"cpython"}, {"cruby"},
                                 {"php"},     {"v8"},          {"jsc"},     {"spidermonkey", true}};
    static Target wanted[COUNT_OF(all)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (workshop_wants(all[i].name))
            wanted[count++] = all[i];
    return cr_make_param_array(Target, wanted, count);
}

ParameterizedTest(Target *target, properties, mutations_are_valid_parse_slice_and_reach_hooks,
                  .fini = close_all)
{
    workshop_open(target->name);
    workshop_fuzz(target->is_slow ? SLOW_WARM_UP_PROGRAMS : WARM_UP_PROGRAMS);
    assert_mutations_are_sound();
    if (target->is_slow)
        return;
    assert_slices_run_alone();
    assert_learned_hook_is_called(OP_HOOK);
    if (!author_has(&shop.author, OP_FURTHER_HOOK))
        return;
    /* Few calls ask one operand for two methods, and a short run may meet none of them. */
    array_each (hooked, shop.known->hooked.attributes)
        hints_add(shop.known, *hooked,
                  (Hint){HINT_HOOK, (*hooked)->hooks[0].position, text_of("other")});
    assert_learned_hook_is_called(OP_FURTHER_HOOK);
}
