#include "cli/doctor/doctor.h"

#include <string.h>

#include "cli/api_client.h"
#include "cli/command.h"
#include "cli/output/format.h"
#include "common/containers.h"

enum { HEALTH_WIDTH = 9, CHECK_WIDTH = 11 };

static const Flag JOIN_FLAG = {"--join", FLAG_TEXT, "FILE",
                               "check this machine as a node of the master in this join.conf"};

static const char *const HEALTH_NAMES[] = {
    [HEALTH_OK] = "ok",
    [HEALTH_SKIPPED] = "skipped",
    [HEALTH_WARNING] = "warning",
    [HEALTH_FAILED] = "failed",
};

/* Goes on with a line that is indented already. */
static void print_lines(const char *text)
{
    for (size_t size; text[size = strcspn(text, "\n")]; text += size + 1)
        printf("%.*s\n%*s", (int)size, text, HEALTH_WIDTH + CHECK_WIDTH, "");
    puts(text);
}

static void print_advice(const char *label, const char *text)
{
    if (!text)
        return;
    printf("%*s%s: ", HEALTH_WIDTH + CHECK_WIDTH, "", label);
    print_lines(text);
}

static void print_text(Diagnosis *all)
{
    array_each (diagnosis, all) {
        printf("%-*s%-*s", HEALTH_WIDTH, HEALTH_NAMES[diagnosis->health], CHECK_WIDTH,
               diagnosis->check);
        print_lines(diagnosis->found);
        print_advice("cost", diagnosis->cost);
        print_advice("mend", diagnosis->remedy);
    }
}

static void print_json(Diagnosis *all)
{
    json_auto_t *checks = json_array();
    array_each (diagnosis, all)
        json_array_append_new(
            checks, json_pack("{s:s, s:s, s:o, s:s?, s:s?}", "check", diagnosis->check, "status",
                              HEALTH_NAMES[diagnosis->health], "found", json_text(diagnosis->found),
                              "cost", diagnosis->cost, "remedy", diagnosis->remedy));
    print_json_list("checks", checks, false);
}

static ExitStatus examine(const Arguments *arguments, bool has_campaigns, Error *error)
{
    const char *join_file = flag_text(arguments, &JOIN_FLAG);
    Diagnosis *all = NULL;
    doctor_check_sandbox(&all);
    doctor_check_kernel(&all);
    doctor_check_compiler(&all, has_campaigns);
    doctor_check_folders(&all, has_campaigns ? flag_text(arguments, &DIR_FLAG) : NULL);
    if (join_file)
        doctor_check_master(&all, join_file);

    (flag_given(arguments, &JSON_FLAG) ? print_json : print_text)(all);
    fflush(stdout);
    uint64_t failures = 0;
    array_each (diagnosis, all)
        failures += diagnosis->health == HEALTH_FAILED;
    diagnoses_free(all);
    if (failures == 0)
        return EXIT_DONE;
    fail(error, "%s failed", format_amount(failures, "check", "checks").text);
    return EXIT_FAILED;
}

static ExitStatus doctor(const Arguments *arguments, Error *error)
{
    return examine(arguments,
                   !flag_given(arguments, &JOIN_FLAG) || flag_given(arguments, &DIR_FLAG), error);
}

static ExitStatus doctor_on_node(const Arguments *arguments, Error *error)
{
    return examine(arguments, false, error);
}

static const char DETAILS[] =
    "It tries the sandbox, the kernel's features, the compiler, ASan and each folder\n"
    "that Specular writes. Where one falls short, it says what that costs and how to\n"
    "mend it. The exit status is 1 if a check has failed; a warning does not count.\n";

const Command DOCTOR_COMMAND = {
    .name = "doctor",
    .summary = "Check that this machine can fuzz",
    .details = DETAILS,
    .example = "specular doctor --join join.conf",
    .flags = FLAGS(&JOIN_FLAG, &DIR_FLAG, &JSON_FLAG),
    .run = doctor,
};

/* The node's binary compiles nothing and holds no campaign. */
const Command NODE_DOCTOR_COMMAND = {
    .name = "doctor",
    .summary = "Check that this machine can be a node",
    .details = DETAILS,
    .example = "specular doctor --join join.conf",
    .flags = FLAGS(&JOIN_FLAG, &JSON_FLAG),
    .run = doctor_on_node,
};
