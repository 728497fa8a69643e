/* Minimizes a script in any language by its text alone. */
#include <ctype.h>

#include "worker/minimize/ddmin.h"
#include "worker/minimize/minimizer.h"

/* Where neither indentation nor brackets show the blocks, short runs of lines are tried blindly. */
enum { BLIND_LINES_MAX = 40, BLIND_RUN_MAX = 4 };
/* A crash that needs hundreds of variables or cases would cost a run for each of their lines. So a
 * repetition in a long script is one piece, and only its length is searched. */
enum { REPETITIONS_MIN = 16, PERIOD_MAX = 6, SHORT_SCRIPT_PIECES = 96 };

/* A copy of the minimizer's script, cut into pieces that each end in their separator. */
typedef struct {
    Minimizer *minimizer;
    Buffer script;
    Text *pieces;
    Buffer candidate;
} LineSearch;

static void cut_finely(LineSearch *search, const char *separators)
{
    buffer_clear(&search->script);
    buffer_add_text(&search->script, text_of_buffer(&search->minimizer->script));
    array_clear(search->pieces);
    const char *bytes = buffer_string(&search->script);
    for (size_t start = 0, at = 0; at < search->script.size; at++) {
        bool is_separator = bytes[at] && strchr(separators, bytes[at]);
        bool keeps_line_end = bytes[at] != '\n' && (bytes[at + 1] == '\n' || bytes[at + 1] == '\r');
        if (at + 1 < search->script.size && (!is_separator || keeps_line_end))
            continue;
        arrput(search->pieces, ((Text){bytes + start, at + 1 - start}));
        start = at + 1;
    }
}

static bool differ_only_in_digits(Text left, Text right)
{
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < left.size && isdigit((unsigned char)left.bytes[i]))
            i++;
        while (j < right.size && isdigit((unsigned char)right.bytes[j]))
            j++;
        if (i == left.size || j == right.size || left.bytes[i] != right.bytes[j])
            return i == left.size && j == right.size;
    }
}

typedef struct {
    size_t period, times;
} Repetition;

/* One piece once, if none begins there. */
static Repetition repetition_at(const Text *pieces, size_t first)
{
    size_t count = arrlenu(pieces);
    for (size_t period = 1; period <= PERIOD_MAX && count > SHORT_SCRIPT_PIECES; period++) {
        size_t end = first + period;
        while (end < count && differ_only_in_digits(pieces[end - period], pieces[end]))
            end++;
        if ((end - first) / period >= REPETITIONS_MIN)
            return (Repetition){period, (end - first) / period};
    }
    return (Repetition){1, 1};
}

static void cut(LineSearch *search, const char *separators)
{
    cut_finely(search, separators);
    Text *pieces = search->pieces;
    size_t count = 0;
    for (size_t first = 0, end; first < arrlenu(pieces); first = end) {
        Repetition repetition = repetition_at(pieces, first);
        end = first + repetition.period * repetition.times;
        const char *start = pieces[first].bytes;
        pieces[count++] =
            (Text){start, (size_t)(pieces[end - 1].bytes - start) + pieces[end - 1].size};
    }
    arrsetlen(search->pieces, count);
}

static bool holds_with(void *context, const size_t *kept)
{
    LineSearch *search = context;
    if (search->minimizer->has_given_up)
        return false;
    buffer_clear(&search->candidate);
    array_each (index, kept)
        buffer_add_text(&search->candidate, search->pieces[*index]);
    return minimizer_try(search->minimizer, (Candidate){text_of_buffer(&search->candidate)});
}

static bool drop_pieces(LineSearch *search, const char *separators)
{
    cut(search, separators);
    size_t *kept = ddmin_indexes(arrlenu(search->pieces));
    bool has_reduced = ddmin(&kept, holds_with, search);
    arrfree(kept);
    return has_reduced;
}

static size_t indentation(Text line)
{
    size_t size = 0;
    while (size < line.size && (line.bytes[size] == ' ' || line.bytes[size] == '\t'))
        size++;
    return size;
}

static bool is_blank(Text line)
{
    size_t size = indentation(line);
    return size == line.size || line.bytes[size] == '\n' || line.bytes[size] == '\r';
}

/* These return the line after a block that begins at `first`. */
static size_t end_by_indentation(const Text *lines, size_t first)
{
    size_t end = first + 1;
    while (end < arrlenu(lines) &&
           (is_blank(lines[end]) || indentation(lines[end]) > indentation(lines[first])))
        end++;
    return end;
}

static size_t end_by_brackets(const Text *lines, size_t first)
{
    ptrdiff_t depth = 0;
    size_t end = first;
    do {
        for (const char *at = lines[end].bytes; at < lines[end].bytes + lines[end].size; at++)
            depth +=
                (*at == '(' || *at == '[' || *at == '{') - (*at == ')' || *at == ']' || *at == '}');
        end++;
    } while (depth > 0 && end < arrlenu(lines));
    return end;
}

static void add_unindented(Buffer *candidate, Text piece, size_t surplus)
{
    while (piece.size > 0) {
        const char *end = memchr(piece.bytes, '\n', piece.size);
        Text line = {piece.bytes, end ? (size_t)(end + 1 - piece.bytes) : piece.size};
        buffer_add_text(candidate, text_after(line, MIN(surplus, indentation(line))));
        piece = text_after(piece, line.size);
    }
}

