#include "worker/corpus/corpus.h"

#include <math.h>

#include "common/hash.h"
#include "worker/program/encoding.h"

enum {
    RARE_EDGE_PROGRAMS = 2,
    RARE_EDGES_MAX = 16,
    FEW_SPLICE_SOURCES = 16,
    SPLICE_SOURCES_MAX = 256,
    /* Beyond this many, a new program replaces the lightest of a few random ones. */
    PARENTS_MAX = 32 * 1024,
    FAILURES_MAX = 8 * 1024,
    EVICTION_CANDIDATES = 8,
    SPLICE_SOURCE_LENGTH_MAX = 96,
    /* A parent's weight has halved once it has had this many children. */
    CHILDREN_HALF_LIFE = 48,
    TYPICAL_MICROSECONDS = 100,
    MICROSECONDS_MAX = 1000 * 1000, /* it sets the time limit of the children */
    TYPICAL_LENGTH = 32,
};

/* What a program with no rare edge or type is still worth. */
static const double BASE_WEIGHT = 0.2;
/* A class is mostly spliced by its name, since many calls fail on its subclasses and copies. */
static const double BY_NAME_RATE = 0.8;

typedef struct {
    SpliceSource *splice_sources;
    SpliceSource by_name; /* for a type such as Class#File: the global `File` */
    size_t offered;
    const CorpusEntry *last_counted;
} SplicePool;

struct Corpus {
    Model *model;
    Rng rng;
    CorpusEntry **parents;
    CorpusEntry **seeds;           /* the parents that are seeds or their descendants */
    CorpusEntry **failures;        /* no parents: they raise */
    CorpusEntry **extension_users; /* those that reach the extension under test */
    double *totals;
    size_t picks_left;
    uint32_t *edge_programs;
    SplicePool *pools; /* by TypeId */
    TypeId *available_types;
    struct {
        uint64_t key;
    } * seen; /* ids and novelties */
};

Corpus *corpus_new(Model *model)
{
    Corpus *corpus = allocate(sizeof *corpus);
    corpus->model = model;
    corpus->edge_programs = allocate(EDGES_MAX * sizeof *corpus->edge_programs);
    corpus->pools = allocate(TYPES_MAX * sizeof *corpus->pools);
    return corpus;
}

static void free_entry(CorpusEntry *entry)
{
    program_free(&entry->program);
    arrfree(entry->rare_edges);
    free(entry);
}

void corpus_free(Corpus *corpus)
{
    if (!corpus)
        return;
    array_each (entry, corpus->parents)
        free_entry(*entry);
    array_each (entry, corpus->failures)
        free_entry(*entry);
    arrfree(corpus->failures);
    array_each (type, corpus->available_types)
        arrfree(corpus->pools[*type].splice_sources);
    arrfree(corpus->parents);
    arrfree(corpus->seeds);
    arrfree(corpus->extension_users);
    arrfree(corpus->totals);
    arrfree(corpus->available_types);
    hmfree(corpus->seen);
    free(corpus->edge_programs);
    free(corpus->pools);
    free(corpus);
}

static double rarity(const Corpus *corpus, const CorpusEntry *entry)
{
    double edges = 0;
    array_each (edge, entry->rare_edges)
        edges += 1.0 / corpus->edge_programs[*edge];
    uint32_t rarest_type_count = UINT32_MAX;
    array_each (instruction, entry->program.instructions) {
        uint32_t programs = corpus->model->types[instruction->type].programs;
        rarest_type_count = programs > 0 ? MIN(rarest_type_count, programs) : rarest_type_count;
    }
    return BASE_WEIGHT + sqrt(edges) + 1.0 / rarest_type_count;
}

static double weight_of(const Corpus *corpus, const CorpusEntry *entry)
{
    double children = entry->children + (double)CHILDREN_HALF_LIFE;
    double validity = (entry->valid_children + (double)CHILDREN_HALF_LIFE) / children;
    double cost = (1 + entry->microseconds / (double)TYPICAL_MICROSECONDS +
                   program_length(&entry->program) / (double)TYPICAL_LENGTH) *
                  (1 + entry->costly_children / children * COSTLY_PROGRAMS);
    return rarity(corpus, entry) * (1 + entry->kept_children) * validity * validity /
           (cost * cost * children);
}

