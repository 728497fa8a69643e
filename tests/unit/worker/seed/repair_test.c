/* Each rule of repair, on real interpreters. */
#include <criterion/criterion.h>

#include "tests/unit/worker/seed/seed_fixture.h"
#include "worker/generate/values.h"
#include "worker/mutate/repair.h"

static void open_target(const char *target)
{
    sowing_open(target);
    author_start(&shop.author, &shop.trial.draft);
}

static void open_quickjs(void)
{
    open_target("quickjs");
}

TestSuite(repair, .init = open_quickjs, .fini = sowing_close);

static Variable add(Opcode opcode, const char *text, const Variable *operands, size_t count)
{
    return builder_add(&shop.author.builder, opcode, text_of(text), operands, count);
}

static Variable literal(Opcode opcode, const char *text)
{
    buffer_clear(&shop.author.text);
    buffer_add_string(&shop.author.text, text);
    return add_literal(&shop.author, opcode);
}

static bool draft_runs(void)
{
    trial_prepare(&shop.trial, &shop.lab, &shop.rng);
    shop.run.milliseconds = LAB_PATIENT_MILLISECONDS;
    lab_run(&shop.lab, &shop.run, 1);
    repairs_offer(shop.author.repairs, &shop.trial);
    return shop.run.outcome == OUTCOME_RETURNED;
}

/* The script that runs, or NULL if repair gives up. */
static const char *repair_draft(const char *error)
{
    cr_assert_not(draft_runs());
    cr_assert(strstr(buffer_string(&shop.run.error), error), "%s", shop.run.error.data);
    for (int attempts = 1;
         mutator_write(workshop_mutator("repair"), &shop.author, &shop.trial.draft); attempts++) {
        cr_assert_leq(attempts, REPAIR_ATTEMPTS_MAX);
        if (draft_runs())
            return draft_script();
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
    const char *script = repair_draft("ReferenceError");
    assert_holds(script, "var missing = ");
    assert_holds(script, "String(missing);");
}

Test(repair, an_argument_gets_the_type_that_the_error_names)
{
    Variable reflect = add(OP_GLOBAL, "Reflect", NULL, 0);
    add(OP_METHOD, "ownKeys", (Variable[]){reflect, literal(OP_INTEGER, "7")}, 2);
    assert_holds(repair_draft("not an object"), "Reflect.ownKeys(v");
}

Test(repair, common_types_are_tried_where_the_error_names_none)
{
    add(OP_SOURCE, "{0}.valueOf();", (Variable[]){literal(OP_NIL, "")}, 1);
    const char *script = repair_draft("TypeError");
    assert_holds(script, ".valueOf();");
    cr_assert_null(strstr(script, "null.valueOf"));
}

Test(repair, a_number_shrinks_into_its_range)
{
    add(OP_METHOD, "toFixed", (Variable[]){literal(OP_INTEGER, "0"), literal(OP_INTEGER, "-4096")},
        2);
    assert_holds(repair_draft("RangeError"), ".toFixed(40)");
}

Test(repair, a_broken_uri_is_replaced)
{
    add(OP_FUNCTION, "decodeURI", (Variable[]){literal(OP_STRING, "%E0%")}, 1);
    assert_holds(repair_draft("URIError"), "decodeURI(\"a/b%20c\")");
}

Test(repair, a_statement_that_no_rule_fits_is_deleted)
{
    add(OP_SOURCE, "throw {0};", (Variable[]){add(OP_FRAGMENT, "new Error('odd')", NULL, 0)}, 1);
    add(OP_SOURCE, "Math.abs(1);", NULL, 0);
    const char *script = repair_draft("odd");
    cr_assert_str_eq(script ? script : "", "Math.abs(1);\n");
}

Test(repair, what_cannot_be_mended_is_given_up)
{
    add(OP_SOURCE, "throw new TypeError({0});", (Variable[]){literal(OP_STRING, "always")}, 1);
    cr_assert_null(repair_draft("always"));
}

/* The other languages' patterns: only the rule that they name leaves the statement in place. */
static void assert_mended(const char *statement, Variable hole, const char *error, const char *part)
{
    add(OP_SOURCE, statement, &hole, 1);
    assert_holds(repair_draft(error), part);
    author_start(&shop.author, &shop.trial.draft);
}

static Variable missing(void)
{
    return add(OP_NAME, "missing", NULL, 0);
}

TestSuite(repair_elsewhere, .fini = sowing_close);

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
