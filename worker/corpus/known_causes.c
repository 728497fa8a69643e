#include "worker/corpus/known_causes.h"

#include "common/hash.h"

enum { PATTERNS_MAX = 1024, FILTER_WORDS = 16 };

/* A crash costs as much as a hundred programs, so even a low rate is dear. But a pattern that names
 * the last call also covers that call's other bugs, so it takes more. */
static const double SPREADING_RATE_MIN = 0.1, RATE_MIN = 0.4;
static const double PRIOR_RUNS = 16;
static const double INERTIA = 0.99;
static const double SKIPPED_SHARE = 0.9;

static uint64_t any_of(Opcode opcode)
{
    return opcode + 1;
}

static uint64_t part_at(const Program *program, Variable at)
{
    return hash_text(program_text(program, at)) + program_opcode(program, at);
}

static void add_part(uint64_t **parts, uint64_t part)
{
    if (!array_contains(*parts, part))
        arrput(*parts, part);
}

static bool is_construct(const Program *program, Variable at)
{
    return instruction_is(program, at, IS_TEMPLATE | MAKES_HOOK) &&
           program_opcode(program, at) != OP_CLOSURE;
}

/* A cause that spreads is in the set-up, whichever call comes last; and in its syntax, if it has
 * any, whichever classes that is applied to. */
uint64_t *pattern_of(const Program *minimized, const Cause *cause)
{
    uint64_t *parts = NULL;
    Variable length = program_length(minimized);
    bool spreads = cause->symptom && length > 0, has_construct = false;
    for (Variable at = 0; spreads && at + 1 < length; at++)
        has_construct |= is_construct(minimized, at);
    for (Variable at = 0; at < length; at++) {
        Opcode opcode = program_opcode(minimized, at);
        if (spreads && (at + 1 == length || opcode_is(opcode, MAKES_HOOK)))
            add_part(&parts, any_of(opcode));
        else if (has_construct ? is_construct(minimized, at)
                               : !opcode_is(opcode, IS_LITERAL) && opcode != OP_CLOSURE)
            add_part(&parts, part_at(minimized, at));
    }
    if (arrlen(parts) > PATTERN_PARTS_MAX)
        arrfree(parts);
    return parts;
}

void known_causes_add(KnownCauses *causes, const CrashRecord *crash)
{
    const uint64_t *parts = crash->cause.pattern;
    Pattern pattern = {0, NULL, crash->bucket, crash->cause.symptom != 0};
    array_each (part, parts)
        pattern.key += hash_bytes(part, sizeof *part);
    if (!parts || hmgeti(causes->patterns, pattern.key) >= 0 ||
        hmlen(causes->patterns) == PATTERNS_MAX)
        return;
    array_each (part, parts)
        arrput(pattern.parts, *part);
    hmputs(causes->patterns, pattern);
}

void known_causes_free(KnownCauses *causes)
{
    for (ptrdiff_t i = 0; i < hmlen(causes->patterns); i++)
        arrfree(causes->patterns[i].parts);
    hmfree(causes->patterns);
    arrfree(causes->parts);
}

/* A bit for each of a program's parts, which rules out nearly every pattern at its first. */
typedef struct {
    uint64_t words[FILTER_WORDS];
} Filter;

static Filter read_parts(KnownCauses *causes, const Program *program)
{
    Filter filter = {0};
    array_clear(causes->parts);
    for (Variable at = 0; causes->patterns && at < program_length(program); at++) {
        if (instruction_is(program, at, IS_LITERAL))
            continue;
        arrput(causes->parts, part_at(program, at));
        arrput(causes->parts, any_of(program_opcode(program, at)));
    }
    array_each (part, causes->parts)
        filter.words[*part / 64 % FILTER_WORDS] |= UINT64_C(1) << *part % 64;
    return filter;
}

static bool matches(const KnownCauses *causes, const Filter *filter, const Pattern *pattern)
{
    for (size_t i = arrlenu(pattern->parts); i-- > 0;) {
        uint64_t part = pattern->parts[i];
        if (!(filter->words[part / 64 % FILTER_WORDS] >> part % 64 & 1) ||
            !array_contains(causes->parts, part))
            return false;
    }
    return true;
}

static bool is_proven(const Pattern *pattern)
{
    return pattern->crashes >=
           (pattern->spreads ? SPREADING_RATE_MIN : RATE_MIN) * (pattern->runs + PRIOR_RUNS);
}

static const Pattern *find_proven(KnownCauses *causes, const Program *program, bool must_spread)
{
    Filter filter = read_parts(causes, program);
    for (ptrdiff_t i = 0; i < hmlen(causes->patterns); i++) {
        const Pattern *pattern = &causes->patterns[i];
        if (is_proven(pattern) && (pattern->spreads || !must_spread) &&
            matches(causes, &filter, pattern))
            return pattern;
    }
    return NULL;
}

bool known_causes_skip(KnownCauses *causes, const Program *program, Rng *rng)
{
    return find_proven(causes, program, false) && rng_chance(rng, SKIPPED_SHARE);
}

const Pattern *known_causes_explain(KnownCauses *causes, const Program *program)
{
    return find_proven(causes, program, true);
}

void known_causes_count(KnownCauses *causes, const Program *program, bool has_crashed)
{
    Filter filter = read_parts(causes, program);
    for (ptrdiff_t i = 0; i < hmlen(causes->patterns); i++) {
        Pattern *pattern = &causes->patterns[i];
        if (!matches(causes, &filter, pattern))
            continue;
        pattern->runs = INERTIA * pattern->runs + 1;
        pattern->crashes = INERTIA * pattern->crashes + has_crashed;
    }
}
