/* NOLINTBEGIN(misc-no-recursion): a derivation has at most LENGTH_MAX parts. */
#include "worker/stage/derivation.h"

#include <math.h>

#include "common/containers.h"
#include "proto/records.h"

enum {
    /* In symbols. Past its own, a part takes the shortest way to an end. */
    BUDGET_MIN = 6,
    BUDGET_MAX = 40,
    LENGTH_MAX = 1500,
    SOURCE_SIZE_MAX = PROGRAM_SIZE_MAX / 3,
    PICK_ATTEMPTS = 16,
    NESTINGS_MAX = 40,
    REMEMBERED_TRIES = 400,
    INDENT = 4,
};

static const double AGAIN_RATE = 0.45;
static const double LONG_JUMP_RATE = 0.03;
/* Of the best alternative's rate. Were more better, only the simplest statements would be left. */
static const double GOOD_ENOUGH = 0.55;
static const double EARLY_END_WEIGHT = 0.3;
/* So that `break` is still tried, though it parses only in a loop. */
static const double WEIGHT_FLOOR = 0.02;

void deriver_start(Deriver *deriver)
{
    array_each (rule, deriver->rules.all)
        arrput(deriver->odds, rule->kind == RULE_CHOICE && arrlen(rule->parts) > 1
                                  ? allocate(arrlenu(rule->parts) * sizeof(Odds))
                                  : NULL);
}

void deriver_free(Deriver *deriver)
{
    array_each (odds, deriver->odds)
        free(*odds);
    arrfree(deriver->odds);
    rules_free(&deriver->rules);
}

static double parse_rate(Odds odds)
{
    return (odds.parses + 1) / (odds.tries + 2);
}

static uint16_t choose(const Deriver *deriver, uint32_t choice, double budget, Rng *rng)
{
    const Rule *rule = &deriver->rules.all[choice];
    const Odds *odds = deriver->odds[choice];
    uint16_t chosen = 0;
    double total = 0, best = 0;
    for (size_t i = 0; odds && i < arrlenu(rule->parts); i++)
        if (deriver->rules.all[rule->parts[i]].height < NEVER_ENDS)
            best = fmax(best, parse_rate(odds[i]));
    for (size_t i = 0; odds && i < arrlenu(rule->parts); i++) {
        uint32_t height = deriver->rules.all[rule->parts[i]].height;
        double rate = fmin(parse_rate(odds[i]) / (GOOD_ENOUGH * best), 1);
        double weight = fmax(rate * rate, WEIGHT_FLOOR) *
                        (height == rule->height && budget > BUDGET_MIN ? EARLY_END_WEIGHT : 1);
        if ((height == rule->height || (height < NEVER_ENDS && budget >= 1)) &&
            rng_reservoir(rng, &total, weight))
            chosen = (uint16_t)i;
    }
    return chosen;
}

static size_t count_parts(const Rule *rule, Derived derived)
{
    if (rule->kind == RULE_REPEAT)
        return derived.choice;
    return rule->kind == RULE_CHOICE ? 1 : arrlenu(rule->parts);
}

/* The parts that are more than a word share the budget, in random portions. */
static void expand(const Deriver *deriver, Derived **to, uint32_t index, double budget, Rng *rng)
{
    const Rule *rules = deriver->rules.all, *rule = &rules[index];
    Derived derived = {index};
    if (arrlen(*to) > LENGTH_MAX)
        budget = 0;
    if (rule->kind == RULE_CHOICE)
        derived.choice = choose(deriver, index, budget, rng);
    if (rule->kind == RULE_REPEAT) {
        derived.choice = rule->needs_one;
        while (rules[rule->parts[0]].height < NEVER_ENDS && derived.choice < budget &&
               rng_chance(rng, derived.choice == 0 ? 1 - AGAIN_RATE / 2 : AGAIN_RATE))
            derived.choice++;
    }
    arrput(*to, derived);
    size_t count = count_parts(rule, derived), sharers = rule->kind == RULE_SEQUENCE ? 0 : count;
    for (size_t i = 0; rule->kind == RULE_SEQUENCE && i < count; i++)
        sharers += rules[rule->parts[i]].kind != RULE_TEXT;
    for (size_t i = 0; i < count; i++) {
        uint32_t part = rule->parts[rule->kind == RULE_CHOICE     ? derived.choice
                                    : rule->kind == RULE_SEQUENCE ? i
                                                                  : 0];
        double portion = sharers > 1 ? fmin(2 * rng_fraction(rng) / sqrt((double)sharers), 0.9) : 1;
        expand(deriver, to, part, budget * portion - (rule->kind == RULE_SYMBOL ? 0.5 : 0), rng);
    }
}