static void weigh_next(Corpus *corpus)
{
    size_t index = arrlenu(corpus->totals);
    double before = index > 0 ? corpus->totals[index - 1] : 0;
    arrput(corpus->totals, before + weight_of(corpus, corpus->parents[index]));
}

static CorpusEntry *pick_heavier_of_two(const Corpus *corpus, CorpusEntry **entries, Rng *rng)
{
    CorpusEntry *one = rng_pick(rng, entries);
    CorpusEntry *other = rng_pick(rng, entries);
    return weight_of(corpus, one) >= weight_of(corpus, other) ? one : other;
}

CorpusEntry *corpus_pick_parent(Corpus *corpus, Rng *rng)
{
    if (corpus->extension_users && rng_chance(rng, EXTENSION_RATE))
        return pick_heavier_of_two(corpus, corpus->extension_users, rng);
    size_t count = arrlenu(corpus->parents);
    if (count == 0)
        return NULL;
    if (corpus->picks_left-- == 0) {
        array_clear(corpus->totals);
        corpus->picks_left = count;
    }
    while (arrlenu(corpus->totals) < count)
        weigh_next(corpus);
    return corpus->parents[rng_weighted(rng, corpus->totals, count)];
}

const CorpusEntry *corpus_parent_at(const Corpus *corpus, uint64_t number)
{
    return corpus->parents ? corpus->parents[number % arrlenu(corpus->parents)] : NULL;
}

CorpusEntry *corpus_pick_seed(Corpus *corpus, Rng *rng)
{
    return corpus->seeds ? pick_heavier_of_two(corpus, corpus->seeds, rng) : NULL;
}

CorpusEntry *corpus_pick_failure(Corpus *corpus, Rng *rng)
{
    return corpus->failures ? pick_heavier_of_two(corpus, corpus->failures, rng) : NULL;
}

const SpliceSource *corpus_pick_splice_source(const Corpus *corpus, TypeId type, Rng *rng)
{
    const SplicePool *pool = &corpus->pools[type];
    if (pool->by_name.entry && rng_chance(rng, BY_NAME_RATE))
        return &pool->by_name;
    return pool->splice_sources ? &rng_pick(rng, pool->splice_sources) : NULL;
}

bool corpus_has_splice_source(const Corpus *corpus, TypeId type)
{
    return corpus->pools[type].splice_sources != NULL;
}

TypeId corpus_pick_type(const Corpus *corpus, Rng *rng)
{
    const TypeId *types = corpus->available_types;
    return types ? rng_pick(rng, types) : UNKNOWN_TYPE;
}

uint64_t corpus_novelty(Corpus *corpus, TypeId type, const Attribute *producer)
{
    if (type == UNKNOWN_TYPE || arrlen(corpus->pools[type].splice_sources) >= FEW_SPLICE_SOURCES)
        return 0;
    /* A type that a literal or a global gives needs no other way to be made. */
    const SpliceSource *first = corpus->pools[type].splice_sources;
    if (first && program_operand_count(&first->entry->program, first->variable) == 0 &&
        !instruction_is(&first->entry->program, first->variable, HAS_ARGUMENTS))
        return 0;
    uint64_t key = hash_string(attribute_key_hash(&producer->key), corpus->model->types[type].name);
    return hmgeti(corpus->seen, key) < 0 ? key : 0;
}

static bool is_named_by_its_type(const Corpus *corpus, TypeId type, SpliceSource source)
{
    const char *name = corpus->model->types[type].name;
    Opcode opcode = program_opcode(&source.entry->program, source.variable);
    Text text = program_text(&source.entry->program, source.variable);
    return (opcode == OP_GLOBAL || opcode == OP_MODULE || opcode == OP_CONSTANT ||
            opcode == OP_PROPERTY) &&
           strchr(name, '#') && text_contains(text_of(name), text);
}

