/* language.ini, with its templates and patterns. */
#include "worker/fuzz/language.h"

#include "tests/harnesses/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Language language;
    Error error;
    harness_write("language.ini", bytes, size);
    if (language_read(&language, ".", &error))
        language_free(&language);
    return 0;
}
