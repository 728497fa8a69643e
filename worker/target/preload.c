#include "worker/target/preload.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "worker/target/variant.h"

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
    char *folder = string_format("%s/preload", staging->folder);
    bool ok = folder_make(folder, error);
    for (VariantId variant = 0; ok && variant < VARIANT_COUNT; variant++) {
        char *path = string_format("%s/%s.so", folder, variant_name(variant));
        if (variant == VARIANT_FAST)
            ok = file_write(path, FAST, sizeof FAST, 0644, error);
        else if (variant_has_driver(variant))
            ok = file_write(path, SANITIZED, sizeof SANITIZED, 0644, error);
        free(path);
    }
    free(folder);
    return ok;
}