static double pick_budget(Rng *rng)
{
    return BUDGET_MIN * pow((double)BUDGET_MAX / BUDGET_MIN, rng_fraction(rng));
}

void derive(const Deriver *deriver, Derived **to, Rng *rng)
{
    array_clear(*to);
    expand(deriver, to, deriver->rules.start, pick_budget(rng), rng);
}

/* Just past the part that begins at `at`. */
static size_t end_of(const Deriver *deriver, const Derived *derivation, size_t at)
{
    for (size_t open = 1; open > 0; at++)
        open += count_parts(&deriver->rules.all[derivation[at].rule], derivation[at]) - 1;
    return at;
}

static void append(Derived **to, const Derived *from, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        arrput(*to, from[i]);
}

/* A place from `first` up to `end` that has the rule, or `end`. */
static size_t pick_alike(const Derived *derivation, size_t first, size_t end, uint32_t rule,
                         Rng *rng)
{
    size_t picked = end, count = 0;
    for (size_t i = first; i < end; i++)
        if (derivation[i].rule == rule && rng_below(rng, ++count) == 0)
            picked = i;
    return picked;
}

uint16_t pick_many(Rng *rng)
{
    static const uint16_t limits[] = {16, 32, 64, 128, 200, 256, 256, 256, 300};
    if (rng_chance(rng, LONG_JUMP_RATE))
        return (uint16_t)(1000 + rng_below(rng, 4000));
    return (uint16_t)(limits[rng_below(rng, COUNT_OF(limits))] + rng_between(rng, -3, 2));
}

static bool append_nested(const Deriver *deriver, Derived **to, const Derived *parent, size_t at,
                          Rng *rng)
{
    size_t end = end_of(deriver, parent, at);
    size_t inner = pick_alike(parent, at + 1, end, parent[at].rule, rng);
    if (inner == end)
        return false;
    size_t inner_end = end_of(deriver, parent, inner);
    size_t times = 2 + rng_below(rng, 1 + rng_below(rng, NESTINGS_MAX));
    times = MAX(1, MIN(times, LENGTH_MAX / (end - at)));
    for (size_t i = 0; i < times; i++)
        append(to, parent, at, inner);
    append(to, parent, inner, inner_end);
    for (size_t i = 0; i < times; i++)
        append(to, parent, inner_end, end);
    return true;
}

void derive_mutant(const Deriver *deriver, Derived **to, const Derived *parent,
                   const Derived *donor, Rng *rng)
{
    enum { ANEW, SPLICE, NEST, LENGTHEN, MUTATION_COUNT };
    static const double totals[MUTATION_COUNT] = {12, 18, 19, 20};
    size_t mutation = rng_weighted(rng, totals, MUTATION_COUNT), at = 0;
    for (int i = 0; i < PICK_ATTEMPTS; i++) {
        at = rng_below(rng, arrlenu(parent));
        RuleKind kind = deriver->rules.all[parent[at].rule].kind;
        if (mutation == LENGTHEN ? kind == RULE_REPEAT && parent[at].choice > 0
                                 : kind == RULE_SYMBOL || kind == RULE_REPEAT)
            break;
    }
    size_t end = end_of(deriver, parent, at);
    size_t given = pick_alike(donor, 0, arrlenu(donor), parent[at].rule, rng);
    array_clear(*to);
    append(to, parent, 0, at);
    if (mutation == SPLICE && given < arrlenu(donor)) {
        append(to, donor, given, end_of(deriver, donor, given));
    } else if (mutation == LENGTHEN && deriver->rules.all[parent[at].rule].kind == RULE_REPEAT) {
        append(to, parent, at, end);
        (*to)[at].copies = pick_many(rng);
    } else if (mutation != NEST || !append_nested(deriver, to, parent, at, rng)) {
        expand(deriver, to, parent[at].rule, pick_budget(rng) / 2, rng);
    }
    append(to, parent, end, arrlenu(parent));
    if (arrlen(*to) > 2 * LENGTH_MAX)
        derive(deriver, to, rng);
}

