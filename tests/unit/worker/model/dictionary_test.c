/* Strings that come from the real Lua, and from no list of ours. */
#include <criterion/criterion.h>

#include "tests/unit/worker/fuzzer_fixture.h"
#include "worker/generate/generate.h"

static void open_lua(void)
{
    fixture_open("lua");
}

TestSuite(dictionary, .init = open_lua, .fini = fixture_close);

static bool has_word(const Text *words, const char *wanted)
{
    array_each (word, words)
        if (text_equals(*word, text_of(wanted)))
            return true;
    return false;
}

Test(dictionary, a_constant_leads_to_the_others_of_its_table)
{
    enum { DRAWS = 2000 };
    Dictionary *dictionary = &fixture.known->dictionary;
    dictionary_read_binary(&fixture.known->dictionary, fixture.build);
    size_t siblings = 0;
    for (int i = 0; i < DRAWS; i++) {
        Text word = dictionary_pick_neighbour(dictionary, text_of("generational"), &fixture.rng);
        siblings += text_equals(word, text_of("incremental"));
    }
    cr_assert_gt(siblings, 10 * DRAWS / arrlenu(dictionary->constants));
    cr_assert_eq(dictionary_pick_neighbour(dictionary, text_of("no constant"), &fixture.rng).size,
                 0);
}

Test(dictionary, a_constant_that_proves_useful_is_learned_once)
{
    Dictionary *dictionary = &fixture.known->dictionary;
    dictionary_read_binary(&fixture.known->dictionary, fixture.build);
    dictionary_learn(dictionary, text_of("generational"));
    dictionary_learn(dictionary, text_of("generational"));
    cr_assert_eq(arrlen(dictionary->learned), 1);
}

Test(dictionary, the_words_that_an_error_lists_are_remembered)
{
    Attribute *load =
        knowledge_attribute(fixture.known, &(AttributeKey){GLOBAL_SCOPE, "function", "load"});
    generator_start(&fixture.generator, &fixture.testcase.mutant);
    write_literal(&fixture.generator, OP_STRING, NULL);
    Variable mode = add_literal(&fixture.generator, OP_STRING);
    call_finish(&fixture.generator, &(PendingCall){load, .count = 1, .operands = {mode}});
    buffer_add_string(&fixture.run.error, "sorry, [7, 8, 9] is none of b, B, u or d) at all");
    learn_from_error(&fixture.state, &fixture.testcase.mutant.program,
                     fixture.testcase.mutant.calls, &fixture.run);
    const Text *strings = load->constraints.parameters[0].strings;
    cr_assert(has_word(strings, "b") && has_word(strings, "u") && has_word(strings, "d"));
    cr_assert_not(has_word(strings, "sorry") || has_word(strings, "8") || has_word(strings, "at"));
}

Test(dictionary, the_binarys_short_constants_are_words_and_its_messages_are_not)
{
    dictionary_read_binary(&fixture.known->dictionary, fixture.build);
    cr_assert(has_word(fixture.known->dictionary.constants, "generational"));
    cr_assert_not(has_word(fixture.known->dictionary.constants, "not enough memory"));
}

Test(dictionary, what_an_argument_is_compared_with_is_remembered_for_its_parameter)
{
    Attribute *collect = knowledge_attribute(
        fixture.known, &(AttributeKey){GLOBAL_SCOPE, "function", "collectgarbage"});
    for (int i = 0; i < 200; i++) {
        generator_start(&fixture.generator, &fixture.testcase.mutant);
        buffer_clear(&fixture.generator.text);
        buffer_add_string(&fixture.generator.text, "no option");
        Variable option = add_literal(&fixture.generator, OP_STRING);
        call_finish(&fixture.generator, &(PendingCall){collect, .count = 1, .operands = {option}});
        fixture_try(fixture_mutator("call"));
    }
    cr_assert(has_word(collect->constraints.parameters[0].strings, "generational"));
    cr_assert_null(collect->constraints.parameters[1].strings);
}