/* Reservoir sampling: once the pool is full, every source ever offered is as likely to be in it. */
static void offer_splice_source(Corpus *corpus, TypeId type, SpliceSource source)
{
    SplicePool *pool = &corpus->pools[type];
    if (!pool->splice_sources)
        arrput(corpus->available_types, type);
    if (!pool->by_name.entry && is_named_by_its_type(corpus, type, source)) {
        pool->by_name = source;
        source.entry->splice_source_count++;
    }
    size_t slot = rng_below(&corpus->rng, ++pool->offered);
    if (arrlen(pool->splice_sources) < SPLICE_SOURCES_MAX) {
        arrput(pool->splice_sources, source);
    } else if (slot < SPLICE_SOURCES_MAX) {
        pool->splice_sources[slot].entry->splice_source_count--;
        pool->splice_sources[slot] = source;
    } else {
        return;
    }
    source.entry->splice_source_count++;
}

static bool has_huge_value(const Corpus *corpus, const Program *program)
{
    Text repeat = corpus->model->language->syntax.glue[GLUE_REPEAT];
    each_statement (at, program)
        if (program_opcode(program, at) == OP_EXPRESSION &&
            text_equals(program_text(program, at), repeat))
            return true;
    return false;
}

static void add_values(Corpus *corpus, CorpusEntry *entry)
{
    const Program *program = &entry->program;
    /* Splicing a seed's value would copy all the text before it, and a huge one is slow. */
    bool is_easy_to_splice = program_length(program) <= SPLICE_SOURCE_LENGTH_MAX &&
                             !program_is_seeded(program) && !has_huge_value(corpus, program);
    each_statement (at, program) {
        TypeId type = program_type(program, at);
        SplicePool *pool = &corpus->pools[type];
        if (type == UNKNOWN_TYPE)
            continue;
        corpus->model->types[type].programs += pool->last_counted != entry;
        pool->last_counted = entry;
        if (!pool->splice_sources || is_easy_to_splice)
            offer_splice_source(corpus, type, (SpliceSource){entry, at});
    }
}

static void count_edges(Corpus *corpus, CorpusEntry *entry, const ProgramRecord *record)
{
    array_each (edge, record->edges)
        if (*edge < EDGES_MAX && ++corpus->edge_programs[*edge] <= RARE_EDGE_PROGRAMS &&
            arrlen(entry->rare_edges) < RARE_EDGES_MAX)
            arrput(entry->rare_edges, *edge);
}

static void credit_literals(Model *model, Attribute *attribute, const Program *program, Variable at,
                            bool raises)
{
    for (int i = -attribute->has_receiver; i < call_argument_count(attribute, program, at); i++) {
        Variable operand = call_argument(attribute, program, at, i);
        Opcode opcode = program_opcode(program, operand);
        Text text = program_text(program, operand);
        if (!raises && !opcode_is(opcode, IS_PASSING))
            constraints_parameter(&attribute->constraints, i)->kept_type =
                program_type(program, operand);
        if (opcode == OP_INTEGER && !raises &&
            parameter_add_number(constraints_parameter(&attribute->constraints, i),
                                 program_integer(program, operand)))
            arrput(model->number_uses, ((Use){attribute, i}));
        if (!opcode_is(opcode, IS_LITERAL) || opcodes[opcode].text != TEXT_BYTES)
            continue;
        if (i != RECEIVER)
            dictionary_learn(&model->dictionary, text);
        hints_add(model, attribute, (Hint){HINT_STRING, i, text});
        if (parameter_add_kept_string(constraints_parameter(&attribute->constraints, i), text))
            arrput(model->string_uses, ((Use){attribute, i}));
    }
}

