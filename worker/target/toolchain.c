#include "worker/target/toolchain.h"

#include "common/containers.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tools.h"

/* Each prints those of the words in $1 that are missing. Without dpkg, the recipe must tell. */
static const char MISSING_PACKAGES[] =
    "command -v dpkg-query >/dev/null || exit 0; for name in $1; do "
    "dpkg-query -W -f '${db:Status-Status}\\n' \"$name\" | grep -qx installed || echo \"$name\"; "
    "done";
static const char MISSING_FROM_CONDA[] =
    "for name in $1; do cut -d ' ' -f 1 '" TOOLS_PREFIX "/provided' | grep -qxF -- \"$name\" || "
    "echo \"$name\"; done";
static const char MISSING_PROGRAMS[] =
    "for name in $1; do command -v \"$name\" >/dev/null || echo \"$name\"; done";
/* Prints the packages that no target lists, since every compilation needs them; $1 has the names of
 * the source's tarballs. It looks for files, so that a compiler from elsewhere will do. */
static const char MISSING_TOOLS[] =
    "has() { command -v \"$1\" >/dev/null; }; "
    "has " COMPILER " || echo clang; has ld.lld || echo lld; "
    "ls \"$(" COMPILER " -print-resource-dir)\"/lib/*/libclang_rt.asan*.a >/dev/null || "
    "echo libclang-rt-dev; "
    "case \"$1 \" in *'.xz '*) has xz || echo xz-utils;; esac; "
    "case \"$1 \" in *'.bz2 '*) has bzip2 || echo bzip2;; esac";

char *toolchain_version(const TargetConfig *target, Error *error)
{
    char *version = shell_output("command -v ld.lld >/dev/null && " COMPILER " --version", NULL,
                                 target->environment);
    if (version)
        version[strcspn(version, "\n")] = '\0';
    else if (toolchain_check(target, error))
        fail(error, "'" COMPILER " --version' fails");
    return version;
}

static void add_output(char ***missing, const TargetConfig *target, const char *script,
                       char **names)
{
    char *argument = strlist_join(names, " ");
    char *output = shell_output(script, argument, target->environment);
    strlist_split(missing, output, BLANKS);
    free(output);
    free(argument);
}

static void add_missing(char ***missing, const TargetConfig *target, const char *key,
                        const char *script)
{
    char **names = NULL;
    strlist_from_config(&names, &target->config, "build", key, BLANKS);
    if (names)
        add_output(missing, target, script, names);
    strings_free(names);
}

static char *missing_packages(const TargetConfig *target)
{
    char **missing = NULL;
    if (!target->prebuilt_binary)
        add_output(&missing, target, MISSING_TOOLS, target->source.locations);
    add_missing(&missing, target, "packages",
                *TOOLS_PREFIX ? MISSING_FROM_CONDA : MISSING_PACKAGES);
    char *line = strlist_join(missing, " ");
    strings_free(missing);
    return line;
}

static char *missing_programs(const TargetConfig *target)
{
    char **missing = NULL;
    add_missing(&missing, target, "programs", MISSING_PROGRAMS);
    char *line = strlist_join(missing, " ");
    strings_free(missing);
    return line;
}

bool toolchain_check(const TargetConfig *target, Error *error)
{
    char *packages = missing_packages(target);
    char *programs = missing_programs(target);
    char **problems = NULL;
    if (*packages)
        strlist_add(&problems, "it needs packages that are not installed; run: %s install %s",
                    *TOOLS_PREFIX ? "deploy/quickstart" : "apt-get", packages);
    if (*programs)
        strlist_add(
            &problems,
            "it needs programs that are not in /usr/bin or /usr/local/bin: %s; install them, "
            "or add 'environment = PATH=...' to [build] in %s",
            programs, target->config.path);
    char *message = strlist_join(problems, "\nand ");
    bool ok = !problems || fail(error, "%s", message);
    free(message);
    strings_free(problems);
    free(programs);
    free(packages);
    return ok;
}
