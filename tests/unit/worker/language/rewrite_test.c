#include <criterion/criterion.h>
#include <stdio.h>

#include "common/files.h"
#include "worker/language/language.h"
#include "worker/minimize/minimizer.h"
#include "worker/target/layers.h"
#include "worker/target/paths.h"

static char folder[] = "/tmp/rewrites-XXXXXX";
static Language language;
static Error error;

static void start(void)
{
    cr_assert(mkdtemp(folder));
    setenv("SPECULAR_PATH", folder, true);
}

static void finish(void)
{
    language_free(&language);
    folder_remove(folder, &error);
}

TestSuite(rewrites, .init = start, .fini = finish);

static void put(const char *name, const char *text)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, name);
    cr_assert(file_write(path, text, strlen(text), 0644, &error));
}

static bool read_own(const char *lines)
{
    AUTO_FREE char *text = string_format("[rewrites]\nfind =\n%s", lines);
    put("language.ini", "[language]\ninherits = lua\n");
    put("rewrites.ini", text);
    language_free(&language);
    return language_read(&language, folder, &error);
}

/* The script passes for as long as it has each of the parts between bars, or its twin after a ~. */
static TestResult has_parts(void *parts, Candidate candidate)
{
    for (Text rest = text_of(parts); rest.size > 0;) {
        Text twin = text_split(&rest, '|');
        if (!text_contains(candidate.script, text_split(&twin, '~')) &&
            (twin.size == 0 || !text_contains(candidate.script, twin)))
            return TEST_FAILS;
    }
    return TEST_PASSES;
}

static void expect_rewritten(const char *script, const char *needed, const char *wanted)
{
    Minimizer minimizer = {has_parts, (void *)needed};
    buffer_add_string(&minimizer.script, script);
    minimize_by_rewrites(&minimizer, language.rewrites);
    cr_expect_str_eq(minimizer.script.data, wanted, "%s", minimizer.script.data);
    minimizer_free(&minimizer);
}