static void credit_calls(Model *model, const Program *program, bool raises)
{
    for (Variable at = 0; at < program_length(program); at++) {
        Attribute *attribute = model_attribute_at(model, program, at);
        Signature signature;
        if (!attribute)
            continue;
        credit_literals(model, attribute, program, at, raises);
        if (program_statement_end(program, at) + 1 == program_length(program))
            attribute->counts.kept_programs += model_uses(model, FEATURE_COUNTS);
        if (!raises && signature_read(&signature, attribute->has_receiver, program, at))
            signatures_credit(&attribute->signatures, &signature);
    }
}

bool corpus_decode(Model *model, Program *program, const ProgramRecord *record)
{
    Error ignored;
    if (!program_decode(program, text_of_buffer(&record->encoding), &ignored))
        return false;
    for (Variable at = 0; at < program_length(program) && at < arrlen(record->types); at++) {
        TypeId type = model_type(model, text_of(record->types[at]));
        bool has_value = instruction_is(program, at, HAS_VALUE);
        program->instructions[at].type = has_value && type >= FIRST_REAL_TYPE ? type : UNKNOWN_TYPE;
    }
    return true;
}

bool corpus_has_program(Corpus *corpus, uint64_t id)
{
    return hmgeti(corpus->seen, id) >= 0;
}

uint32_t corpus_programs_reaching(const Corpus *corpus, uint32_t edge)
{
    return edge < EDGES_MAX ? corpus->edge_programs[edge] : 0;
}

static CorpusEntry *pick_evicted(Corpus *corpus)
{
    CorpusEntry *worst = NULL;
    for (int i = 0; i < EVICTION_CANDIDATES && arrlen(corpus->parents) >= PARENTS_MAX; i++) {
        CorpusEntry *entry = rng_pick(&corpus->rng, corpus->parents);
        if (entry->splice_source_count == 0 && !program_is_seeded(&entry->program) &&
            (!worst || weight_of(corpus, entry) < weight_of(corpus, worst)))
            worst = entry;
    }
    return worst;
}

/* Takes the place of `evicted`, or else is appended, and returns its final address. An evicted
 * entry is overwritten and not freed, since mutants may still point to it. */
static CorpusEntry *store_entry(CorpusEntry ***entries, CorpusEntry *entry, CorpusEntry *evicted)
{
    if (!evicted) {
        arrput(*entries, entry);
        return entry;
    }
    CorpusEntry old = *evicted;
    *evicted = *entry;
    *entry = old;
    free_entry(entry);
    return evicted;
}

static Attribute *last_call_of(Model *model, const Program *program)
{
    Attribute *last = NULL;
    each_statement (at, program) {
        Attribute *attribute = model_attribute_at(model, program, at);
        last = attribute ? attribute : last;
    }
    return last;
}

CorpusAddition corpus_add(Corpus *corpus, const ProgramRecord *record)
{
    hmputs(corpus->seen, (typeof(*corpus->seen)){record->novelty});
    if (hmgeti(corpus->seen, record->id) >= 0)
        return (CorpusAddition){0};
    hmputs(corpus->seen, (typeof(*corpus->seen)){record->id});
    CorpusEntry *entry = allocate(sizeof *entry);
    entry->microseconds = MIN(record->microseconds, MICROSECONDS_MAX);
    if (!corpus_decode(corpus->model, &entry->program, record)) {
        free_entry(entry);
        return (CorpusAddition){0};
    }
    credit_calls(corpus->model, &entry->program, record->raises);
    Attribute *last_call = last_call_of(corpus->model, &entry->program);
    if (record->raises) {
        bool is_full = arrlen(corpus->failures) == FAILURES_MAX;
        store_entry(&corpus->failures, entry,
                    is_full ? rng_pick(&corpus->rng, corpus->failures) : NULL);
        return (CorpusAddition){NULL, last_call};
    }
    count_edges(corpus, entry, record);
    entry = store_entry(&corpus->parents, entry, pick_evicted(corpus));
    add_values(corpus, entry);
    if (program_is_seeded(&entry->program))
        arrput(corpus->seeds, entry);
    if (corpus->model->has_extension && record->edges)
        arrput(corpus->extension_users, entry);
    return (CorpusAddition){entry, last_call};
}
