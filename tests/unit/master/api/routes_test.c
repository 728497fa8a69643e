#include <criterion/criterion.h>

#include "common/containers.h"
#include "master/api/routes.h"
#include "tests/unit/master/fixture.h"

#define TEST_PATH CAMPAIGNS_PATH "/test"

TestSuite(routes, .init = fixture_open, .fini = fixture_close);

/* It takes over the query. */
static json_t *get(const char *path, json_t *query)
{
    Response response = routes_dispatch(&(Request){folder, "GET", path, query, true});
    json_decref(query);
    cr_assert_eq(response.status, 200);
    return response.body;
}

static json_t *item(const json_t *document, const char *list, size_t index, const char *key)
{
    return json_object_get(json_array_get(json_object_get(document, list), index), key);
}

static const char *script(const json_t *document, size_t index)
{
    return json_string_value(item(document, "crashes", index, "script"));
}

Test(routes, list_the_smallest_script_of_each_bucket_and_the_worst_first)
{
    deliver_one(crash(1, CRASH_ASSERTION, "a long script", 3));
    deliver_one(crash(1, CRASH_ASSERTION, "short", 3));
    deliver_one(crash(1, CRASH_ASSERTION, "a longer one", 3));
    deliver_one(crash(1, CRASH_ASSERTION, "odd", 0));
    deliver_one(crash(2, CRASH_MEMORY_WRITE, "worst", 3));
    json_t *document = get(TEST_PATH "/crashes", NULL);
    cr_assert_eq(progress()->crashes, 2);
    cr_assert_str_eq(script(document, 0), "worst");
    cr_assert_str_eq(script(document, 1), "short");
    json_decref(document);
}

Test(routes, hide_a_crash_until_it_replays_or_is_asked_for)
{
    deliver_one(crash(1, CRASH_MEMORY_READ, "flaky", 0));
    deliver_one(crash(2, CRASH_STACK_EXHAUSTION, "deep", 3));
    json_t *listed = get(TEST_PATH "/crashes", NULL);
    json_t *all = get(TEST_PATH "/crashes", json_pack("{ss}", "all", "true"));
    cr_assert_null(script(listed, 0));
    cr_assert_str_eq(script(all, 1), "deep");
    deliver_one(crash(1, CRASH_MEMORY_READ, "longer but sure", 3));
    cr_assert(progress()->crashes == 1 && campaign_stats(campaign)->hidden_crashes == 1);
    json_decref(listed);
    json_decref(all);
}

Test(routes, mend_invalid_utf8_in_json_and_export_it_unchanged)
{
    deliver_one(crash(0xabc, CRASH_MEMORY_READ, "\xc3\xa9\xff", 3));
    json_t *listed = get(TEST_PATH "/crashes", NULL);
    json_t *page = get(TEST_PATH "/export/crashes", NULL);
    cr_assert_str_eq(script(listed, 0), "\xc3\xa9\xef\xbf\xbd");
    cr_assert_str_eq(json_string_value(item(page, "files", 0, "name")), "0-0000000abc.rb");
    cr_assert_str_eq(json_string_value(item(page, "files", 0, "base64")), "w6n/");
    json_decref(listed);
    json_decref(page);
}

Test(routes, report_a_script_with_a_bidirectional_control_exactly_and_harmlessly)
{
    deliver_one(crash(0xabc, CRASH_MEMORY_READ, "a\u202eb", 3));
    json_t *shown = get(TEST_PATH "/crashes/0000000abc", NULL);
    cr_assert_not_null(strstr(member_text(shown, "markdown"), "\na?b\n"));
    cr_assert_not_null(strstr(member_text(shown, "markdown"), "\nYeKArmI=\n"));
    json_decref(shown);
}

Test(routes, give_the_other_scripts_of_a_flaky_crash)
{
    deliver_one(crash(0xabc, CRASH_MEMORY_READ, "one", 0));
    deliver_one(crash(0xabc, CRASH_MEMORY_READ, "another", 0));
    json_t *shown = get(TEST_PATH "/crashes/0000000abc", NULL);
    cr_assert_str_eq(member_text(shown, "script"), "one");
    cr_assert_eq(json_array_size(json_object_get(shown, "reproducers")), 2);
    cr_assert_str_eq(json_string_value(item(shown, "reproducers", 1, "script")), "another");
    const char *section = strstr(member_text(shown, "markdown"), "## Other scripts");
    cr_assert(section && strstr(section, "\nanother\n"));
    json_decref(shown);
}

