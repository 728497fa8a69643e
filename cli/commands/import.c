#include <errno.h>
#include <sys/stat.h>

#include "cli/master_setup.h"
#include "cli/output/format.h"
#include "cli/supervisor.h"
#include "common/containers.h"
#include "master/campaign/workdir.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/target/paths.h"

enum { GRACE_SECONDS = 120 };

static const Flag UPSTREAM_FLAG = {"--upstream-tests", FLAG_SWITCH, NULL,
                                   "take the interpreter's own tests, in place of PATHs"};
static const Flag VERBOSE_FLAG = {"--verbose", FLAG_SWITCH, NULL,
                                  "say what becomes of each program, and list all that is skipped"};

static void print_skipped(const Skipped *skipped)
{
    printf("Skipped %s: %s\n",
           skipped->is_of_files ? format_amount(skipped->count, "file", "files").text
                                : format_amount(skipped->count, "program", "programs").text,
           skipped->reason);
    array_each (example, skipped->examples)
        printf("  %s\n", *example);
    if (skipped->count > arrlenu(skipped->examples))
        printf("  and %s more (--verbose lists them)\n",
               format_count(skipped->count - arrlenu(skipped->examples)).text);
}

static void print_counts(const ImportCounts *counts)
{
    size_t skipped = counts->programs - counts->imported - counts->nothing_new - counts->crashed;
    array_each (reason, counts->skipped)
        print_skipped(reason);
    if (counts->files_read < counts->files)
        printf("Stopped after %s of the files; importing again takes the rest.\n",
               format_count(counts->files_read).text);
    printf("%s gave %s: %s imported, %s added nothing, %s crashed, %s skipped.\n",
           format_amount(counts->files_read, "file", "files").text,
           format_amount(counts->programs, "program", "programs").text,
           format_count(counts->imported).text, format_count(counts->nothing_new).text,
           format_count(counts->crashed).text, format_count(skipped).text);
    if (counts->statements > 0)
        printf("There is something typed to mutate in %s of the %s imported (%zu%%).\n",
               format_count(counts->typed_statements).text,
               format_amount(counts->statements, "statement", "statements").text,
               counts->typed_statements * 100 / counts->statements);
}

static void tell_of_crashes(const Arguments *arguments)
{
    AUTO_BUFFER Buffer dir = {0};
    add_dir_flag(&dir, arguments);
    printf("'specular crashes%s' lists the crashes.\n", buffer_string(&dir));
}

static bool read_paths(const Arguments *arguments, Import *import, Error *error)
{
    for (size_t i = 1; i < arrlenu(arguments->operands); i++) {
        const char *path = arguments->operands[i];
        struct stat status;
        if (lstat(path, &status) != 0 && errno == ENOENT)
            return fail(error, "there is no file or folder '%s'", path);
        arrput(import->paths, string_copy(path));
    }
    return true;
}

/* The master is the only writer: a stopped campaign gets one for as long as this takes. */
static bool import_into(const Arguments *campaign, Import *import, Error *error)
{
    const char *folder = flag_text(campaign, &DIR_FLAG);
    AUTO_FREE char *name = name_without_version(campaign->operands[0]);
    uv_loop_t *loop = uv_default_loop();
    MasterSetup own = {0};
    bool ok = workdir_is_served(folder, name) || master_setup_open(&own, loop, campaign, error);
    AUTO_FREE char *join_file = workdir_join_path(folder);
    WorkerOptions options = {.join_file = join_file,
                             .campaign = name,
                             .jobs = 1,
                             .grace_seconds = GRACE_SECONDS,
                             .wait_seconds = GRACE_SECONDS,
                             .import = import};
    catch_stop_signals();
    Worker *worker = ok ? worker_start(&options, error) : NULL;
    if (worker)
        supervise(&(Supervised){loop, own.master, own.variant_builder, worker, .is_quiet = true});
    ok = master_setup_close(&own, campaign, worker && worker_finish(worker, error), error);
    loop_close(loop);
    return ok;
}

static ExitStatus import_seeds(const Arguments *arguments, Error *error)
{
    if (flag_given(arguments, &UPSTREAM_FLAG) == (arrlen(arguments->operands) > 1)) {
        fail(error, "'import' needs either PATHs or --upstream-tests");
        return EXIT_USAGE;
    }
    AUTO_ARRAY const char **target = NULL;
    arrput(target, arguments->operands[0]);
    Arguments campaign = {target, arguments->flags};
    if (!master_setup_check(&campaign, error))
        return EXIT_USAGE;
    Import import = {.lists_all = flag_given(arguments, &VERBOSE_FLAG)};
    bool ok = read_paths(arguments, &import, error) && sandbox_check(error) &&
              import_into(&campaign, &import, error);
    if (ok)
        print_counts(&import.counts);
    if (ok && import.counts.crashed > 0)
        tell_of_crashes(arguments);
    import_free(&import);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command IMPORT_COMMAND = {
    .name = "import",
    .operands = "TARGET [PATH...]",
    .least_operands = 1,
    .most_operands = OPERANDS_UNBOUNDED,
    .summary = "Add real scripts to a campaign, as seeds",
    .details = "A PATH is a file or a folder. The campaign may be new, stopped or running. Each\n"
               "file is split into small programs, which run only in the sandbox; those that\n"
               "reach new code join the corpus, and those that crash join the crash list.\n",
    .example = "specular import mruby --upstream-tests",
    .flags = FLAGS(&UPSTREAM_FLAG, &VERBOSE_FLAG, &DIR_FLAG),
    .run = import_seeds,
};
