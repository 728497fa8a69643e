/* What holds for the programs that the mutators write, for each interpreter.
 *
 * What fuzzing learns depends on clocks: the time limit, and those that scripts read. So after
 * fuzzing, a test asserts only what must hold for every program. A test that needs something to be
 * known teaches it with calls of its own, and takes the same steps in every run. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "tests/unit/worker/fuzzer_fixture.h"
#include "worker/learn/learn.h"
#include "worker/program/encoding.h"
#include "worker/program/slice.h"

enum { WARM_UP_PROGRAMS = 8000, SLOW_WARM_UP_PROGRAMS = 100, WARM_UP_MILLISECONDS = 50 };
enum { MUTANTS = 150, ATTEMPTS = 20000 };

typedef struct {
    char name[16];
    bool is_slow;
} Target;

static Program other;
static Builder builder;
static Buffer bytes;

/* A program's measured time would weigh in the choice of parents. */
static void publish_untimed(void *fake_sync, Record *record)
{
    if (record->kind == RECORD_PROGRAM)
        record->program.microseconds = 0;
    fake_sync_port(fake_sync).publish(fake_sync, record);
}

static void open_untimed(const char *target)
{
    fixture_open(target);
    fixture.state.port.publish = publish_untimed;
    fixture.runner->milliseconds = RUNNER_LONG_MILLISECONDS;
}

static void close_all(void)
{
    program_free(&other);
    builder_free(&builder);
    buffer_free(&bytes);
    fixture_close();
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
    bytes.data[rng_below(&fixture.rng, bytes.size)] = (char)rng_next(&fixture.rng);
    Text damaged = {bytes.data, rng_below(&fixture.rng, bytes.size + 1)};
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
    const Run *run = runner_try(fixture.runner, &other, 0);
    Match match;
    cr_assert_neq(run->outcome, OUTCOME_RETURNED);
    cr_assert_neq(language_classify(&fixture.state.language, text_of_buffer(&run->error), &match),
                  ERROR_SYNTAX, "%s\n%s", buffer_string(&run->request.script),
                  buffer_string(&run->error));
}

static void assert_is_sound(const Program *program, const char *origin, bool is_readable)
{
    Error error;
    cr_assert(program_validate(program, &error), "%s: %s", origin, error.message);
    assert_round_trip(program);
    fixture.runner->lifter.style = is_readable ? STYLE_READABLE : STYLE_PLAIN;
    assert_parses(program);
    fixture.runner->lifter.style = STYLE_PLAIN;
}

/* Returns how many the mutator wrote. */
static size_t assert_mutants_are_sound(const Mutator *mutator)
{
    size_t written = 0;
    for (size_t i = 0; i < ATTEMPTS && written < MUTANTS; i++)
        if (mutator_write(mutator, &fixture.generator, &fixture.testcase.mutant))
            assert_is_sound(&fixture.testcase.mutant.program, mutator->name, ++written % 2);
    return written;
}

/* The slice takes the mutant's place. Returns the variable's name in it. */
static Variable slice(const Program *program, Variable variable, bool has_history)
{
    Selection selection;
    Renaming renaming;
    slice_backward(program, variable, has_history, selection);
    start_mutant();
    slice_copy(&fixture.generator.builder, program, selection, renaming);
    return renaming[variable];
}

static void assert_slices_are_sound(void)
{
    const Corpus *corpus = fixture.state.corpus;
    for (size_t i = 0; i < MUTANTS; i++) {
        const SpliceSource *source =
            corpus_pick_splice_source(corpus, corpus_pick_type(corpus, &fixture.rng), &fixture.rng);
        slice(&source->entry->program, source->variable, true);
        assert_is_sound(&fixture.testcase.mutant.program, "a slice", i % 2);
    }
}

static void teach_call(PendingCall call)
{
    call.explores = true;
    call_finish(&fixture.generator, &call);
    fixture_try(fixture_mutator("call"));
    cr_assert_eq(fixture.run.outcome, OUTCOME_RETURNED, "%s\n%s",
                 buffer_string(&fixture.run.request.script), buffer_string(&fixture.run.error));
}

/* Calls what converts its argument to text: with a string, for a signature, and then with a probe.
 * JavaScript has nothing to print with. */
static Attribute *teach_hook(void)
{
    Attribute *function = generator_has(&fixture.generator, OP_PRINT)
                              ? attribute_named(SYNTAX_SCOPE, "print", "print")
                              : attribute_named(GLOBAL_SCOPE, "function", "parseInt");
    start_mutant();
    teach_call((PendingCall){function, .count = 1, {literal(OP_STRING, "1")}});

    start_mutant();
    Variable probe = builder_add(&fixture.generator.builder, OP_EXPRESSION,
                                 fixture.state.language.queries[QUERY_PROBE], NULL, 0);
    call_finish(&fixture.generator, &(PendingCall){function, .count = 1, {probe}});
    fixture.testcase.mutant.probe = (Probe){function, 0, NO_CONTAINER};
    fixture_try(fixture_mutator("probe"));
    cr_assert(function->constraints.hooks, "%s called nothing on a probe", function->key.name);
    return function;
}

/* For Ruby: a constructor, and a method that takes an argument and changes its receiver. */
static void teach_string_class(void)
{
    Generator *generator = &fixture.generator;
    start_mutant();
    Variable class = builder_add(&generator->builder, OP_GLOBAL, text_of("String"), NULL, 0);
    builder_typed(&generator->builder, class, type_named("Class#String"));
    reflect_type(&fixture.state, &fixture.testcase.mutant.program, class);
    teach_call(
        (PendingCall){attribute_named("Class#String", "constructor", "new"), .count = 1, {class}});

    Attribute *concat = attribute_named("String", "method", "concat");
    start_mutant();
    teach_call(
        (PendingCall){concat, .count = 2, {literal(OP_STRING, "a"), literal(OP_STRING, "b")}});
    state_publish_hint(&fixture.state, concat, (Hint){HINT_CHANGES, RECEIVER, text_of("String")});
}

