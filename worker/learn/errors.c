/* Learns from error messages which types, arities, keywords and strings a call wants. */
#include "worker/learn/learn.h"

#include <ctype.h>
#include <stdio.h>

#include "common/hash.h"

enum { CHECK_SIZE = 22 };

typedef struct {
    FuzzState *state;
    const Program *program;
    Attribute *attribute;
    Variable at;
    int argument_count;
} CallSite;

static Variable argument(const CallSite *site, int position)
{
    return call_argument(site->attribute, site->program, site->at, position);
}

static void publish_hint(const CallSite *site, HintKind kind, int position, Text value)
{
    state_publish_hint(site->state, site->attribute, (Hint){kind, position, value});
}

static TypeId type_named(const CallSite *site, Text word)
{
    return model_type_in_error(site->state->model, word);
}

/* The argument of the refused type; or else the only one that lacks the expected type; or -1. */
static int find_refused(const CallSite *site, TypeId given, TypeId expected)
{
    int candidate = -1;
    int candidates = 0;
    for (int i = 0; i < site->argument_count; i++) {
        Variable value = argument(site, i);
        TypeId type = program_type(site->program, value);
        if (given != UNKNOWN_TYPE && type == given)
            return i;
        if (type != expected && !instruction_is(site->program, value, IS_PASSING)) {
            candidate = i;
            candidates++;
        }
    }
    return candidates == 1 ? candidate : -1;
}

static void expect_type(const CallSite *site, int position, Text word)
{
    TypeId type = type_named(site, word);
    if (type != UNKNOWN_TYPE)
        publish_hint(site, HINT_EXPECTS, position, text_of(site->state->model->types[type].name));
}

/* The phrase may be one name, or list several: "array|string", "str, bytes or int". */
static void expect_types(const CallSite *site, int position, Text phrase)
{
    if (type_named(site, phrase) != UNKNOWN_TYPE) {
        expect_type(site, position, phrase);
        return;
    }
    for (size_t start = 0, end = 0; end <= phrase.size; end++) {
        if (end < phrase.size && !strchr(" ,|?/", phrase.bytes[end]))
            continue;
        expect_type(site, position, (Text){phrase.bytes + start, end - start});
        start = end + 1;
    }
}

static void read_type_error(const CallSite *site, const Match *match)
{
    Text expected = match->fields[FIELD_EXPECTED];
    int position = match_number(match, FIELD_POSITION) - 1;
    if (position < 0 || position >= site->argument_count)
        position = find_refused(site, type_named(site, match->fields[FIELD_GIVEN]),
                                type_named(site, expected));
    if (position < 0)
        return;
    parameter_refuse(&site->attribute->constraints.parameters[position],
                     program_type(site->program, argument(site, position)));
    expect_types(site, position, expected);
}

/* How many arguments go by position, or -1 if a splat hides that. */
static int positional_count(const CallSite *site)
{
    int count = 0;
    for (int i = 0; i < site->argument_count; i++) {
        Opcode opcode = program_opcode(site->program, argument(site, i));
        if (opcode == OP_SPLAT)
            return -1;
        count += !opcode_is(opcode, IS_PASSING);
    }
    return count;
}

static void read_arity_error(const CallSite *site, const Match *match)
{
    const Attribute *attribute = site->attribute;
    int written = positional_count(site);
    int passed = match_number(match, FIELD_PASSED);
    int missing = match_number(match, FIELD_MISSING);
    int hidden = passed >= 0 ? passed - written : 0; /* the receiver, where that is counted */
    if ((written < 0 && (passed >= 0 || missing >= 0)) || hidden < 0 || hidden > 1)
        return;
    int count = match_number(match, FIELD_COUNT);
    int min = (count >= 0 ? count : match_number(match, FIELD_MIN)) - hidden;
    int max = (count >= 0 ? count : match_number(match, FIELD_MAX)) - hidden;
    if (missing >= 0)
        min = written + missing;
    if (min < 0 && max < 0)
        return;
    if (min < 0)
        min = MIN(attribute->min_arity, max);
    if (max < 0)
        max = attribute->max_arity;
    char range[32];
    snprintf(range, sizeof range, "%d %d", min, max);
    publish_hint(site, HINT_ARITY, RECEIVER, text_of(range));
}

static void offer_word(const CallSite *site, Text word)
{
    for (int i = 0; i < site->argument_count; i++) {
        Opcode opcode = program_opcode(site->program, argument(site, i));
        if (opcode == OP_STRING || opcode == OP_SYMBOL)
            learn_string(site->state, site->attribute, i, word);
    }
}

/* A message such as "mode must be 'r' or 'w'" quotes valid values, unless the script has them.
 */
