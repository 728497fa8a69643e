#include "worker/target/preload.h"

#include <string.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/driver/preload/module_table.h"

static const uint8_t FAST[] = {
#include "worker/driver/fast_image.inc"
};
static const uint8_t SANITIZED[] = {
#include "worker/driver/sanitized_image.inc"
};

uint64_t preload_hash(uint64_t hash)
{
    uint64_t parts[] = {hash, hash_bytes(FAST, sizeof FAST),
                        hash_bytes(SANITIZED, sizeof SANITIZED)};
    return hash_bytes(parts, sizeof parts);
}

bool preload_write(const Staging *staging, Error *error)
{
    AUTO_FREE char *folder = string_format("%s/preload", staging->folder);
    AUTO_FREE char *fast = string_format("%s/fast.so", folder),
                   *sanitized = string_format("%s/sanitized.so", folder);
    return folder_make(folder, error) && file_write(fast, FAST, sizeof FAST, 0644, error) &&
           file_write(sanitized, SANITIZED, sizeof SANITIZED, 0644, error);
}

bool preload_is_in(const Build *build)
{
    return path_exists("%s/" MODULE_TABLE_FILE, build->folder) &&
           path_exists("%s/language/loop.%s", build->folder, build->extension);
}

/* It comes after what the target preloads. */
static void add_runtime(Variant *command, VariantId variant)
{
    static const char PRELOAD[] = "LD_PRELOAD=";
    AUTO_FREE char *runtime =
        string_format("{build}/preload/%s.so", variant == VARIANT_FAST ? "fast" : "sanitized");
    array_each (setting, command->environment) {
        if (strncmp(*setting, PRELOAD, strlen(PRELOAD)) == 0) {
            AUTO_FREE char *own = *setting;
            *setting = string_format("%s:%s", own, runtime);
            return;
        }
    }
    strlist_add(&command->environment, "%s%s", PRELOAD, runtime);
}

void preload_add_loop(Variant *command, VariantId variant, const char *extension)
{
    strlist_add(&command->arguments, "{build}/language/loop.%s", extension);
    add_runtime(command, variant);
    if (variant == VARIANT_UBSAN)
        strlist_add(&command->environment, UNGUARDED_VARIABLE "=1");
    /* Restoring the snapshot would undo lazy binding after every script. */
    strlist_add(&command->environment, "LD_BIND_NOW=1");
}