static void teach_condition(void)
{
    Attribute *condition = fixture.model->controls.attributes[0];
    start_mutant();
    teach_call((PendingCall){condition, .count = 1, {literal(OP_STRING, "a")}});
}

static void teach_failure(void)
{
    explore("to_i", OP_INTEGER, "77");
    cr_assert_eq(fixture.run.outcome, OUTCOME_RAISED);
}

/* Turns the closure of the mutant's hook into one that raises, so that its being called shows.
 */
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
    return strstr(buffer_string(&runner_try(fixture.runner, &other, 0)->error), marker) != NULL;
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
    const Program *program = &fixture.testcase.mutant.program;
    for (size_t i = 0; i < MUTANTS; i++)
        if (mutator_write(fixture_mutator("hook"), &fixture.generator, &fixture.testcase.mutant) &&
            has_opcode(program, among) && hook_is_called(program))
            return;
    cr_assert_fail("%s invoked no hook that was learned", fixture.build->target);
}

static struct criterion_test_params wanted_targets(void)
{
    static const Target all[] = {{"mruby"},   {"micropython"}, {"lua"},     {"mujs"},
                                 {"quickjs"}, {"duktape"},     {"cpython"}, {"cruby"},
                                 {"php"},     {"v8"},          {"jsc"},     {"spidermonkey", true}};
    static Target wanted[COUNT_OF(all)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (fixture_wants(all[i].name))
            wanted[count++] = all[i];
    return cr_make_param_array(Target, wanted, count);
}

TestSuite(properties, .fini = close_all);

ParameterizedTestParameters(properties, after_fuzzing_all_mutations_and_slices_are_valid_and_parse)
{
    return wanted_targets();
}

ParameterizedTest(Target *target, properties,
                  after_fuzzing_all_mutations_and_slices_are_valid_and_parse)
{
    open_untimed(target->name);
    /* So that there is a splice source, whatever fuzzing finds. */
    teach_hook();
    fixture.runner->milliseconds = WARM_UP_MILLISECONDS;
    fixture_fuzz(target->is_slow ? SLOW_WARM_UP_PROGRAMS : WARM_UP_PROGRAMS);
    fixture.runner->milliseconds = RUNNER_LONG_MILLISECONDS;
    for (size_t i = 0; i < MUTATOR_COUNT; i++)
        assert_mutants_are_sound(&mutators[i]);
    assert_slices_are_sound();
}

/* Ruby has all that a mutator may need, and those after these need seeds. The wrapper needs
 * streams, and is tested with the protocols. */
Test(properties, each_mutator_writes_once_it_has_what_it_needs)
{
    open_untimed("mruby");
    teach_hook();
    teach_string_class();
    teach_condition();
    teach_failure();
    for (const Mutator *mutator = mutators; mutator <= fixture_mutator("borrow"); mutator++)
        if (mutator != fixture_mutator("wrapper"))
            cr_assert_gt(assert_mutants_are_sound(mutator), 0, "%s wrote nothing", mutator->name);
}

ParameterizedTestParameters(properties, a_hook_that_a_probe_found_is_called)
{
    return wanted_targets();
}

ParameterizedTest(Target *target, properties, a_hook_that_a_probe_found_is_called)
{
    open_untimed(target->name);
    Attribute *converter = teach_hook();
    assert_learned_hook_is_called(OP_HOOK);
    if (!generator_has(&fixture.generator, OP_FURTHER_HOOK))
        return;
    hints_add(fixture.model, converter, (Hint){HINT_HOOK, 0, text_of("other")});
    assert_learned_hook_is_called(OP_FURTHER_HOOK);
}

static TypeId type_in_slice(const Program *program, Variable variable, bool has_history)
{
    Variable renamed = slice(program, variable, has_history);
    const Run *run =
        runner_find_types(fixture.runner, fixture.model, &fixture.testcase.mutant.program, 0);
    cr_assert_eq(run->outcome, OUTCOME_RETURNED, "%s\n%s", buffer_string(&run->request.script),
                 buffer_string(&run->error));
    return program_type(&fixture.testcase.mutant.program, renamed);
}

ParameterizedTestParameters(properties, a_slice_runs_alone_and_with_history_gives_the_same_type)
{
    return wanted_targets();
}

ParameterizedTest(Target *target, properties,
                  a_slice_runs_alone_and_with_history_gives_the_same_type)
{
    open_untimed(target->name);
    builder_start(&builder, &other);
    Variable zero = builder_add(&builder, OP_INTEGER, text_of("0"), NULL, 0);
    Variable array = builder_add(&builder, OP_ARRAY, NO_TEXT, &zero, 1);
    Variable string = builder_add(&builder, OP_STRING, text_of("a"), NULL, 0);
    builder_add(&builder, OP_FUNCTION, text_of("no_such_function"), NULL, 0);
    builder_add(&builder, OP_SET_INDEX, NO_TEXT, (Variable[]){array, zero, string}, 3);
    Variable element = builder_add(&builder, OP_INDEX, NO_TEXT, (Variable[]){array, zero}, 2);
    cr_assert_eq(type_in_slice(&other, element, true), fixture.model->literal_types[OP_STRING]);
    cr_assert_neq(type_in_slice(&other, element, false), fixture.model->literal_types[OP_STRING]);
}
