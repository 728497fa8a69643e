#include "worker/target/toolchain.h"

#include "common/containers.h"
#include "worker/target/tool.h"
#include "worker/target/words.h"

const Variant VARIANTS[] = {
    [VARIANT_FAST] = {"fast", "-O2 -DNDEBUG", "-fsanitize-coverage=inline-8bit-counters,pc-table",
                      "lib"},
    [VARIANT_SANITIZED] = {"sanitized", "-O1", "-fsanitize=address", "lib"},
    [VARIANT_STOCK] = {"stock", "-O1 -DNDEBUG", "-fsanitize=address", "interpreter"},
    [VARIANT_REPRL] = {"reprl", "-O1", "-fsanitize=address -fsanitize-coverage=trace-pc-guard",
                       "interpreter"},
};

/* Each prints those of the words in $1 that are missing. Without dpkg, the recipe must tell. */
static const char MISSING_PACKAGES[] =
    "command -v dpkg-query >/dev/null || exit 0; for name in $1; do "
    "dpkg-query -W -f '${db:Status-Status}\\n' \"$name\" | grep -qx installed || echo \"$name\"; "
    "done";
static const char MISSING_PROGRAMS[] =
    "for name in $1; do command -v \"$name\" >/dev/null || echo \"$name\"; done";

char *toolchain_version(const Definition *target, Error *error)
{
    char *version = tool_ask("command -v ld.lld >/dev/null && " COMPILER " --version", NULL,
                             target->environment);
    if (version)
        version[strcspn(version, "\n")] = '\0';
    else
        fail(error,
             "cannot run " COMPILER " or lld; run: apt-get install clang lld libclang-rt-dev");
    return version;
}

static char *find_missing(const Definition *target, const char *key, const char *script)
{
    char **names = NULL;
    words_from_config(&names, &target->config, "build", key, BLANKS);
    char *needed = words_join(names, " ");
    char *answer = names ? tool_ask(script, needed, target->environment) : NULL;
    strings_free(names);
    names = NULL;
    words_split(&names, answer, BLANKS);
    char *missing = words_join(names, " ");
    strings_free(names);
    free(answer);
    free(needed);
    return missing;
}

bool toolchain_check(const Definition *target, Error *error)
{
    char *packages = find_missing(target, "packages", MISSING_PACKAGES);
    char *programs = find_missing(target, "programs", MISSING_PROGRAMS);
    char **problems = NULL;
    if (*packages)
        words_add(&problems, "it needs packages that are not installed; run: apt-get install %s",
                  packages);
    if (*programs)
        words_add(&problems,
                  "it needs programs that are not in /usr/bin or /usr/local/bin: %s; install them, "
                  "or add 'environment = PATH=...' to [build] in %s",
                  programs, target->config.path);
    char *message = words_join(problems, "\nand ");
    bool ok = !problems || fail(error, "%s", message);
    free(message);
    strings_free(problems);
    free(programs);
    free(packages);
    return ok;
}
