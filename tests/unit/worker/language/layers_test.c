#include <criterion/criterion.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "worker/language/language.h"
#include "worker/language/seed_config.h"
#include "worker/target/layers.h"

#define HEIR "[language]\ninherits = lua\n"

static char folder[] = "/tmp/layers-XXXXXX";
static Language language;
static Error error;

static void start(void)
{
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    setenv("SPECULAR_PATH", folder, true);
}

static void finish(void)
{
    language_free(&language);
    folder_remove(folder, &error);
}

TestSuite(layers, .init = start, .fini = finish);

static void put(const char *owner, const char *name, const char *text)
{
    AUTO_FREE char *path = string_format("%s/%s", owner, name);
    cr_assert(folder_make(owner, &error) && file_write(path, text, strlen(text), 0644, &error));
}

static bool try_read(const char *name, const char *dialect)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, name);
    language_free(&language);
    return language_read_with_dialect(&language, path, dialect, &error);
}

static void read_own(const char *text)
{
    put("own", "language.ini", text);
    cr_assert(try_read("own", NULL), "%s", error.message);
}

static void expect_mistake(const char *text, const char *message)
{
    put("own", "language.ini", text);
    cr_expect_not(try_read("own", NULL), "%s", text);
    cr_expect(strstr(error.message, message), "%s", error.message);
}

static size_t count_forms(Opcode opcode, const char *part)
{
    size_t count = 0;
    array_each (form, language.forms)
        count += form->opcode == opcode && text_contains(form->text, text_of(part));
    return count;
}

Test(layers, a_key_replaces_the_inherited_one_and_a_form_adds_to_them)
{
    read_own(HEIR);
    size_t statements = count_forms(OP_STATEMENT, "");
    read_own(HEIR "[glue]\ntrue = yes\n[templates]\nnil = none\nprint =\n"
                  "[reflection]\nstate =\n[forms]\nstatement = own {0}\n");
    cr_expect_str_eq(language.syntax.glue[GLUE_TRUE].bytes, "yes");
    cr_expect_str_eq(language.syntax.glue[GLUE_FALSE].bytes, "false");
    cr_expect_str_eq(language.syntax.templates[OP_NIL].bytes, "none");
    cr_expect_not(syntax_has(&language.syntax, OP_PRINT));
    cr_expect_eq(language.queries[QUERY_STATE].size, 0);
    cr_expect(statements > 0 && count_forms(OP_STATEMENT, "") == statements + 1);
}

Test(layers, inherited_forms_are_dropped_by_their_text_or_all_at_once)
{
    read_own(HEIR);
    size_t expressions = count_forms(OP_EXPRESSION, "");
    size_t dropped = count_forms(OP_EXPRESSION, "coroutine");
    read_own(HEIR "[without]\nform = coroutine\n[forms]\nstatement =\nstatement = coroutine()\n");
    cr_expect(dropped > 0 && count_forms(OP_EXPRESSION, "") == expressions - dropped);
    cr_expect(count_forms(OP_STATEMENT, "") == 1 && count_forms(OP_STATEMENT, "coroutine()") == 1);
}

Test(layers, a_dialect_lies_over_the_one_it_inherits_and_over_every_language)
{
    put("middle", "language.ini", HEIR "[glue]\ntrue = middle\nfalse = middle\nempty = middle\n");
    put("own", "language.ini", "[language]\ninherits = middle\n");
    put("base", "target.ini", "");
    put("base", DIALECT_FILE, "[glue]\nfalse = base\nempty = base\n");
    put("top", DIALECT_FILE, "[language]\ninherits = base\n[glue]\nempty = top\n");
    cr_assert(try_read("own", "top/" DIALECT_FILE), "%s", error.message);
    cr_expect_str_eq(language.syntax.glue[GLUE_TRUE].bytes, "middle");
    cr_expect_str_eq(language.syntax.glue[GLUE_FALSE].bytes, "base");
    cr_expect_str_eq(language.syntax.glue[GLUE_EMPTY].bytes, "top");
    AUTO_STRINGS char **names = layers_list_languages();
    const char *const *list = (const char *const *)names;
    cr_expect_str_eq(names[0], "own");
    cr_expect_lt(text_index(text_of("middle"), list, arrlenu(names)),
                 text_index(text_of("lua"), list, arrlenu(names)));
}

Test(layers, a_language_may_inherit_from_the_shipped_one_that_it_hides)
{
    put("lua", "language.ini", HEIR "[glue]\ntrue = yes\n");
    cr_assert(try_read("lua", NULL), "%s", error.message);
    cr_expect(arrlen(language.paths) == 2 && strstr(language.paths[0], "worker/languages/lua/"));
}

