/* Which programs are kept, on the real mruby. */
#include <criterion/criterion.h>

#include "tests/unit/worker/fuzzer_fixture.h"

TestSuite(evaluate, .init = open_mruby, .fini = fixture_close);

Test(evaluate, a_new_type_is_kept_described_and_spliced)
{
    TypeId enumerator = type_named("Enumerator");
    cr_assert_not(can_make(&fixture.generator, enumerator));
    explore("each_line", OP_NIL, NULL);
    cr_assert(fixture.model->types[enumerator].is_described);
    cr_assert_eq(fixture.model->types[enumerator].programs, 1);

    start_mutant();
    Variable value = make_value(&fixture.generator, enumerator, NULL);
    runner_find_types(fixture.runner, fixture.model, &fixture.testcase.mutant.program, 0);
    cr_assert_eq(program_type(&fixture.testcase.mutant.program, value), enumerator);
}

Test(evaluate, a_program_that_raises_is_kept_for_its_edges_but_is_no_parent)
{
    explore("*", OP_INTEGER, "-1");
    const Record *last = arrlast(fixture.fake_sync.records);
    cr_assert(last->kind == RECORD_PROGRAM && last->program.raises);
    cr_assert_null(corpus_pick_parent(fixture.state.corpus, &fixture.rng));
}
