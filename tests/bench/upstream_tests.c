/* Prints the path of each file that `import TARGET --upstream-tests` would read. */
#include <stdio.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "worker/seed/find_files.h"
#include "worker/target/target.h"

static bool print_tests(const Build *build, Error *error)
{
    SeedConfig seeds;
    if (!seed_config_read(&seeds, build->language, error))
        return false;
    char **paths = NULL;
    free(upstream_find_tests(&seeds, build, &paths, error));
    array_each (path, paths)
        puts(*path);
    bool ok = paths;
    strings_free(paths);
    seed_config_free(&seeds);
    return ok;
}

int main(int argc, char **argv)
{
    Error error = {"usage: upstream_tests TARGET"};
    Build *build = argc == 2 ? target_build(argv[1], &error) : NULL;
    bool ok = build && print_tests(build, &error);
    if (!ok)
        fprintf(stderr, "upstream_tests: %s\n", error.message);
    if (build)
        build_close(build);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
