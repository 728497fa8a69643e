#include "cli/against.h"
#include "cli/focus_setup.h"
#include "cli/master_setup.h"
#include "cli/summary.h"
#include "cli/supervisor.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/shell_word.h"
#include "master/campaign/workdir.h"

static const Flag WITHOUT_SEEDS_FLAG = {"--without", FLAG_TEXT, "seeds",
                                        "do not import the tests in the target's source"};

static void tell_how_to_join(const char *folder)
{
    char *path = workdir_join_path(folder);
    Buffer word = {0};
    add_shell_word(&word, path);
    log_line(LOG_PROGRESS, "add workers with: specular worker --join %s", word.data);
    buffer_free(&word);
    free(path);
}

static ExitStatus serve(const Arguments *arguments, Error *error)
{
    if (!master_setup_check(arguments, error))
        return EXIT_USAGE;
    if (flag_given(arguments, &ADVERTISE_FLAG) && !flag_given(arguments, &LISTEN_FLAG)) {
        fail(error, "--advertise needs --listen");
        return EXIT_USAGE;
    }
    const char *without = flag_text(arguments, &WITHOUT_SEEDS_FLAG);
    if (without && strcmp(without, "seeds") != 0) {
        fail(error, "--without: a master can leave out only 'seeds'");
        return EXIT_USAGE;
    }
    uv_loop_t *loop = uv_default_loop();
    MasterSetup own;
    bool ok = master_setup_open(&own, loop, arguments, error);
    if (ok) {
        if (flag_given(arguments, &LISTEN_FLAG))
            log_line(LOG_PROGRESS, "workers call %s", master_address(own.master));
        tell_how_to_join(flag_text(arguments, &DIR_FLAG));
        supervise(&(Supervised){loop, own.master, own.variant_builder, .follower = own.follower,
                                without ? NULL : flag_text(arguments, &DIR_FLAG)});
    }
    ok = master_setup_close(&own, arguments, ok, error);
    loop_close(loop);
    return ok && print_closing_summary(arguments, "master", error) ? EXIT_DONE : EXIT_FAILED;
}

const Command MASTER_COMMAND = {
    .name = "master",
    .operands = "TARGET...",
    .least_operands = 1,
    .most_operands = CAMPAIGNS_MAX,
    .summary = "Keep campaigns for workers to join, and fuzz nothing itself",
    .details = "It writes DIR/join.conf, which is all that a worker needs. Workers fuzz on while\n"
               "it is away, and send their finds when it is back.\n",
    .example = "specular master mruby --listen 0.0.0.0:7700",
    .flags = FLAGS(&FOCUS_FLAG, &AGAINST_FLAG, &DIR_FLAG, &LISTEN_FLAG, &ADVERTISE_FLAG, &HTTP_FLAG,
                   &NOTIFY_FLAG, &FOLLOW_FLAG, &EVERY_FLAG, &WITHOUT_SEEDS_FLAG),
    .run = serve,
};