Test(routes, give_each_reproducer_with_its_options_and_stacks_but_report_only_the_best)
{
    Record other = crash(0xabc, CRASH_MEMORY_READ, "another", 3);
    other.crash.reproducer.options.variant = string_copy("stock");
    arrput(other.crash.free_stack, string_copy("shrink"));
    arrput(other.crash.allocation_stack, string_copy("grow"));
    deliver_one(other);
    deliver_one(crash(0xabc, CRASH_MEMORY_READ, "one", 3));
    json_t *shown = get(TEST_PATH "/crashes/0000000abc", NULL);
    const char *first, *variant, *freer, *allocator;
    cr_assert_eq(json_unpack(json_object_get(shown, "reproducers"), "[{s{ss}} {s{ss} s[s] s[s]}!]",
                             "options", "variant", &first, "options", "variant", &variant,
                             "free_stack", &freer, "allocation_stack", &allocator),
                 0);
    cr_expect(strcmp(first, "sanitized") == 0 && strcmp(variant, "stock") == 0);
    cr_expect(strcmp(freer, "shrink") == 0 && strcmp(allocator, "grow") == 0);
    cr_expect_null(strstr(member_text(shown, "markdown"), "another"));
    json_decref(shown);
}

Test(routes, tell_apart_types_whose_names_are_shown_alike)
{
    deliver_one(program(1, 1, "T\xfe"));
    deliver_one(program(2, 2, "T\xff"));
    deliver_one(program(3, 3, "T\xff"));
    Response response = routes_dispatch(
        &(Request){folder, "GET", TEST_PATH "/types/T" REPLACEMENT_CHARACTER, NULL, true});
    cr_assert_eq(response.status, 400);
    cr_assert_not_null(strstr(member_text(response.body, "error"), "T%FE, T%FF"));
    json_t *exact = get(TEST_PATH "/types/T\xff", NULL);
    cr_assert_eq(member_count(exact, "programs"), 2);
    json_decref(exact);
    response_free(&response);
}

Test(routes, export_every_program_once_across_pages)
{
    enum { PROGRAMS = 2500 };
    Record *records = NULL;
    for (int i = 0; i < PROGRAMS; i++)
        arrput(records, program((uint64_t)i, i, NULL));
    deliver_all(records);
    json_t *names = json_object();
    size_t files = 0;
    json_int_t after = 0;
    do {
        json_t *query = json_pack("{so}", "after", json_sprintf("%lld", after));
        json_t *page = get(TEST_PATH "/export/corpus", query), *name;
        for (size_t i = 0; (name = item(page, "files", i, "name")); i++, files++)
            json_object_set(names, json_string_value(name), json_null());
        after = json_integer_value(json_object_get(page, "next"));
        json_decref(page);
    } while (after > 0);
    cr_assert(files == PROGRAMS && json_object_size(names) == PROGRAMS);
    json_decref(names);
}

Test(routes, answer_each_mistake_with_its_status)
{
    json_t *nonsense = json_pack("{ssss}", "all", "yes", "after", "-1");
    const struct {
        Request request;
        unsigned status;
    } cases[] = {
        {{folder, "GET", TEST_PATH "/crashes"}, 401},
        {{folder, "GET", TEST_PATH "/export/corpus"}, 401},
        {{folder, "GET", TEST_PATH "/crashes", nonsense, true}, 400},
        {{folder, "GET", TEST_PATH "/export/corpus", nonsense, true}, 400},
        {{folder, "GET", TEST_PATH "/export/cake", NULL, true}, 404},
        {{folder, "GET", CAMPAIGNS_PATH "/other/crashes", NULL, true}, 404},
        {{folder, "GET", CAMPAIGNS_PATH "/../crashes", NULL, true}, 404},
        {{folder, "DELETE", CAMPAIGNS_PATH, NULL, true}, 405},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Response response = routes_dispatch(&cases[i].request);
        cr_assert_eq(response.status, cases[i].status, "case %zu", i);
        cr_assert(json_is_string(json_object_get(response.body, "error")));
        json_decref(response.body);
    }
    json_decref(nonsense);
}