/* Drops the lines from `first` to `end`, but for those up to `body_end` that follow the first;
 * these take its indentation. */
static bool try_without(LineSearch *search, size_t first, size_t body_end, size_t end)
{
    const Text *lines = search->pieces;
    if (end > arrlenu(lines) || end < first + 2 || search->minimizer->has_given_up)
        return false;
    size_t inner = indentation(lines[first + 1]);
    size_t surplus = inner - MIN(inner, indentation(lines[first]));
    buffer_clear(&search->candidate);
    for (size_t i = 0; i < arrlenu(lines); i++) {
        if (i < first || i >= end)
            buffer_add_text(&search->candidate, lines[i]);
        else if (i > first && i < body_end)
            add_unindented(&search->candidate, lines[i], surplus);
    }
    return search->candidate.size > 0 &&
           minimizer_try(search->minimizer, (Candidate){text_of_buffer(&search->candidate)});
}

/* A block may be closed by a line of its own, or by one with a clause, such as a handler. */
static bool reduce_block(LineSearch *search, size_t first)
{
    const Text *lines = search->pieces;
    size_t body_end = end_by_indentation(lines, first);
    size_t bracket_end = end_by_brackets(lines, first);
    size_t clause_end = body_end < arrlenu(lines) ? end_by_indentation(lines, body_end) : body_end;
    const size_t ends[] = {body_end, body_end + 1, clause_end, clause_end + 1};
    for (size_t i = 0; body_end > first + 1 && i < COUNT_OF(ends); i++)
        if ((i == 0 || ends[i] > ends[i - 1]) && (try_without(search, first, first, ends[i]) ||
                                                  try_without(search, first, body_end, ends[i])))
            return true;
    return bracket_end != body_end + 1 &&
           (try_without(search, first, first, bracket_end) ||
            try_without(search, first, bracket_end - 1, bracket_end));
}

static bool reduce_blindly(LineSearch *search, size_t first)
{
    for (size_t run = 2; arrlen(search->pieces) <= BLIND_LINES_MAX && run <= BLIND_RUN_MAX; run++)
        if (try_without(search, first, first, first + run) ||
            (run > 2 && try_without(search, first, first + run - 1, first + run)))
            return true;
    return false;
}

static bool reduce_at_each_line(LineSearch *search, bool (*reduce)(LineSearch *, size_t first))
{
    bool has_reduced = false;
    cut(search, "\n");
    for (size_t first = arrlenu(search->pieces); first-- > 0;) {
        if (search->minimizer->has_given_up || !reduce(search, first))
            continue;
        has_reduced = true;
        cut(search, "\n");
        first = MIN(first, arrlenu(search->pieces));
    }
    return has_reduced;
}

static bool try_dropping(LineSearch *search, size_t first, size_t end)
{
    AUTO_ARRAY size_t *kept = ddmin_indexes(arrlenu(search->pieces));
    arrdeln(kept, first, end - first);
    return holds_with(search, kept);
}

/* Keeps the first or the last of its times, as few as a bisection finds enough. */
static bool shorten_repetition(LineSearch *search, size_t first, Repetition repetition,
                               bool keeps_last)
{
    size_t enough = repetition.times, end = first + enough * repetition.period;
    for (size_t too_few = 0; enough > too_few + 1;) {
        size_t times = (too_few + enough) / 2, kept = times * repetition.period;
        bool holds = keeps_last ? try_dropping(search, first, end - kept)
                                : try_dropping(search, first + kept, end);
        *(holds ? &enough : &too_few) = times;
    }
    return enough < repetition.times;
}

static bool shorten_a_repetition(LineSearch *search, const char *separators)
{
    cut_finely(search, separators);
    for (size_t first = 0; first < arrlenu(search->pieces);) {
        Repetition repetition = repetition_at(search->pieces, first);
        if (repetition.times > 1 && (shorten_repetition(search, first, repetition, false) ||
                                     shorten_repetition(search, first, repetition, true)))
            return true;
        first += repetition.period * repetition.times;
    }
    return false;
}

static bool has_inner_semicolon(const Buffer *script)
{
    for (size_t i = 0; i + 1 < script->size; i++)
        if (script->data[i] == ';' && script->data[i + 1] != '\n' && script->data[i + 1] != '\r')
            return true;
    return false;
}

void minimize_by_lines(Minimizer *minimizer)
{
    LineSearch search = {minimizer};
    for (bool has_reduced = true; has_reduced;) {
        has_reduced = drop_pieces(&search, "\n");
        has_reduced |= reduce_at_each_line(&search, reduce_block);
        while (shorten_a_repetition(&search, "\n") ||
               (has_inner_semicolon(&minimizer->script) && shorten_a_repetition(&search, ";\n")))
            has_reduced = true;
        has_reduced = has_reduced ||
                      (has_inner_semicolon(&minimizer->script) && drop_pieces(&search, ";\n")) ||
                      reduce_at_each_line(&search, reduce_blindly);
    }
    buffer_free(&search.script);
    buffer_free(&search.candidate);
    arrfree(search.pieces);
}
