/* The IR by example. tests/unit/worker/fuzz/properties_test.c tries it on random programs. */
#include <criterion/criterion.h>

#include "worker/program/encoding.h"
#include "worker/program/lift.h"
#include "worker/program/slice.h"

static Program program;
static Builder builder;
static Buffer script;

#define ADD(opcode, text, ...)                                                                     \
    builder_add(&builder, opcode, text_of(text), (Variable[]){0, ##__VA_ARGS__} + 1,               \
                sizeof((Variable[]){0, ##__VA_ARGS__}) / sizeof(Variable) - 1)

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
    Syntax syntax = {.escaped = text_of("\"\\")};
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
    Variable list = ADD(OP_ARRAY, "", ADD(OP_STRING, "a\"\n"));
    ADD(OP_METHOD, "second", ADD(OP_METHOD, "first", list));
    cr_assert_str_eq(lifted(&program, STYLE_PLAIN),
                     "v1 = [\"a\\x22\\x0a\"]\nv2 = v1.first()\nv3 = v2.second()\n");
    cr_assert_str_eq(lifted(&program, STYLE_READABLE), "[\"a\\x22\\x0a\"].first().second()\n");
}

Test(program, a_body_is_indented_as_its_template_says)
{
    ADD(OP_CLOSURE, "{variable} = fn({p0}):\n    {body}");
    ADD(OP_END, "", ADD(OP_METHOD, "m", ADD(OP_PARAMETER, "")));
    cr_assert_str_eq(lifted(&program, STYLE_PLAIN), "v0 = fn(v1):\n    v2 = v1.m()\n    return v2\n");
}

Test(program, a_slice_with_history_carries_the_calls_on_its_value)
{
    Variable list = ADD(OP_ARRAY, "");
    ADD(OP_METHOD, "unrelated", ADD(OP_ARRAY, ""));
    ADD(OP_METHOD, "change", list);
    cr_assert_str_eq(sliced(list, false), "[]\n");
    cr_assert_str_eq(sliced(list, true), "[].change()\n");
}

Test(program, a_variable_cannot_be_used_outside_its_body)
{
    Error error;
    ADD(OP_CONTROL, "loop:\n  {body}");
    Variable inner = ADD(OP_INTEGER, "1");
    ADD(OP_END, "");
    cr_assert(program_validate(&program, &error));
    ADD(OP_METHOD, "m", inner);
    cr_assert_not(program_validate(&program, &error));
    cr_assert(strstr(error.message, "not in scope"));
}

Test(program, a_number_cannot_smuggle_in_source_text)
{
    Error error;
    ADD(OP_INTEGER, "1; other()");
    cr_assert_not(program_validate(&program, &error));
}

Test(program, an_encoding_of_another_version_is_refused)
{
    Error error;
    ADD(OP_INTEGER, "1");
    program_encode(&program, &script);
    script.data[0]++;
    cr_assert_not(program_decode(&program, text_of_buffer(&script), &error));
    cr_assert(strstr(error.message, "version"), "%s", error.message);
}
