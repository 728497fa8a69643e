#include "worker/program/verbatim.h"

#include "worker/program/builder.h"
#include "worker/program/template.h"

/* Leaves out the header and the last newline, which lifting adds. */
static void add_quoted(Buffer *template, const Syntax *syntax, Text source)
{
    Text rest = source;
    if (text_equals(text_split(&rest, '\n'), syntax->glue[GLUE_HEADER]))
        source = rest;
    source.size -= source.size > 0 && source.bytes[source.size - 1] == '\n';
    for (size_t i = 0; i < source.size; i++) {
        if (source.bytes[i] == '{')
            buffer_add_string(template, "{brace}");
        else
            buffer_add_byte(template, source.bytes[i]);
    }
}

/* The source takes the place of {text} in the frame. */
static void add_source(Builder *builder, const Syntax *syntax, Opcode opcode, Text frame,
                       Text source)
{
    Buffer quoted = {0}, template = {0};
    add_quoted(&quoted, syntax, source);
    template_fill(&template, frame, (Filling){[PIECE_TEXT] = text_of_buffer(&quoted)});
    builder_add(builder, opcode, text_of_buffer(&template), NULL, 0);
    buffer_free(&quoted);
    buffer_free(&template);
}

static const char BARE[] = "{text}";

void program_from_script(Program *program, const Syntax *syntax, Text script)
{
    Builder builder = {0};
    builder_start(&builder, program);
    add_source(&builder, syntax, OP_STATEMENT, text_of(BARE), script);
    builder_free(&builder);
}

void program_from_run(Program *program, const Syntax *syntax, Text prelude, Text script, Text query)
{
    Builder builder = {0};
    builder_start(&builder, program);
    add_source(&builder, syntax, OP_STATEMENT, syntax->glue[GLUE_PRELUDE], prelude);
    add_source(&builder, syntax, OP_STATEMENT, text_of(BARE), script);
    add_source(&builder, syntax, OP_EXPRESSION, text_of(BARE), query);
    builder_free(&builder);
}