static void read_quoted_words(const CallSite *site, Text message, Text script)
{
    char quote = memchr(message.bytes, '\'', message.size) ? '\'' : '"';
    for (text_split(&message, quote); message.size > 0; text_split(&message, quote)) {
        Text word = text_split(&message, quote);
        if (word.size > WORD_SIZE_MAX || !program_text_is_valid(OP_GLOBAL, word) ||
            text_contains(script, word) || type_named(site, word) != UNKNOWN_TYPE)
            continue;
        offer_word(site, word);
    }
}

/* The word that the text starts with, if a letter starts it. */
static Text leading_word(Text text)
{
    size_t size = 0;
    while (size < MIN(text.size, WORD_SIZE_MAX) &&
           (isalpha((unsigned char)text.bytes[size]) ||
            (size > 0 && (isdigit((unsigned char)text.bytes[size]) || text.bytes[size] == '-' ||
                          text.bytes[size] == '_'))))
        size++;
    return (Text){text.bytes, size};
}

/* A message such as "must be r, w, x or a" lists them. It takes two commas to count as a list. */
static void read_listed_words(const CallSite *site, Text message)
{
    enum { COMMAS_MIN = 2, WORDS_MAX = 32, TAIL_WORDS = 3 /* "x or a" */ };
    Text words[WORDS_MAX + TAIL_WORDS];
    size_t count = 0;
    while (message.size > 0 && count < WORDS_MAX) {
        Text rest = message;
        Text item = text_split(&rest, ' ');
        Text word = leading_word(item);
        if (word.size > 0 && word.size + 1 == item.size && item.bytes[word.size] == ',')
            words[count++] = word;
        else if (count >= COMMAS_MIN)
            break;
        else
            count = 0;
        message = rest;
    }
    if (count < COMMAS_MIN)
        return;
    for (size_t i = 0; i < TAIL_WORDS; i++)
        words[count++] = leading_word(text_split(&message, ' '));
    for (size_t i = 0; i < count; i++)
        if (words[i].size > 0 && type_named(site, words[i]) == UNKNOWN_TYPE)
            offer_word(site, words[i]);
}

/* An error that matches no pattern and comes with a new edge is probably about a value, so the
 * types of the arguments were right. */
static void trust_types(const CallSite *site)
{
    for (int i = 0; i < site->argument_count; i++) {
        Variable value = argument(site, i);
        const Type *type = &site->state->model->types[program_type(site->program, value)];
        if (instruction_is(site->program, value, IS_LITERAL))
            publish_hint(site, HINT_EXPECTS, i, text_of(type->name));
    }
}

/* The start of a message says which check failed; further on it quotes values. */
static void note_miss(const CallSite *site, ErrorKind kind, const Match *match, Text message)
{
    Text check = kind == ERROR_TYPE ? match->fields[FIELD_EXPECTED]
                                    : (Text){message.bytes, MIN(message.size, CHECK_SIZE)};
    NearMiss miss = {hash_text(check), kind == ERROR_TYPE ? type_named(site, check) : UNKNOWN_TYPE};
    if (!site->attribute->signatures.all && (kind == ERROR_TYPE || kind == ERROR_UNKNOWN) &&
        signature_read(&miss.signature, site->attribute->has_receiver, site->program, site->at))
        signatures_note_miss(&site->attribute->signatures, &miss);
}

void learn_from_error(FuzzState *state, const Program *program, const Call *call, const Run *run)
{
    CallSite site = {state, program, call->attribute, call->at,
                     call_argument_count(call->attribute, program, call->at)};
    Text script = text_of_buffer(&run->request.script);
    Text message = text_of_buffer(&run->error);
    Match match;
    ErrorKind kind = language_classify(&state->language, message, &match);
    note_miss(&site, kind, &match, message);
    switch (kind) {
    case ERROR_TYPE:
        read_type_error(&site, &match);
        break;
    case ERROR_ARITY:
        read_arity_error(&site, &match);
        break;
    case ERROR_BLOCK:
        publish_hint(&site, HINT_BLOCK, RECEIVER, NO_TEXT);
        break;
    case ERROR_KEYWORD:
        publish_hint(&site, HINT_KEYWORD, RECEIVER, match.fields[FIELD_NAME]);
        break;
    case ERROR_HOOK:
        /* With several arguments, only a probe can tell which one lacks the method. A name that
         * appears in the script is not one that the call wants. */
        if (opcode_is(call->attribute->opcode, HAS_ARGUMENTS) && site.argument_count == 1 &&
            !text_contains(script, match.fields[FIELD_NAME]))
            publish_hint(&site, HINT_HOOK, 0, match.fields[FIELD_NAME]);
        break;
    case ERROR_UNKNOWN:
        message = text_split(&message, '\n');
        read_quoted_words(&site, message, script);
        read_listed_words(&site, message);
        if (run->feedback.has_new_edge)
            trust_types(&site);
        break;
    case ERROR_SYNTAX:
        break;
    }
}
