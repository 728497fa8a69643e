#include "worker/target/prebuilt.h"

#include <unistd.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/toolchain.h"

static const char PACKAGE_VERSIONS[] =
    "[ \"$1\" ] && dpkg-query -W -f ', ${Package} ${Version}' $1";
/* Its standard input is empty, and so is the script that it reads there. */
static const char TRY_OPTION[] = "timeout 60 \"$1\" \"$OPTION\"";

bool prebuilt_check(const TargetConfig *target, Error *error)
{
    if (access(target->prebuilt_binary, X_OK) == 0 && !path_is_folder(target->prebuilt_binary))
        return true;
    if (!toolchain_check(target, error))
        return false;
    fail(error, "there is no executable file at %s", target->prebuilt_binary);
    return config_blame(&target->config, config_find(&target->config, "target", "binary"), error);
}

char *prebuilt_describe(const TargetConfig *target)
{
    char **packages = NULL;
    strlist_from_config(&packages, &target->config, "build", "packages", BLANKS);
    char *names = strlist_join(packages, " ");
    char *versions = shell_output(PACKAGE_VERSIONS, names, NULL);
    char *line = string_format("the ready binary %s%s", basename(target->prebuilt_binary),
                               versions ? versions : "");
    free(versions);
    free(names);
    strings_free(packages);
    return line;
}

static bool takes(const TargetConfig *target, const char *option)
{
    char **environment = NULL;
    strlist_add(&environment, "OPTION=%s", option);
    char *output = shell_output(TRY_OPTION, target->prebuilt_binary, environment);
    bool is_taken = output != NULL;
    free(output);
    strings_free(environment);
    return is_taken;
}

char **prebuilt_options(const TargetConfig *target)
{
    char **options = NULL;
    array_each (entry, target->config.entries)
        if (config_entry_is(entry, "run", "optional_argument") && takes(target, entry->value))
            strlist_add(&options, "%s", entry->value);
    return options;
}