Test(rewrites, each_kind_of_hole_takes_what_it_says)
{
    static const char *const cases[][3] = {
        {"f({x})", "f(g(1, ')')) f(1, 2) ff(1) a.f(1)", "<g(1, ')')> f(1, 2) ff(1) a.f(1)"},
        {"f({x:list})", "f() f(1, [2])", "<> <1, [2]>"},
        {"{x:term}.b", "1 + a.c(1 + 2)[0].b", "1 + <a.c(1 + 2)[0]>"},
        {"^v = {x:path}\\n", "v = a.b\nv = a.b()\nw.v = a", "<a.b>\nv = a.b()\nw.v = a"},
        {"= {x:literal}", "a = -1.5e+3; b = b\"\\\"\"; c = d", "a <-1.5e+3>; b <b\"\\\"\">; c = d"},
        {"f({x:numbered})", "f(a) f(a12) '' 'f(a1)'", "f(a) <a12> '' 'f(a1)'"},
        {"[{x:count}]", "[1, 2] [1, (2, 3), 4, 5, 6]", "[1, 2] <5>"},
        {"f({x:length})", "f(\"a\\x00\\n\")", "<3>"},
        {"{x:power}", "1024 4294967296 4294967297", "1024 <32> 4294967297"},
        {"{x:mask}", "18446744073709551615", "<64>"},
        {"^if a:\\n  {x:body}", " if a:\n     b:\n       c\n d\n", " <b:\n   c>\n d\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *lines = string_format("find = %s\nwrite = <{x}>\n", cases[i][0]);
        cr_assert(read_own(lines), "%s", error.message);
        expect_rewritten(cases[i][1], "", cases[i][2]);
    }
}

Test(rewrites, later_steps_share_the_holes_and_can_forbid_it)
{
    cr_assert(read_own("find = ^{v:name} = {c:number}\\n\nwrite = {nothing}\nunless = {v} = 0\n"
                       "also = use({v})\nabove = {A:new} = {c}\nevery = {v}\nwrite = {A}\n"));
    expect_rewritten("a = 1\r\nb = 2\r\n  use(a) A ab \"a\"\r\nuse(b) b = 0\r\n", "B = 1",
                     "b = 2\r\n  B = 1\n  use(B) A ab \"B\"\r\nuse(b) b = 0\r\n");
}

Test(rewrites, the_first_choice_that_passes_is_kept_and_a_cycle_ends)
{
    cr_assert(read_own("find = a\nwrite = b\nwrite = c\nwrite = d\n"));
    expect_rewritten("a", "c", "c");
    expect_rewritten("a", "a", "a");
    cr_assert(read_own("find = a\nwrite = b\nfind = b\nwrite = a\n"));
    expect_rewritten("a", "", "b");
}

Test(rewrites, a_mistake_names_its_file_and_line)
{
    static const char *const cases[][2] = {
        {"write = a\n", "rewrites.ini:3: a rewrite begins with 'find'"},
        {"find = {a:nam}\n", "did you mean 'name'"},
        {"find = a\nwrite = {b}\n", "rewrites.ini:4: no pattern before this line has the hole {b}"},
        {"find = a\nevery = {b}\nalso = a\nwrite = {b}\n", "has the hole {b}"},
        {"find = a\nwrite =\n", "{nothing} stands for none"},
        {"find = a\nwrote = b\n", "did you mean 'write'"},
        {"find = a\nunless = b\nwrite = c\n", "cannot follow 'unless'"},
        {"find = a {b:body}\n", "must follow a \\n"},
        {"find = {b:new}\n", "not searched for"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_not(read_own(cases[i][0]), "%s", cases[i][0]);
        cr_expect(strstr(error.message, cases[i][1]), "%s", error.message);
    }
}

Test(rewrites, an_heir_and_a_dialect_add_theirs_and_a_build_holds_them_all)
{
    put("language.ini", "[language]\ninherits = lua\n");
    put("rewrites.ini", "[rewrites]\nfind = own\nwrite = heir\n");
    put("dialect.ini", "[rewrites]\nfind = heir\nwrite = dialect\n");
    AUTO_FREE char *dialect = string_format("%s/dialect.ini", folder);
    AUTO_FREE char *merged = string_format("%s/merged", folder);
    Layers layers;
    cr_assert(layers_read(&layers, folder, dialect, &error) &&
              layers_write(&layers, merged, &error) && language_read(&language, merged, &error));
    layers_free(&layers);
    expect_rewritten("_ = f(own)\n", "f(", "f(dialect)\n");
    cr_assert(remove(dialect) == 0 && read_own(""));
    expect_rewritten("_ = f(own)\n", "f(", "_ = f(own)\n");
}

Test(rewrites, each_shipped_language_undoes_its_own_templates)
{
    static const char *const cases[][4] = {
        {"ruby",
         "array1 = [0]\nproc2 = proc do |v3, v4|\n  array1.clear()\nend\nv5 = \"a\"\n"
         "array1.at(Class.new { define_method(:\"to_int\") { |*a| proc2.call(*a) } }.new, v5)\n",
         "array1 = |array1.clear|array1.at(|:to_int~:\"to_int",
         "array1 = [0]\nx = Object.new\nx.define_singleton_method(:to_int) do\n  array1.clear\n"
         "end\narray1.at(x, \"a\")\n"},
        {"javascript",
         "var function1 = function (v2, v3) {\n  gc();\n};\nvar v4 = Math;\n"
         "v4.abs(({ valueOf() { return function1(...arguments); } }));\n",
         "gc()|abs(", "Math.abs({\n  valueOf: function () {\n    gc();\n  }\n});\n"},
        {"lua",
         "function1 = function(v2, v3)\n  _ = g()\nend\nv4 = 9223372036854775807\n"
         "_ = table.move(setmetatable({}, { [\"__index\"] = function1 }), v4)\n",
         "g()|table.move",
         "table.move(setmetatable({}, { __index = function()\n  g()\nend }), math.maxinteger)\n"},
        {"php",
         "<?php\n$class1 = SplStack::class;\n$stack2 = new ($class1)();\n"
         "$closure3 = function ($v4 = null, $v5 = null) use (&$stack2) {\n    $stack2->pop();\n};\n"
         "if (!class_exists('Hookcount', false)) {\n    class Hookcount {\n"
         "        function __construct(public $f) {}\n"
         "        function count(...$a) { return ($this->f)(...$a); }\n    }\n}\n"
         "$object6 = new Hookcount($closure3);\n$stack2->push($object6);\n",
         "new |function count|$stack2->pop|$stack2->push|SplStack|&$stack2~global $stack2",
         "<?php\n$stack2 = new SplStack();\nclass A {\n    function count() {\n"
         "        global $stack2;\n        $stack2->pop();\n    }\n}\n$stack2->push(new A());\n"},
        {"tcl", "set v1 \"a\"\nset list2 [list 0 1]\nset _ [lsort $v1 $list2]\n", "lsort",
         "lsort a {0 1}\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *shipped = paths_find(PLACE_LANGUAGES, cases[i][0]);
        language_free(&language);
        cr_assert(language_read(&language, shipped, &error), "%s", error.message);
        expect_rewritten(cases[i][1], cases[i][2], cases[i][3]);
    }
}

static TestResult is_large(void *context, Candidate candidate)
{
    (void)context;
    const char *number = strchr(candidate.script.bytes, '(') + 1;
    return strtoull(number, NULL, 10) > 300 && strlen(strchr(number, '"')) > strlen("\"a\")")
               ? TEST_PASSES
               : TEST_FAILS;
}

Test(rewrites, numbers_become_small_and_round_and_strings_plain)
{
    Minimizer minimizer = {is_large};
    buffer_add_string(&minimizer.script, "f32(48211, -77, 7, 1.55, 0x55, \"B576\")");
    minimize_literals(&minimizer);
    cr_expect_str_eq(minimizer.script.data, "f32(1000, -1, 7, 1.55, 0x55, \"abcd\")");
    minimizer_free(&minimizer);
}
