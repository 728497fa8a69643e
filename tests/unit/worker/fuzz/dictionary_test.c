/* Strings that come from the real Lua, and from no list of ours. */
#include <criterion/criterion.h>

#include "tests/unit/worker/fuzz/workshop.h"
#include "worker/fuzz/write/calls.h"
#include "worker/fuzz/write/values.h"

static void open_lua(void)
{
    workshop_open("lua");
}

TestSuite(dictionary, .init = open_lua, .fini = workshop_close);

static bool has_word(const Text *words, const char *wanted)
{
    array_each (word, words)
        if (text_equals(*word, text_of(wanted)))
            return true;
    return false;
}

Test(dictionary, the_binarys_short_constants_are_words_and_its_messages_are_not)
{
    char *path = string_format("%s/%s", shop.build->folder, shop.build->binaries[BINARY_FAST].file);
    dictionary_read_binary(&shop.known->dictionary, path);
    free(path);
    cr_assert(has_word(shop.known->dictionary.constants, "generational"));
    cr_assert_not(has_word(shop.known->dictionary.constants, "not enough memory"));
}

Test(dictionary, what_an_argument_is_compared_with_is_remembered_for_its_parameter)
{
    Attribute *collect = knowledge_attribute(
        shop.known, &(AttributeKey){GLOBAL_SCOPE, "function", "collectgarbage"});
    for (int i = 0; i < 200; i++) {
        author_start(&shop.author, &shop.trial.draft);
        buffer_clear(&shop.author.text);
        buffer_add_string(&shop.author.text, "no option");
        Variable option = add_literal(&shop.author, OP_STRING);
        invocation_finish(&shop.author, &(Invocation){collect, .count = 1, .operands = {option}});
        workshop_try(workshop_mutator("call"));
    }
    cr_assert(has_word(collect->parameters[0].strings, "generational"));
    cr_assert_null(collect->parameters[1].strings);
}