typedef struct {
    const Deriver *deriver;
    const Derived *derivation;
    Buffer *source;
    int indent;
    bool joins; /* no space goes before the next token */
    bool starts_line;
    size_t serial; /* of the copy that is being written, or 0 */
} Writer;

static void write_byte(Writer *writer, char byte)
{
    for (int i = 0; writer->starts_line && byte != '\n' && i < writer->indent * INDENT; i++)
        buffer_add_byte(writer->source, ' ');
    if (!writer->starts_line && !writer->joins && byte != '\n')
        buffer_add_byte(writer->source, ' ');
    buffer_add_byte(writer->source, byte);
    writer->starts_line = byte == '\n';
    writer->joins = true;
}

static void write_token(Writer *writer, const char *text, bool is_tight)
{
    for (const char *next = text; *next; next++) {
        if (*next == TOKEN_JOIN)
            writer->joins = true;
        else if (*next == TOKEN_INDENT || *next == TOKEN_DEDENT)
            writer->indent += *next == TOKEN_INDENT ? 1 : -1;
        else if (*next != TOKEN_SERIAL)
            write_byte(writer, *next);
        else if (writer->serial > 0)
            buffer_printf(writer->source, "%zu", writer->serial);
    }
    if (*text)
        writer->joins = is_tight || text[strlen(text) - 1] == TOKEN_JOIN;
}

/* Returns the end of the part. */
static size_t write_part(Writer *writer, size_t at, bool is_tight)
{
    Derived derived = writer->derivation[at];
    const Rule *rule = &writer->deriver->rules.all[derived.rule];
    if (rule->kind == RULE_TEXT)
        write_token(writer, rule->text, is_tight);
    size_t next = at + 1, outer_serial = writer->serial, count = count_parts(rule, derived);
    size_t copies = outer_serial == 0 && count > 0 ? derived.copies / count : 0;
    for (size_t copy = 0; copy == 0 || (copy < copies && writer->source->size < SOURCE_SIZE_MAX);
         copy++) {
        writer->serial = copies > 0 ? copy : outer_serial;
        next = at + 1;
        /* Code inside a string has its spaces again. */
        for (size_t i = 0; i < count; i++)
            next =
                write_part(writer, next, rule->is_tight || (is_tight && rule->kind != RULE_SYMBOL));
    }
    writer->serial = outer_serial;
    if (rule->is_tight || (is_tight && rule->kind == RULE_SYMBOL))
        writer->joins = is_tight;
    return next;
}

void derivation_write(const Deriver *deriver, const Derived *derivation, Buffer *source)
{
    write_part(&(Writer){deriver, derivation, source, .starts_line = true}, 0, false);
    while (source->size > 0 && source->data[source->size - 1] == '\n')
        buffer_truncate(source, source->size - 1);
}

void deriver_learn(Deriver *deriver, const Derived *derivation, bool parses)
{
    array_each (derived, derivation) {
        if (!deriver->odds[derived->rule])
            continue;
        Odds *odds = &deriver->odds[derived->rule][derived->choice];
        float kept = odds->tries < REMEMBERED_TRIES ? 1 : 1 - 1.0F / REMEMBERED_TRIES;
        *odds = (Odds){odds->tries * kept + 1, odds->parses * kept + (float)parses};
    }
}
/* NOLINTEND(misc-no-recursion) */
