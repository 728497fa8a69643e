#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/config.h"
#include "common/containers.h"

static const ConfigKey known[] = {
    {"target", "version", .required = true},
    {"source", "url", .repeats = true},
    {0},
};

static bool read_bytes(Config *config, const void *bytes, size_t size, Error *error)
{
    int descriptor = memfd_create("config", 0);
    cr_assert_eq(write(descriptor, bytes, size), (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    bool ok = config_read(config, path, known, error);
    close(descriptor);
    return ok;
}

static bool read_text(Config *config, const char *text, Error *error)
{
    return read_bytes(config, text, strlen(text), error);
}

Test(config, reads_utf_16_and_takes_a_no_break_space_for_a_space_outside_quotes)
{
    static const unsigned short saved[] = u"\ufeff[target]\nversion =\u00a01\u00a02 '\u00a0'";
    Config config;
    Error error;
    cr_assert(read_bytes(&config, saved, sizeof saved - sizeof *saved, &error), "%s",
              error.message);
    cr_assert_str_eq(config_get(&config, "target", "version"), "1 2 '\xc2\xa0'");
    config_free(&config);
}

Test(config, reads_alike_with_a_bom_crlf_indentation_and_capitals)
{
    Config config;
    Error error;
    cr_assert(read_text(&config,
                        "\xef\xbb\xbf[ Target ]\r\n\r\n  VERSION = 3 ; #1\r\n[source]\r"
                        "url=a\r\n# note\r\n  url = b",
                        &error),
              "%s", error.message);
    cr_assert_str_eq(config_get(&config, "target", "version"), "3 ; #1");
    cr_assert_eq(arrlen(config.entries), 3);
    cr_assert_eq(config.entries[2].line, 7);
    config_free(&config);
}

Test(config, names_the_line_and_the_cure_of_each_mistake)
{
    static const char *const cases[][2] = {
        {"[target]\n\nverison = 3",
         ":3: unknown key 'verison' in [target]; did you mean 'version'"},
        {"[traget]\nversion = 3", ":2: unknown section [traget]; did you mean [target]"},
        {"[target]\nurl = 3", ":2: the key 'url' belongs under [source]"},
        {"[target]\nversion = 3\nversion = 4", ":3: 'version' was already given on line 2"},
        {"[target]\nversion", ":2: expected '[section]' or 'key = value'"},
        {"", ": [target] needs the key 'version'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Config config;
        Error error;
        cr_assert_not(read_text(&config, cases[i][0], &error));
        cr_assert_not_null(strstr(error.message, cases[i][1]), "%s", error.message);
    }
}
