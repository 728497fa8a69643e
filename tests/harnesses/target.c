/* target.ini, and a build's build.ini. Nothing is downloaded or compiled. */
#include "common/memory.h"
#include "tests/harnesses/harness.h"
#include "worker/target/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    TargetConfig target;
    Buffer manifest = {0};
    Error error;
    harness_write("target.ini", bytes, size);
    if (target_config_read(&target, "name", ".", &error)) {
        manifest_write(&manifest, &target, "rb", "a recipe", NULL);
        manifest_finish(&manifest, "", 1);
        harness_write("target.ini", manifest.data, manifest.size);
        target_config_free(&target);
    }
    Build *build = allocate(sizeof *build);
    manifest_read(build, "target.ini", &error);
    build_close(build);
    buffer_free(&manifest);
    return 0;
}
