/* A language's files: language.ini, with its templates and patterns, and seeds.ini. */
#include "worker/language/language.h"

#include "common/files.h"
#include "tests/harnesses/harness.h"
#include "worker/language/seed_config.h"
#include "worker/mutate/repair.h"

#define OWN_FOLDER "languages/own"

static void read_seed_config(const uint8_t *bytes, size_t size)
{
    SeedConfig seeds;
    Error error;
    /* A seed config is found by its language's name. */
    if (!file_exists(OWN_FOLDER)) {
        harness_check(folder_make(OWN_FOLDER, &error));
        harness_write(OWN_FOLDER "/language.ini", "", 0);
    }
    setenv("SPECULAR_PATH", ".", true);
    harness_write(OWN_FOLDER "/seeds.ini", bytes, size);
    if (seed_config_read(&seeds, "own", &error))
        seed_config_free(&seeds);
    repairs_free(repairs_new(&(Language){OWN_FOLDER}, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Language language;
    Error error;
    harness_write("language.ini", bytes, size);
    if (language_read(&language, ".", &error))
        language_free(&language);
    read_seed_config(bytes, size);
    return 0;
}
