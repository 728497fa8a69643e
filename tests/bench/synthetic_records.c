#include "tests/bench/synthetic_records.h"

#include "common/containers.h"

enum { PROGRAM_EDGES = 150, STACK_FRAMES = 24, BUCKET_FRAMES = 3, ENCODED_STATEMENT_SIZE = 24 };

static const char *const NOUNS[] = {"array", "buffer", "codec",  "date",   "fiber", "hash",
                                    "heap",  "list",   "number", "parser", "queue", "range",
                                    "regex", "socket", "stream", "string", "table"};
static const char *const VERBS[] = {
    "append", "clear", "close", "compare", "copy", "decode", "each",    "encode", "fill", "find",
    "insert", "join",  "merge", "pack",    "read", "resize", "reverse", "slice",  "sort", "write"};

#define NTH(words, number) ((words)[(number) % COUNT_OF(words)])

/* Low numbers come far more often, as a few types and methods do. */
static size_t skewed(Rng *rng, size_t bound)
{
    return rng_below(rng, rng_below(rng, bound) + 1);
}

static char *type_name(size_t number)
{
    const char *noun = NTH(NOUNS, number);
    return number == 1 ? string_copy(AWKWARD)
                       : string_format("%c%s%zu", noun[0] - 'a' + 'A', noun + 1, number);
}

static char *function_name(size_t number)
{
    return string_format("%s_%s_%zu", NTH(NOUNS, number), NTH(VERBS, number), number);
}

AttributeKey synthetic_attribute(size_t number)
{
    return (AttributeKey){type_name(number / METHODS_A_TYPE), string_copy("method"),
                          string_copy(NTH(VERBS, number))};
}

Record synthetic_type(size_t number)
{
    Record record = {RECORD_TYPE, .type = {type_name(number)}};
    for (size_t i = 0; i < METHODS_A_TYPE; i++) {
        AttributeRecord own = {synthetic_attribute(number * METHODS_A_TYPE + i), 0, (int)i % 3};
        arrput(record.type.attributes, own);
        if (number > 0)
            arrput(record.type.attributes, ((AttributeRecord){synthetic_attribute(i), 0, 1}));
    }
    return record;
}

Record synthetic_signature(Rng *rng, size_t types)
{
    size_t method = skewed(rng, types * METHODS_A_TYPE);
    SignatureRecord signature = {synthetic_attribute(method), type_name(method / METHODS_A_TYPE),
                                 .result = type_name(skewed(rng, types))};
    for (int i = rng_between(rng, 0, 3); i > 0; i--)
        arrput(signature.arguments, type_name(skewed(rng, types)));
    return (Record){RECORD_SIGNATURE, .signature = signature};
}

Record synthetic_hint(Rng *rng, size_t types)
{
    static const char *const kinds[] = {"hook", "string", "keyword", "element hook", "string"};
    HintRecord hint = {synthetic_attribute(skewed(rng, types * METHODS_A_TYPE)),
                       string_copy(NTH(kinds, rng_next(rng))), rng_between(rng, -1, 2)};
    buffer_printf(&hint.value, "to_%s", NTH(NOUNS, rng_next(rng)));
    return (Record){RECORD_HINT, .hint = hint};
}

static void add_statement(Buffer *source, Rng *rng, size_t number)
{
    buffer_printf(source, "v%zu = v%zu.%s(%d, \"%s\")\n", number + 1, rng_below(rng, number + 1),
                  NTH(VERBS, rng_next(rng)), rng_between(rng, -1, 4096), NTH(NOUNS, rng_next(rng)));
}

Record synthetic_program(Rng *rng, size_t types, uint32_t edges)
{
    ProgramRecord program = {.microseconds = 20 + skewed(rng, 2000),
                             .raises = rng_chance(rng, 0.3)};
    for (size_t i = 0, statements = 3 + skewed(rng, 24); i < statements; i++) {
        add_statement(&program.source, rng, i);
        buffer_printf(&program.encoding, "%*zu", ENCODED_STATEMENT_SIZE, i);
        arrput(program.types, type_name(i % 3 == 0 ? skewed(rng, types) : 0));
    }
    size_t gap = edges / (1 + rng_below(rng, PROGRAM_EDGES)) + 1;
    for (size_t edge = rng_below(rng, gap); edge < edges; edge += 1 + rng_below(rng, gap))
        arrput(program.edges, (uint32_t)edge);
    return (Record){RECORD_PROGRAM, .program = program};
}

Record synthetic_crash(Rng *rng, size_t number)
{
    static const char *const kinds[CRASH_CLASS_COUNT] = {"heap-buffer-overflow",
                                                         "heap-use-after-free",
                                                         "SEGV",
                                                         "assertion",
                                                         "integer-overflow",
                                                         "stack-overflow",
                                                         "out-of-memory",
                                                         "timeout",
                                                         "abort",
                                                         "use-of-uninitialized-value",
                                                         "leak",
                                                         "wrong-value"};
    CrashClass class = number == 0 ? CRASH_MEMORY_WRITE : skewed(rng, CRASH_CLASS_COUNT);
    CrashRecord crash = {rng_next(rng), string_copy(kinds[class]), class, .reproduced = 3,
                         .attempts = 3};
    buffer_printf(&crash.report, "ERROR: AddressSanitizer: %s\n", crash.kind);
    for (size_t i = 0; i < STACK_FRAMES; i++) {
        char *name = number + i == 0 ? string_copy(AWKWARD) : function_name(skewed(rng, 12000));
        buffer_printf(&crash.report, "    #%zu in %s src/%s.c:%d\n", i, name,
                      NTH(NOUNS, rng_next(rng)), rng_between(rng, 1, 3000));
        arrput(crash.stack, name);
        if (i < BUCKET_FRAMES)
            arrput(crash.frames, string_copy(name));
    }
    for (size_t i = 0; i < 2 + number % 6; i++)
        add_statement(&crash.reproducer.script, rng, i);
    if (number == 0)
        buffer_add_string(&crash.reproducer.script,
                          "# </pre><script>alert(1)</script>" AWKWARD "\n");
    return (Record){RECORD_CRASH, .crash = crash};
}

void synthetic_edge_table(Rng *rng, uint32_t edges, Buffer *table)
{
    size_t file = 0, function = 0;
    int line = 1;
    for (uint32_t edge = 0; edge < edges; edge++) {
        if (rng_chance(rng, 1.0 / 16)) {
            function++;
            if (rng_chance(rng, 1.0 / 20))
                file++, line = 1;
        }
        line += rng_between(rng, 0, 3);
        if (rng_chance(rng, 0.15)) {
            buffer_printf(table, "include/inline.h\t%d\tinlined_%u\n", 1 + edge % 90, edge % 9);
            continue;
        }
        char *name = function_name(function);
        buffer_printf(table, "modules/%s/%s_%zu.c\t%d\t%s\n", NTH(NOUNS, file), NTH(VERBS, file),
                      file, line, name);
        free(name);
    }
}
