/* The IR by example. tests/unit/worker/mutate/properties_test.c tries it on random programs. */
#include <criterion/criterion.h>

#include "worker/program/encoding.h"
#include "worker/program/lift.h"
#include "worker/program/slice.h"

static Program program;
static Builder builder;
static Buffer script;
static bool names_subjects;

static Variable add(Opcode opcode, const char *text)
{
    return builder_add(&builder, opcode, text_of(text), NULL, 0);
}

static Variable add_on(Opcode opcode, const char *text, Variable operand)
{
    return builder_add(&builder, opcode, text_of(text), &operand, 1);
}

static void start(void)
{
    builder_start(&builder, &program);
}

static void finish(void)
{
    builder_free(&builder);
    program_free(&program);
    buffer_free(&script);
}

TestSuite(program, .init = start, .fini = finish);

static const char *lifted(const Program *subject, Style style)
{
    Syntax syntax = {.escaped = text_of("\"\\"), .names_subjects = names_subjects};
    syntax.templates[OP_MAP] = text_of("{{args}}");
    syntax.glue[GLUE_COMMA] = text_of(",");
    syntax.glue[GLUE_PAIR] = text_of("{0}: {1}");
    syntax.templates[OP_INTEGER] = text_of("{text}");
    syntax.templates[OP_STRING] = text_of("\"{text}\"");
    syntax.templates[OP_ARRAY] = text_of("[{args}]");
    syntax.templates[OP_METHOD] = text_of("{0}.{text}({args})");
    syntax.glue[GLUE_VARIABLE] = text_of("{text}");
    syntax.glue[GLUE_DEFINE] = text_of("{variable} = {value}");
    syntax.glue[GLUE_DISCARD] = text_of("{value}");
    syntax.glue[GLUE_GROUP] = text_of("({value})");
    syntax.glue[GLUE_RETURN] = text_of("return {0}");
    syntax.glue[GLUE_ESCAPE] = text_of("\\x{text}");
    Lifter lifter = {&syntax, style};
    lift_program(&lifter, subject, &script);
    return buffer_string(&script);
}

static const char *sliced(Variable at, bool history)
{
    Program slice = {0};
    Selection selection;
    Renaming renaming;
    slice_backward(&program, at, history, selection);
    builder_start(&builder, &slice);
    slice_copy(&builder, &program, selection, renaming);
    lifted(&slice, STYLE_READABLE);
    program_free(&slice);
    return buffer_string(&script);
}

Test(program, a_plain_script_names_every_result_and_a_readable_one_does_not)
{
    Variable list = add_on(OP_ARRAY, "", add(OP_STRING, "a\"\n"));
    add_on(OP_METHOD, "second", add_on(OP_METHOD, "first", list));
    cr_assert_str_eq(lifted(&program, STYLE_PLAIN),
                     "v1 = [\"a\\x22\\x0a\"]\nv2 = v1.first()\nv3 = v2.second()\n");
    cr_assert_str_eq(lifted(&program, STYLE_READABLE), "[\"a\\x22\\x0a\"].first().second()\n");
}

Test(program, a_collection_that_is_a_key_is_named_where_subjects_are)
{
    names_subjects = true;
    Variable pair[] = {add(OP_ARRAY, ""), add(OP_INTEGER, "1")};
    builder_add(&builder, OP_MAP, NO_TEXT, pair, 2);
    cr_assert_str_eq(lifted(&program, STYLE_READABLE), "v0 = []\n{v0: 1}\n");
}

Test(program, a_language_of_words_reads_its_variables_and_has_no_commas)
{
    Syntax syntax = {.escaped = NO_TEXT};
    syntax.templates[OP_ARRAY] = text_of("[list {args}]");
    syntax.glue[GLUE_VARIABLE] = text_of("{text}");
    syntax.glue[GLUE_READ] = text_of("${value}");
    syntax.glue[GLUE_DEFINE] = text_of("set {variable} {value}");
    Variable empty = add(OP_ARRAY, "");
    Variable pair = builder_add(&builder, OP_ARRAY, NO_TEXT, (Variable[]){empty, empty}, 2);
    add_on(OP_STATEMENT, "lappend {n0} {0}", pair);
    lift_program(&(Lifter){&syntax}, &program, &script);
    cr_assert_str_eq(script.data, "set v0 [list ]\nset v1 [list $v0 $v0]\nlappend v1 $v1\n");
}

Test(program, one_that_is_too_long_is_lifted_as_an_empty_one)
{
    for (int i = 0; i < INSTRUCTIONS_MAX; i++)
        add(OP_STATEMENT, "pass");
    cr_assert_eq(strlen(lifted(&program, STYLE_PLAIN)), INSTRUCTIONS_MAX * strlen("pass\n"));
    add(OP_STATEMENT, "pass");
    cr_assert_str_empty(lifted(&program, STYLE_PLAIN));
}

Test(program, a_body_is_indented_as_its_template_says)
{
    add(OP_CLOSURE, "{variable} = fn({p0}):\n    {body}");
    add_on(OP_END, "", add_on(OP_METHOD, "m", add(OP_PARAMETER, "")));
    cr_assert_str_eq(lifted(&program, STYLE_PLAIN),
                     "v0 = fn(v1):\n    v2 = v1.m()\n    return v2\n");
}

Test(program, a_slice_with_history_carries_the_calls_on_its_value)
{
    Variable list = add(OP_ARRAY, "");
    add_on(OP_METHOD, "unrelated", add(OP_ARRAY, ""));
    add_on(OP_METHOD, "change", list);
    cr_assert_str_eq(sliced(list, false), "[]\n");
    cr_assert_str_eq(sliced(list, true), "[].change()\n");
}

Test(program, a_variable_cannot_be_used_outside_its_body)
{
    Error error;
    add(OP_CONTROL, "loop:\n  {body}");
    Variable inner = add(OP_INTEGER, "1");
    add(OP_END, "");
    cr_assert(program_validate(&program, &error));
    add_on(OP_METHOD, "m", inner);
    cr_assert_not(program_validate(&program, &error));
    cr_assert(strstr(error.message, "not in scope"));
}

Test(program, a_number_cannot_smuggle_in_source_text)
{
    Error error;
    add(OP_INTEGER, "1; other()");
    cr_assert_not(program_validate(&program, &error));
}

/* Stores hold these numbers, so a new opcode goes at the end. */
Test(program, opcodes_keep_their_numbers)
{
    Text names = text_of(
        "integer big_integer float string bytes symbol boolean nil global module array map range "
        "property constant setter method static_method constructor call borrowed_method function "
        "index set_index unary binary compare ternary reassign update dup eval print splat keyword "
        "block_argument hook subclass_hook further_hook expression statement control closure "
        "parameter end source fragment name body closed_body uncalled");
    for (Opcode opcode = 0; names.size > 0; opcode++)
        cr_assert_eq(opcode_named(text_split(&names, ' ')), opcode, "number %d has moved", opcode);
}

Test(program, an_encoding_of_another_version_is_refused)
{
    Error error;
    add(OP_INTEGER, "1");
    program_encode(&program, &script);
    script.data[0]++;
    cr_assert_not(program_decode(&program, text_of_buffer(&script), &error));
    cr_assert(strstr(error.message, "version"), "%s", error.message);
}
