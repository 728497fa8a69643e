/* SoFi's five mutations, on the real mruby. */
#include <criterion/criterion.h>
#include <fnmatch.h>

#include "tests/unit/worker/seed_fixture.h"

enum { DRAWS = 3000, PATIENT_DRAWS = 300 * 1000 };

static void open_with_seeds(void)
{
    seed_fixture_open("mruby");
}

TestSuite(seed_mutators, .init = open_with_seeds, .fini = seed_fixture_close);

/* Whether the mutator writes a script that matches a pattern and runs to its end. */
static bool writes(const char *mutator, const char *pattern)
{
    for (int i = 0; i < PATIENT_DRAWS; i++)
        if (mutator_write(fixture_mutator(mutator), &fixture.generator, &fixture.testcase.mutant) &&
            fnmatch(pattern, mutant_script(), FNM_EXTMATCH) == 0 &&
            runner_try(fixture.runner, &fixture.testcase.mutant.program, RUN_FRESH)->outcome ==
                OUTCOME_RETURNED)
            return true;
    return false;
}

Test(seed_mutators, a_constant_changes_inside_a_block)
{
    import_seed("[nil].each { |x| x.to_a.first(77) }\n");
    cr_assert(writes("seed constant", "*each*x.to_a*first(255)*"));
}

Test(seed_mutators, an_expression_gives_way_to_a_live_variable_of_its_type)
{
    import_seed("def shout(word)\n  puts_it = 12.to_s\n  nil\nend\nshout('a')\n");
    cr_assert(writes("seed expression", "*puts_it = word\n*"));
}

Test(seed_mutators, a_member_that_the_seed_never_uses_is_called_inside_a_method)
{
    import_seed("def look(moment)\n  nil\nend\nlook(Time.at(0))\n");
    cr_assert(writes("seed member", "def look(moment)\n*= moment.yday()\n*end\n*"));
}

Test(seed_mutators, a_method_never_gets_a_variable_from_outside_it)
{
    import_seed("outer = 'a'\ndef look(inner)\n  inner.size\nend\nlook([])\n");
    for (int i = 0; i < DRAWS; i++) {
        if (!mutator_write(fixture_mutator("seed member"), &fixture.generator,
                           &fixture.testcase.mutant))
            continue;
        const char *method = strstr(mutant_script(), "def look");
        const char *use = strstr(method, "outer");
        /* A splice brings its own. */
        cr_assert(!use || use > strstr(method, "\nend\n") || strncmp(use, "outer = ", 8) == 0, "%s",
                  method);
    }
}

Test(seed_mutators, a_statement_of_another_seed_is_bound_to_live_variables)
{
    import_seed("theirs = [3, 1]\ntheirs.rotate!(1)\n");
    import_seed("[[5, 6]].each { |ours| ours.size }\n");
    cr_assert(writes("seed statement", "*|ours|*ours.rotate!(1)*"));
}

Test(seed_mutators, a_value_of_one_seed_flows_into_another_that_has_the_same_name)
{
    import_seed("list = [5, 6]\nlist.push(7)\n");
    import_seed("list = [3, 1]\nlist.rotate!(1)\n");
    cr_assert(writes("seed fusion", "*push(7)\n*v+([0-9]) = list\n*3, 1]\n*v+([0-9]).rotate!(1)*"));
}

Test(seed_mutators, an_uncalled_function_is_called_with_the_types_that_it_needs)
{
    import_seed("def idle(text, count)\n  text.upcase\n  count / 2\nend\n");
    cr_assert(writes("seed function", "*= idle(\"*\", +([0-9]))\n"));
}

Test(seed_mutators, every_mutator_keeps_a_seed_valid)
{
    import_seed(
        "class Box\n  def initialize(items) @items = items end\n"
        "  def each; @items.each { |item| yield item, item.to_s } end\nend\n"
        "def idle(a) a + 1 end\nall = {}\n"
        "Box.new([1, 2.5]).each do |item, name|\n  all[name] = item > 1 ? item : -item\nend\n");
    import_seed("words = %w[a b].map(&:upcase)\nbegin\n  words.fetch(9)\nrescue IndexError => e\n"
                "  e.message.size\nend\n");
    fixture_fuzz(DRAWS / 10);
    for (size_t i = 0; i < 10 * DRAWS; i++)
        if (mutator_write(&mutators[i % MUTATOR_COUNT], &fixture.generator,
                          &fixture.testcase.mutant))
            mutant_script();
}