Test(layers, a_prelude_is_added_to_and_its_definitions_are_replaced)
{
    put("base", "language.ini", HEIR "prelude = p\n[glue]\nheader = <?\n");
    put("base", "p",
        "<?\nclass A:\n  def f():\n    old\n\n    older\n\n  def g():\n    kept\n"
        "function h()\n{\n  if {\n  }\n}\nlast");
    put("own", "first", "<?\nfirst");
    put("own", "f", "\ndef f():\n  new\n");
    put("own", "h", "function h()\n{\n  newer\n}\n");
    put("own", "more", "more\n");
    read_own("[language]\ninherits = base\n"
             "[prelude]\nbefore = first\nreplace = f\nreplace = h\nafter = more\n");
    cr_expect_str_eq(language.prelude.data,
                     "<?\nfirst\nclass A:\n  def f():\n    new\n\n  def g():\n    kept\n"
                     "function h()\n{\n  newer\n}\nlast\nmore\n");

    put("top", DIALECT_FILE, "[language]\nprelude = whole\n");
    put("top", "whole", "whole\n");
    cr_assert(try_read("own", "top/" DIALECT_FILE), "%s", error.message);
    cr_expect_str_eq(language.prelude.data, "whole\n");
}

Test(layers, a_written_folder_reads_alike_without_its_parents)
{
    put("own", "more", "more = 1\n");
    read_own(HEIR "extension = own\n[prelude]\nafter = more\n[forms]\nstatement = a\\n\"\\\\n\"\n");
    Layers layers;
    Language written;
    cr_assert(layers_read_named(&layers, "own", &error) && layers_write(&layers, "out", &error) &&
                  language_read(&written, "out", &error),
              "%s", error.message);
    cr_expect(arrlen(written.paths) == 1 && file_exists("out/loop.own"));
    cr_expect_str_eq(written.prelude.data, language.prelude.data);
    cr_expect_eq(arrlen(written.forms), arrlen(language.forms));
    cr_expect_str_eq(arrlast(written.forms).text.bytes, "a\n\"\\n\"");
    language_free(&written);
    layers_free(&layers);
}

Test(layers, seeds_ini_is_inherited_too)
{
    SeedConfig seeds;
    put("own", "language.ini", HEIR);
    put("own", "seeds.ini", "[files]\nextensions = own\n");
    cr_assert(seed_config_read(&seeds, "own", &error), "%s", error.message);
    cr_expect_str_eq(seed_config_text(&seeds, "files", "extensions").bytes, "own");
    cr_expect_str_eq(seed_config_text(&seeds, "grammar", "symbol").bytes, "tree_sitter_lua");
    seed_config_free(&seeds);
}

Test(layers, a_mistake_is_named_in_the_file_that_has_it)
{
    put("circle", "language.ini", "[language]\ninherits = own\n");
    put("wrong", "language.ini", HEIR "[glue]\ngruop = x\n");
    put("own", "absent", "local function absent()\nend\n");
    put("own", "twice", "end\n");
    put("own", "open", "local function probe()\n}\n");
    expect_mistake("[language]\ninherits = lau\n", "own/language.ini:2: unknown language 'lau'");
    expect_mistake("[language]\ninherits = own\n", ":2: a language cannot inherit from itself");
    expect_mistake("[language]\ninherits = circle\n", "circle/language.ini:2: 'own' inherits");
    expect_mistake("[language]\ninherits = wrong\n", "wrong/language.ini:4: unknown key 'gruop'");
    expect_mistake(HEIR "inherits = php\n", ":3: 'inherits' was already given on line 2");
    expect_mistake(HEIR "[glue]\ntrue = a\ntrue = b\n", ":5: 'true' was already given on line 4");
    expect_mistake(HEIR "[without]\nform = unheard\n", ":4: no inherited form has the text");
    expect_mistake(HEIR "[prelude]\nafter = gone\n", ":4: cannot read");
    expect_mistake(HEIR "[prelude]\nbehind = twice\n", ":4: 'behind' is none of");
    expect_mistake(HEIR "[prelude]\nreplace = absent\n", "'local function absent()' 0 times");
    expect_mistake(HEIR "[prelude]\nreplace = twice\n", ":4: the file must begin with a line");
    expect_mistake(HEIR "[prelude]\nreplace = open\n", "does not end with '}'");
}

Test(layers, jsi_has_the_syntax_of_javascript_and_its_own_errors)
{
    read_own("[language]\ninherits = jsi\n");
    cr_expect(syntax_has(&language.syntax, OP_METHOD) && !syntax_has(&language.syntax, OP_HOOK));
    Match match;
    Text message = text_of("type mismatch for argument arg 2 'end': expected \"number\" but got "
                           "\"string\", in call to 'slice'");
    cr_expect_eq(language_classify(&language, message, &match), ERROR_TYPE);
    cr_expect_eq(match_number(&match, FIELD_POSITION), 2);
    cr_expect(text_equals(match.fields[FIELD_EXPECTED], text_of("number")));
    message = text_of("got 3 args, expected 1-2, calling function slice(start:number)");
    cr_expect_eq(language_classify(&language, message, &match), ERROR_ARITY);
    cr_expect(match_number(&match, FIELD_MIN) == 1 && match_number(&match, FIELD_MAX) == 2);
}
