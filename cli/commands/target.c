#include "worker/target/target.h"

#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/text.h"
#include "worker/add/add.h"
#include "worker/check/check.h"
#include "worker/target/paths.h"

static const Flag SOURCE_FLAG = {"--source", FLAG_TEXT, "DIR|TARBALL|URL",
                                 "compile a copy of this source, which may be a git repository"};
static const Flag REF_FLAG = {"--ref", FLAG_TEXT, "REF",
                              "the branch, tag or commit to take from a git repository"};
static const Flag BUILD_FLAG = {"--build", FLAG_TEXT, "COMMAND",
                                "the shell command that builds a clean copy of the source"};
static const Flag BINARY_FLAG = {"--binary", FLAG_TEXT, "PATH",
                                 "the interpreter; with --source, a path within that"};
static const Flag LANGUAGE_FLAG = {"--language", FLAG_TEXT, "LANGUAGE",
                                   "its language, if the probes cannot tell"};
static const Flag EXTENSION_FLAG = {"--extension", FLAG_TEXT, "PATH",
                                    "fuzz this module's .so; with --source, a path within that"};
static const Flag AS_FLAG = {
    "--as", FLAG_TEXT, "NAME",
    "the new target's name; with --source or --ref, NAME-custom by default"};

static void print_targets(const TargetSummary *summaries)
{
    int name = (int)strlen("TARGET");
    int version = (int)strlen("VERSION");
    int language = (int)strlen("LANGUAGE");
    array_each (summary, summaries) {
        name = MAX(name, (int)strlen(summary->name));
        if (!summary->problem) {
            version = MAX(version, (int)strlen(summary->version));
            language = MAX(language, (int)strlen(summary->language));
        }
    }
    printf("%-*s  %-*s  %-*s  BUILT  FROM\n", name, "TARGET", version, "VERSION", language,
           "LANGUAGE");
    array_each (summary, summaries) {
        if (summary->problem)
            printf("%-*s  broken: %s\n", name, summary->name, summary->problem);
        else
            printf("%-*s  %-*s  %-*s  %-5s  %s\n", name, summary->name, version, summary->version,
                   language, summary->language, summary->built ? "yes" : "no", summary->origin);
    }
}

static ExitStatus list_targets(const Arguments *arguments, Error *error)
{
    (void)arguments, (void)error;
    TargetSummary *summaries = target_list();
    print_targets(summaries);
    target_list_free(summaries);
    return EXIT_DONE;
}

static ExitStatus print_build(Build *build)
{
    if (!build)
        return EXIT_FAILED;
    printf("%s %s: build %s", build->target, build->version, build->hash);
    if (build->edge_count > 0)
        printf(", %" PRIu32 " edges", build->edge_count);
    printf("\n%s\n", build->folder);
    fflush(stdout);
    AUTO_FREE char *name = target_pin(build->target, build->version);
    log_line(LOG_PROGRESS, "fuzz it with: specular run %s", name);
    build_close(build);
    return EXIT_DONE;
}

static ExitStatus build_target(const Arguments *arguments, Error *error)
{
    const char *name = arguments->operands[0];
    const char *source = flag_text(arguments, &SOURCE_FLAG);
    const char *ref = flag_text(arguments, &REF_FLAG);
    const char *given_name = flag_text(arguments, &AS_FLAG);
    if (!target_exists(name, error))
        return EXIT_USAGE;
    if (!source && !ref && !given_name)
        return print_build(target_build_at(name, NULL, WITH_OPTIONAL_VARIANTS, error));

    AUTO_FREE char *plain = name_without_version(name);
    AUTO_FREE char *new_name =
        given_name ? string_copy(given_name) : string_format("%s-custom", plain);
    return target_name_is_free(new_name, error)
               ? print_build(target_build_as(name, source, ref, new_name, error))
               : EXIT_USAGE;
}

static Build *build_added(const char *name, Error *error)
{
    Build *build = target_begin_build(name, error);
    char *language = build ? paths_find(PLACE_LANGUAGES, build->language) : NULL;
    if (language && !check_fast_variant(build, language, error)) {
        fail_within(error, "%s was added, but does not work; edit its settings", name);
        build_close(build);
        build = NULL;
    }
    free(language);
    return build;
}

