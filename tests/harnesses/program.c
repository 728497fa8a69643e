/* Encoded programs: whatever is accepted is valid, survives a round trip, and can be lifted. */
#include "tests/harnesses/harness.h"
#include "worker/language/language.h"
#include "worker/program/encoding.h"
#include "worker/program/lift.h"
#include "worker/target/paths.h"

static void lift(const Program *program, Style style)
{
    static Language language;
    static Lifter lifter;
    if (!lifter.syntax) {
        Error error;
        char *folder = paths_find(PLACE_LANGUAGES, "ruby");
        harness_check(folder && language_read(&language, folder, &error));
        free(folder);
        lifter.syntax = &language.syntax;
    }
    Buffer script = {0};
    lifter.style = style;
    lift_program(&lifter, program, &script);
    buffer_free(&script);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Program program = {0};
    Buffer encoded = {0};
    Error error;
    if (program_decode(&program, (Text){(const char *)bytes, size}, &error)) {
        harness_check(program_validate(&program, &error));
        lift(&program, STYLE_PLAIN);
        lift(&program, STYLE_READABLE);
        program_encode(&program, &encoded);
        harness_check(program_decode(&program, text_of_buffer(&encoded), &error));
    }
    program_free(&program);
    buffer_free(&encoded);
    return 0;
}
