/* Each rule of repair, on real interpreters. */
#include <criterion/criterion.h>

#include "tests/unit/worker/seed_fixture.h"
#include "worker/mutate/repair.h"

static void open_target(const char *target)
{
    seed_fixture_open(target);
    start_mutant();
}

static void open_quickjs(void)
{
    open_target("quickjs");
}

TestSuite(repair, .init = open_quickjs, .fini = seed_fixture_close);

static Variable add(Opcode opcode, const char *text, const Variable *operands, size_t count)
{
    return builder_add(&fixture.generator.builder, opcode, text_of(text), operands, count);
}

static bool mutant_runs(void)
{
    testcase_prepare(&fixture.testcase, fixture.runner, &fixture.rng);
    fixture.run.request.milliseconds = RUNNER_LONG_MILLISECONDS;
    runner_run(fixture.runner, &fixture.run, 1);
    repairs_offer(fixture.generator.repairs, &fixture.testcase);
    return fixture.run.outcome == OUTCOME_RETURNED;
}

/* The script that runs, or NULL if repair gives up. */
static const char *repair_mutant(const char *error)
{
    cr_assert_not(mutant_runs());
    cr_assert(strstr(buffer_string(&fixture.run.error), error), "%s", fixture.run.error.data);
    for (int attempts = 1;
         mutator_write(fixture_mutator("repair"), &fixture.generator, &fixture.testcase.mutant);
         attempts++) {
        cr_assert_leq(attempts, REPAIR_ATTEMPTS_MAX);
        if (mutant_runs())
            return mutant_script();
    }
    return NULL;
}

static void assert_holds(const char *script, const char *part)
{
    cr_assert(script && strstr(script, part), "no %s in %s", part, script ? script : "nothing");
}

Test(repair, a_missing_variable_is_declared)
{
    add(OP_SOURCE, "String({0});", (Variable[]){add(OP_NAME, "missing", NULL, 0)}, 1);
    const char *script = repair_mutant("ReferenceError");
    assert_holds(script, "var missing = ");
    assert_holds(script, "String(missing);");
}

/* A statement of a seed, since no other program is repaired. */
static void add_in_seed(Opcode opcode, const char *text, const Variable *operands, size_t count)
{
    add(OP_SOURCE, "0;", NULL, 0);
    add(opcode, text, operands, count);
}

Test(repair, a_program_that_comes_of_no_seed_is_left_alone)
{
    add(OP_FUNCTION, "decodeURI", (Variable[]){literal(OP_STRING, "%E0%")}, 1);
    cr_assert_null(repair_mutant("URIError"));
}

Test(repair, an_argument_gets_the_type_that_the_error_names)
{
    Variable reflect = add(OP_GLOBAL, "Reflect", NULL, 0);
    add_in_seed(OP_METHOD, "ownKeys", (Variable[]){reflect, literal(OP_INTEGER, "7")}, 2);
    assert_holds(repair_mutant("not an object"), "Reflect.ownKeys(v");
}

Test(repair, common_types_are_tried_where_the_error_names_none)
{
    add(OP_SOURCE, "{0}.valueOf();", (Variable[]){literal(OP_NIL, "")}, 1);
    const char *script = repair_mutant("TypeError");
    assert_holds(script, ".valueOf();");
    cr_assert_null(strstr(script, "null.valueOf"));
}

Test(repair, a_number_shrinks_into_its_range)
{
    add_in_seed(OP_METHOD, "toFixed",
                (Variable[]){literal(OP_INTEGER, "0"), literal(OP_INTEGER, "-4096")}, 2);
    assert_holds(repair_mutant("RangeError"), ".toFixed(40)");
}

Test(repair, a_broken_uri_is_replaced)
{
    add_in_seed(OP_FUNCTION, "decodeURI", (Variable[]){literal(OP_STRING, "%E0%")}, 1);
    assert_holds(repair_mutant("URIError"), "decodeURI(\"a/b%20c\")");
}

Test(repair, a_statement_that_no_rule_fits_is_deleted)
{
    add(OP_SOURCE, "throw {0};", (Variable[]){add(OP_FRAGMENT, "new Error('odd')", NULL, 0)}, 1);
    add(OP_SOURCE, "Math.abs(1);", NULL, 0);
    const char *script = repair_mutant("odd");
    cr_assert_str_eq(script ? script : "", "Math.abs(1);\n");
}

Test(repair, what_cannot_be_mended_is_given_up)
{
    add(OP_SOURCE, "throw new TypeError({0});", (Variable[]){literal(OP_STRING, "always")}, 1);
    cr_assert_null(repair_mutant("always"));
}

/* The other languages' patterns: only the rule that they name leaves the statement in place. */
static void assert_mended(const char *statement, Variable hole, const char *error, const char *part)
{
    add(OP_SOURCE, statement, &hole, 1);
    assert_holds(repair_mutant(error), part);
    start_mutant();
}

static Variable missing(void)
{
    return add(OP_NAME, "missing", NULL, 0);
}

TestSuite(repair_elsewhere, .fini = seed_fixture_close);

Test(repair_elsewhere, ruby_mends_a_name_a_type_and_a_range)
{
    open_target("mruby");
    assert_mended("[{0}]", missing(), "missing", "missing = ");
    assert_mended("[1].first({0})", literal(OP_STRING, "a"), "TypeError", "[1].first(");
    assert_mended("[1, 2].fetch({0})", literal(OP_INTEGER, "4096"), "IndexError", ".fetch(0)");
}

Test(repair_elsewhere, python_mends_a_name_a_type_a_range_and_an_encoding)
{
    open_target("micropython");
    assert_mended("[{0}]", missing(), "NameError", "missing = ");
    assert_mended("range({0})", literal(OP_STRING, "a"), "TypeError", "range(");
    assert_mended("'abcde'[{0}]", literal(OP_INTEGER, "4096"), "IndexError", "'abcde'[4]");
    assert_mended("{0}.decode()", literal(OP_BYTES, "\xff"), "UnicodeError", "a/b%20c");
}

Test(repair_elsewhere, lua_mends_a_type_a_range_and_a_pattern)
{
    open_target("lua");
    assert_mended("string.rep('a', {0})", literal(OP_BOOLEAN, "true"), "expected", "string.rep(");
    assert_mended("string.char({0})", literal(OP_INTEGER, "4096"), "range", "string.char(40)");
    assert_mended("string.find('a', {0})", literal(OP_STRING, "[a"), "malformed", "a/b%20c");
}