static ExitStatus add(const Arguments *arguments, Error *error)
{
    AddOptions options = {arguments->operands[0],
                          flag_text(arguments, &BINARY_FLAG),
                          flag_text(arguments, &SOURCE_FLAG),
                          flag_text(arguments, &BUILD_FLAG),
                          flag_text(arguments, &LANGUAGE_FLAG),
                          flag_text(arguments, &EXTENSION_FLAG),
                          flag_text(arguments, &REF_FLAG)};
    for (size_t i = 1; i < arrlenu(arguments->operands); i++)
        strlist_add(&options.arguments, "%s", arguments->operands[i]);
    ExitStatus status = EXIT_USAGE;
    if (arrlenu(options.arguments) > arguments->trailing)
        fail(error,
             "unexpected argument '%s'; quote a --build command, and put the interpreter's "
             "own arguments after --",
             options.arguments[0]);
    else if (!options.binary)
        fail(error, "'target add' needs --binary PATH");
    else if (add_options_check(&options, error))
        status = add_target(&options, error) ? print_build(build_added(options.name, error))
                                             : EXIT_FAILED;
    strings_free(options.arguments);
    return status;
}

static void print_verdict(const char *part, Verdict verdict, const char *text)
{
    static const char *const WORDS[] = {
        [VERDICT_OK] = "ok", [VERDICT_NOTE] = "note", [VERDICT_FAILED] = "FAILED"};
    const char *word = WORDS[verdict];
    for (Text rest = text_of(text); rest.size > 0; word = part = "") {
        Text piece = text_split(&rest, '\n');
        printf("%-6s  %-10s  %.*s\n", word, part, (int)piece.size, piece.bytes);
    }
    fflush(stdout);
}

static ExitStatus check_target(const Arguments *arguments, Error *error)
{
    const char *name = arguments->operands[0];
    if (!target_exists(name, error))
        return EXIT_USAGE;
    Build *build = target_build(name, error);
    if (!build)
        return EXIT_FAILED;
    char *language = paths_find(PLACE_LANGUAGES, build->language);
    bool ok = language ? check_build(build, language, print_verdict, error)
                       : fail(error, "the language '%s' is gone", build->language);
    free(language);
    build_close(build);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

static ExitStatus print_flags(const Arguments *arguments, Error *error)
{
    const char *name = arguments->operands[0];
    if (!target_exists(name, error))
        return EXIT_USAGE;
    char **flags = NULL;
    bool ok = target_driver_flags(name, &flags, error);
    for (size_t i = 0; ok && i < arrlenu(flags); i++)
        puts(flags[i]);
    strings_free(flags);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command TARGET_LIST_COMMAND = {
    .name = "target list",
    .summary = "List the interpreters that can be fuzzed",
    .details = "Targets on $SPECULAR_PATH come before the shipped ones of the same name.\n",
    .example = "specular target list",
    .run = list_targets,
};

const Command TARGET_ADD_COMMAND = {
    .name = "target add",
    .operands = "NAME [-- ARG...]",
    .least_operands = 1,
    .most_operands = OPERANDS_UNBOUNDED,
    .summary = "Make a target of an interpreter's binary, or of its source",
    .details =
        "Probes in the sandbox find its language and version. ARGs come before each script.\n"
        "With --source, COMMAND runs on a copy, where wrappers stand in for the compilers;\n"
        "it finds the number of cores in $JOBS. Add it again to take a newer copy.\n",
    .example = "specular target add mine --source ~/src/engine --build make --binary engine",
    .flags =
        FLAGS(&BINARY_FLAG, &SOURCE_FLAG, &REF_FLAG, &BUILD_FLAG, &LANGUAGE_FLAG, &EXTENSION_FLAG),
    .run = add,
};

const Command TARGET_BUILD_COMMAND = {
    .name = "target build",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Download and compile an interpreter, or your own source of it",
    .details = "Builds are cached under $XDG_CACHE_HOME/specular, and other commands build what\n"
               "they need. With --source, a copy of your source is built with NAME's recipe and\n"
               "becomes a target of its own; run the command again to take a newer copy.\n"
               "For a version that the recipe or the driver does not fit, use `target add`.\n",
    .example = "specular target build mruby --source ~/src/mruby --as mruby-patched",
    .flags = FLAGS(&SOURCE_FLAG, &REF_FLAG, &AS_FLAG),
    .run = build_target,
};

const Command TARGET_CHECK_COMMAND = {
    .name = "target check",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Try each part of a target and its language, and say which is wrong",
    .details =
        "Prints a line for each part: ok, a note on what fuzzing can do without, or FAILED.\n"
        "The exit status is 1 if a part failed.\n",
    .example = "specular target check lua",
    .run = check_target,
};

const Command TARGET_FLAGS_COMMAND = {
    .name = "target flags",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Print the compiler flags of a target's driver.c, for editors and linters",
    .example = "specular target flags mruby >deploy/targets/mruby/compile_flags.txt",
    .run = print_flags,
};
