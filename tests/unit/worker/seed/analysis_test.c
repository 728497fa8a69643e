/* What is known of a seed once it is imported. */
#include <criterion/criterion.h>

#include "tests/unit/worker/seed_fixture.h"

TestSuite(analysis, .fini = seed_fixture_close);

/* Of the first such name, or NULL if there is none. */
static const char *type_of_name(const Program *program, const char *name, bool is_top_level)
{
    for (Variable at = 0; at < program_length(program);
         at = (is_top_level ? program_statement_end(program, at) : at) + 1)
        if (program_opcode(program, at) == OP_NAME &&
            text_equals(program_text(program, at), text_of(name)))
            return fixture.model->types[program_type(program, at)].name;
    return NULL;
}

static void assert_only_taken_is_live(const char *target, const char *script, const char *type)
{
    seed_fixture_open(target);
    const Program *program = import_seed(script);
    cr_assert_str_eq(type_of_name(program, "taken", true), type);
    cr_assert_null(type_of_name(program, "missed", true));
}

Test(analysis, a_variable_of_a_branch_not_taken_is_not_live_in_javascript)
{
    assert_only_taken_is_live(
        "quickjs", "if ([].length) { var missed = 1; } else { var taken = new Date(0); }\n",
        "Date");
}

Test(analysis, a_variable_of_a_branch_not_taken_is_not_live_in_python)
{
    assert_only_taken_is_live("micropython", "if []:\n  missed = 1\nelse:\n  taken = {1}\n", "set");
}

Test(analysis, a_variable_of_a_branch_not_taken_is_not_live_in_ruby)
{
    assert_only_taken_is_live("mruby", "if [].any? then missed = 1 else taken = Time.at(0) end\n",
                              "Time");
}

Test(analysis, a_function_that_never_ran_has_types_from_its_operators_and_methods)
{
    seed_fixture_open("quickjs");
    const Program *program = import_seed("function idle(count, title, word, list) {\n"
                                         "  count = count * 3;\n"
                                         "  title = title + 'Dr';\n"
                                         "  var isLong = word.toUpperCase() === title, unused;\n"
                                         "  var fresh = [list.pop()];\n"
                                         "  return 0;\n"
                                         "}\n");
    cr_assert_str_eq(type_of_name(program, "count", false), "integer");
    cr_assert_str_eq(type_of_name(program, "title", false), "string");
    cr_assert_str_eq(type_of_name(program, "word", false), "string");
    cr_assert_str_eq(type_of_name(program, "list", false), "Array");
    cr_assert_str_eq(type_of_name(program, "fresh", false), "Array");
}

Test(analysis, a_function_that_never_ran_has_types_from_the_calls_of_another_seed)
{
    seed_fixture_open("mruby");
    import_seed("'left'.ljust(9, '*')\n");
    const Program *program = import_seed("def idle(text, width, filler)\n"
                                         "  padded = text.ljust(width, filler)\n"
                                         "  nil\n"
                                         "end\n");
    cr_assert_str_eq(type_of_name(program, "width", false), "Integer");
    cr_assert_str_eq(type_of_name(program, "filler", false), "String");
    cr_assert_str_eq(type_of_name(program, "padded", false), "String");
}

Test(analysis, a_block_that_ran_has_the_types_of_its_parameters)
{
    seed_fixture_open("mruby");
    const Program *program = import_seed("{ 1.5 => :a }.each { |key, value| nil }\n");
    cr_assert_str_eq(type_of_name(program, "key", false), "Float");
    cr_assert_str_eq(type_of_name(program, "value", false), "Symbol");
}

Test(analysis, a_seed_teaches_signatures_strings_and_the_members_that_it_does_not_use)
{
    seed_fixture_open("mruby");
    import_seed(
        "def helper; end\nhelper\nTime.at(0).year\n[7].pack('N2'.chop)\n'a-b'.split('-')\n");
    Attribute *split = attribute_named("String", "method", "split");
    cr_assert_eq(arrlen(split->signatures.all), 1);
    cr_assert_str_eq(fixture.model->types[split->signatures.all[0]->result].name, "Array");
    cr_assert(text_equals(split->constraints.parameters[0].strings[0], text_of("-")));
    cr_assert(attribute_named("Time", "method", "yday")->is_usable);
    cr_assert_not(attribute_named("Object", "method", "helper")->is_usable);
}

static void assert_still_runs(const char *target, const char *script)
{
    seed_fixture_open(target);
    const Program *program = import_seed(script);
    size_t bodies = 0;
    array_each (instruction, program->instructions)
        bodies += opcode_is(instruction->opcode, OPENS_BODY);
    cr_assert_gt(bodies, 0, "it fell back on plain text");
    cr_assert_eq(runner_try(fixture.runner, program, RUN_FRESH)->outcome, OUTCOME_RETURNED);
}

Test(analysis, ruby_keeps_its_braces_heredocs_and_order_of_evaluation)
{
    assert_still_runs("mruby", "def show(x)\n  text = <<END\n  a #{x} {0}\nEND\n  text\nend\n"
                               "i = 0\ni += 1 while i < 3\nnothing = nil\n"
                               "raise 'eager' if nothing && nothing.size\n"
                               "raise 'changed' unless show(i) == \"  a 3 \\x7b0}\\n\"\n");
}

Test(analysis, python_keeps_its_indentation_and_long_strings)
{
    assert_still_runs("micropython",
                      "class A:\n\tdef f(self, n):\n\t\tif n: return '''a\n  {body}'''\n"
                      "\t\telse:\n\t\t\treturn [k for k in (1,\n 2)]\n"
                      "assert A().f(1) == 'a\\n  \\x7bbody}' and A().f(0) == [1, 2]\n");
}

Test(analysis, lua_keeps_its_several_results)
{
    assert_still_runs("lua", "local function two() return 1, 2 end\n"
                             "local t = {two()}\nif #t ~= 2 then error('lost') end\n");
}
