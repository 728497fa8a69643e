/* Strings that come from the real Lua, and from no list of ours. */
#include <criterion/criterion.h>

#include "tests/unit/worker/fuzzer_fixture.h"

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
    Dictionary *dictionary = &fixture.model->dictionary;
    dictionary_read_binary(&fixture.model->dictionary, fixture.build);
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
    Dictionary *dictionary = &fixture.model->dictionary;
    dictionary_read_binary(&fixture.model->dictionary, fixture.build);
    dictionary_learn(dictionary, text_of("generational"));
    dictionary_learn(dictionary, text_of("generational"));
    cr_assert_eq(arrlen(dictionary->learned), 1);
}

Test(dictionary, the_binarys_short_constants_are_words_and_its_messages_are_not)
{
    dictionary_read_binary(&fixture.model->dictionary, fixture.build);
    cr_assert(has_word(fixture.model->dictionary.constants, "generational"));
    cr_assert_not(has_word(fixture.model->dictionary.constants, "not enough memory"));
}
