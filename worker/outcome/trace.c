#include "worker/outcome/trace.h"

#include <ctype.h>
#include <math.h>

#include "common/containers.h"

static const double TOLERANCE = 1e-12;

void trace_free(Trace *trace)
{
    buffer_free(&trace->lines);
    buffer_free(&trace->error);
}

Text value_kind(Text line)
{
    return text_split(&line, ' ');
}

Text value_text(Text line)
{
    text_split(&line, ' ');
    return line;
}

static bool is_note(Text line)
{
    return line.size > 0 && isdigit((unsigned char)line.bytes[0]);
}

/* Every line of a trace ends in a newline or a NUL, which stops the parse. */
static size_t note_number(Text line)
{
    return strtoull(line.bytes, NULL, 10);
}

static bool is_opaque(Text line)
{
    return text_equals(value_text(line), text_of("?"));
}

size_t value_float(Text text, double *value)
{
    char *end;
    if (text.size == 0 || !isdigit((unsigned char)text.bytes[0]))
        return 0;
    *value = strtod(text.bytes, &end);
    bool is_binary = *end == 'p';
    if (is_binary)
        *value = ldexp(*value, (int)strtol(end + 1, &end, 10));
    size_t size = (size_t)(end - text.bytes);
    return size <= text.size && (is_binary || memchr(text.bytes, 'e', size)) ? size : 0;
}

static bool are_close(Text left, Text right)
{
    for (bool is_quoted = false; left.size > 0 && right.size > 0;) {
        double one = 0, other = 0;
        size_t sizes[] = {is_quoted ? 0 : value_float(left, &one), value_float(right, &other)};
        if (!sizes[0] || !sizes[1])
            sizes[0] = sizes[1] = left.bytes[0] == right.bytes[0];
        else if (fabs(one - other) > TOLERANCE * fabs(one))
            return false;
        if (sizes[0] == 0)
            return false;
        is_quoted ^= left.bytes[0] == '"';
        left = text_after(left, sizes[0]);
        right = text_after(right, sizes[1]);
    }
    return left.size == right.size;
}

static bool are_alike(Text left, Text right, bool is_tolerant)
{
    return text_equals(left, right) || (is_opaque(left) && is_opaque(right)) ||
           (is_tolerant && are_close(left, right));
}

/* A script may also throw what is no exception. */
static Text error_class(const Trace *trace)
{
    Text rest = text_of_buffer(&trace->error), class = text_split(&rest, ' ');
    class.size -= class.size > 0 && class.bytes[class.size - 1] == ':';
    bool is_name = class.size > 0 && isupper((unsigned char)class.bytes[0]);
    for (size_t i = 0; i < class.size; i++)
        is_name &= isalnum((unsigned char)class.bytes[i]) || class.bytes[i] == ':' ||
                   class.bytes[i] == '_' || class.bytes[i] == '.';
    return is_name ? class : text_of("an error");
}

/* One trace has ended after the note `last`, and the other may go on with `rest`. */
static Divergence diverge_at_end(const Trace *const *traces, const Text *rests, size_t last)
{
    Divergence divergence = {DIFFERENCE_SHAPE, last / 2, -1, {NO_TEXT, NO_TEXT}};
    bool raises[SIDE_COUNT];
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Text rest = rests[side];
        raises[side] = traces[side]->has_raised && rest.size == 0;
        Text note = text_split(&rest, '\n'), value = text_split(&rest, '\n');
        if (raises[side]) {
            divergence.seen[side] = error_class(traces[side]);
        } else if (note.size > 0 && value.size > 0 && !is_note(value)) {
            divergence.seen[side] = value;
            divergence.variable = note_number(note) % 2 ? -1 : 0;
        }
    }
    if (raises[SIDE_EXPECTED] != raises[SIDE_ACTUAL])
        divergence.kind =
            raises[SIDE_ACTUAL] ? DIFFERENCE_UNEXPECTED_ERROR : DIFFERENCE_MISSING_ERROR;
    else if (rests[0].size == 0 && rests[1].size == 0)
        divergence.kind = text_equals(divergence.seen[0], divergence.seen[1])
                              ? DIFFERENCE_NONE
                              : DIFFERENCE_ERROR_CLASS;
    return divergence;
}

Divergence traces_diverge(const Trace *expected, const Trace *actual, bool is_tolerant)
{
    Text rests[] = {text_of_buffer(&expected->lines), text_of_buffer(&actual->lines)};
    size_t note = 0;
    for (ptrdiff_t place = 0; rests[0].size > 0 && rests[1].size > 0; place++) {
        Text left = text_split(&rests[0], '\n'), right = text_split(&rests[1], '\n');
        if (is_note(left) || is_note(right)) {
            if (!text_equals(left, right))
                return (Divergence){DIFFERENCE_SHAPE, note / 2, -1, {left, right}};
            note = note_number(left);
            place = -1;
        } else if (!are_alike(left, right, is_tolerant)) {
            /* Another interpreter's objects may differ in any way, and so may what holds them. */
            bool has_opaque =
                memchr(left.bytes, '?', left.size) || memchr(right.bytes, '?', right.size);
            bool is_value =
                note > 0 && !is_opaque(left) && !is_opaque(right) && !(is_tolerant && has_opaque);
            return (Divergence){is_value ? DIFFERENCE_VALUE : DIFFERENCE_SHAPE,
                                note > 0 ? (note - 1) / 2 : 0,
                                note % 2 ? -1 : place,
                                {left, right}};
        }
    }
    return diverge_at_end((const Trace *[]){expected, actual}, rests, note);
}

Text trace_value_before(const Trace *trace, const TopStatement *statements, size_t statement,
                        Text variable)
{
    Text found = NO_TEXT;
    ptrdiff_t wanted = -1;
    for (Text rest = text_of_buffer(&trace->lines); rest.size > 0; wanted--) {
        Text line = text_split(&rest, '\n');
        size_t note = is_note(line) ? note_number(line) : 0;
        if (note >= note_of_print(statement))
            break;
        if (is_note(line))
            wanted = note == 0 || note % 2
                         ? -1
                         : statement_variable(&statements[note / 2 - 1], variable) + 1;
        else if (wanted == 0)
            found = line;
    }
    return found;
}
