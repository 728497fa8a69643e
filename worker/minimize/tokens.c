/* Makes the numbers, strings and names of a script plainer, in any language. */
#include <ctype.h>

#include "worker/minimize/minimizer.h"

enum { ATTEMPTS_MAX = 200 };

/* In rising order: small numbers, powers of ten, and the limits of C's integers. */
static const char *const round_numbers[] = {"0",
                                            "1",
                                            "2",
                                            "10",
                                            "100",
                                            "256",
                                            "1000",
                                            "10000",
                                            "65536",
                                            "1000000",
                                            "1000000000",
                                            "2147483647",
                                            "2147483648",
                                            "4294967295",
                                            "4294967296",
                                            "4611686018427387904",
                                            "9223372036854775807",
                                            "9223372036854775808",
                                            "18446744073709551616"};

typedef struct {
    Minimizer *minimizer;
    Buffer candidate;
    size_t attempts;
} TokenSearch;

static bool try_replacing(TokenSearch *search, CodeSpan token, Text replacement)
{
    Text script = text_of_buffer(&search->minimizer->script);
    buffer_set_text(&search->candidate, (Text){script.bytes, token.start});
    buffer_add_text(&search->candidate, replacement);
    buffer_add_text(&search->candidate, text_after(script, token.end));
    return search->attempts++ < ATTEMPTS_MAX &&
           minimizer_try(search->minimizer, (Candidate){text_of_buffer(&search->candidate)});
}

/* The least round number that will do. It may grow, to one of the next two. */
static void round_number(TokenSearch *search, CodeSpan token)
{
    const char *script = search->minimizer->script.data;
    Text digits = {script + token.start, token.end - token.start};
    const char *before = token.start > 0 ? digits.bytes - 1 : "";
    if (digits.size == 1 || strspn(digits.bytes, "0123456789") < digits.size || *before == '.' ||
        (script[token.end] == '.' && script[token.end + 1] != '.'))
        return;
    size_t larger_left = 2;
    for (size_t i = *before == '-'; i < COUNT_OF(round_numbers); i++) {
        Text round = text_of(round_numbers[i]);
        int order = round.size != digits.size ? (round.size > digits.size ? 1 : -1)
                                              : memcmp(round.bytes, digits.bytes, round.size);
        if (order == 0 || (order > 0 && larger_left-- == 0) || try_replacing(search, token, round))
            return;
    }
}

/* "a", or else the start of the alphabet in the same length. */
static void simplify_string(TokenSearch *search, CodeSpan token)
{
    static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz";
    CodeSpan inside = {token.start + 1, token.end - 1};
    Text text = {search->minimizer->script.data + inside.start, inside.end - inside.start};
    Text plain = {alphabet, MIN(text.size, strlen(alphabet))};
    if (!text_equals(text, plain) && !try_replacing(search, inside, text_of("a")) && text.size > 1)
        try_replacing(search, inside, plain);
}

void minimize_literals(Minimizer *minimizer)
{
    TokenSearch search = {minimizer};
    for (size_t at = 0; at < minimizer->script.size && !minimizer->has_given_up;
         at = code_token_end(text_of_buffer(&minimizer->script), at)) {
        CodeSpan token = {at, code_token_end(text_of_buffer(&minimizer->script), at)};
        char first = minimizer->script.data[at];
        if (isdigit((unsigned char)first))
            round_number(&search, token);
        else if ((first == '"' || first == '\'') && token.end > at + 1)
            simplify_string(&search, token);
    }
    buffer_free(&search.candidate);
}

typedef struct {
    Text name;
    Text stem;
    unsigned number;
} Renumbered;

static Renumbered renumber(Renumbered **names, Text name, Text stem)
{
    Renumbered added = {name, stem, 1};
    array_each (earlier, *names) {
        if (text_equals(earlier->name, name))
            return *earlier;
        added.number += text_equals(earlier->stem, stem);
    }
    arrput(*names, added);
    return added;
}

static bool program_has_word(const Program *program, Text word)
{
    for (Variable at = 0; at < program_length(program); at++)
        if (code_has_word(program_text(program, at), word))
            return true;
    return false;
}

void minimize_names(Minimizer *minimizer, const Program *program)
{
    AUTO_BUFFER Buffer candidate = {0};
    AUTO_ARRAY Renumbered *names = NULL;
    Text script = text_of_buffer(&minimizer->script);
    for (Text rest = script, word; rest.size > 0; rest = text_after(rest, word.size)) {
        Text stem = {rest.bytes, strspn(rest.bytes, "abcdefghijklmnopqrstuvwxyz")};
        size_t numbered = stem.size + strspn(rest.bytes + stem.size, "0123456789");
        word = (Text){rest.bytes, isalnum((unsigned char)*rest.bytes) || *rest.bytes == '_'
                                      ? code_token_end(rest, 0)
                                      : 1};
        bool is_escape = rest.bytes > script.bytes && rest.bytes[-1] == '\\';
        if (stem.size > 0 && numbered > stem.size && numbered == word.size && !is_escape &&
            !program_has_word(program, word))
            buffer_printf(&candidate, "%.*s%u", (int)stem.size, stem.bytes,
                          renumber(&names, word, stem).number);
        else
            buffer_add_text(&candidate, word);
    }
    if (!text_equals(script, text_of_buffer(&candidate)))
        minimizer_try(minimizer, (Candidate){text_of_buffer(&candidate)});
}
