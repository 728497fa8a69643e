/* As much of a C or C++ file as its layout tells. It is not parsed, since a parser would need the
 * build's macros, and a wrong guess here only aims the fuzzer less well. Lines count from 1. */
#pragma once

#include <stdint.h>

#include "common/text.h"

typedef struct {
    Buffer text;
    char *code;     /* the same, with blanks for comments and strings */
    size_t *starts; /* growable: of each line, and of what would come after the last */
} CSource;

/* Whether the name is that of a source file, a header or a grammar. */
bool c_source_is_named(const char *path);
/* A file that cannot be read has no lines. */
void c_source_read(CSource *source, const char *path);
void c_source_free(CSource *source);

uint32_t c_source_line_count(const CSource *source);
/* Both are without the blanks at the line's end, and empty for a line that the file lacks. */
Text c_source_text(const CSource *source, uint32_t line);
Text c_source_code(const CSource *source, uint32_t line);

/* Whether a function or another definition ends on the line. */
bool c_source_ends_definition(const CSource *source, uint32_t line);
/* Whether the line has nothing that could stand between a function's name and its body. */
bool c_source_may_be_head(const CSource *source, uint32_t line);
/* These give a name, or no text. The macro that the line is part of: */
Text c_source_macro(const CSource *source, uint32_t line);
/* Outside any macro: the function or table that the line is part of, or else the member or constant
 * that it declares. */
Text c_source_declared(const CSource *source, uint32_t line);

/* Takes the next identifier off the front of some code. No text at its end. */
Text c_take_name(Text *code);
