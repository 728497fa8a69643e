#include "worker/mutate/repair.h"

#include "common/files.h"
#include "worker/program/slice.h"
#include "worker/program/template.h"

enum {
    /* Half of the queue is reserved for second and later attempts. */
    WAITING_MAX = 16,
    ERROR_SIZE_MAX = 256,
    SLOTS_MAX = 64,
};

/* It is a URI, and valid in any encoding and as any pattern. */
static const char HARMLESS_TEXT[] = "a/b%20c";
/* What is tried in turn where an error names no type. */
static const Opcode COMMON_TYPES[] = {OP_STRING, OP_INTEGER, OP_ARRAY, OP_MAP, OP_BOOLEAN};

typedef struct {
    Program program;
    CorpusEntry *parent;
    Variable statement;
    unsigned attempts;
    Buffer error;
} FailedProgram;

struct Repairs {
    Config config;
    size_t count;
    FailedProgram waiting[WAITING_MAX];
};

/* A place where the failing statement, or an expression of a seed in it, takes a value. */
typedef struct {
    Variable user;
    size_t position;
    Variable value;
} OperandSlot;

typedef struct {
    Generator *generator;
    const FailedProgram *failed;
    const Program *program;
    Match match;
    size_t slot_count;
    OperandSlot slots[SLOTS_MAX];
} Repair;

/* Returns false, having written nothing, if the rule finds nothing to change. */
typedef bool Rule(Repair *repair);

static void copy_until(Repair *repair, Variable first, Variable end)
{
    builder_copy_range(&repair->generator->builder, repair->program, first, end,
                       repair->generator->renaming);
}

static bool copy_from(Repair *repair, Variable first)
{
    copy_until(repair, first, program_length(repair->program));
    return true;
}

static void find_slots(Repair *repair)
{
    const Program *program = repair->program;
    bool is_seeded = program_is_seeded(program);
    Variable user = repair->failed->statement;
    for (size_t next = 0;; user = repair->slots[next++].value) {
        bool is_part = next == 0 || is_seeded || instruction_is(program, user, IS_PASSING);
        for (size_t i = 0; is_part && i < program_operand_count(program, user); i++)
            if (repair->slot_count < SLOTS_MAX)
                repair->slots[repair->slot_count++] =
                    (OperandSlot){user, i, program_operand(program, user, i)};
        if (next == repair->slot_count)
            return;
    }
}

/* How likely the operand is to have caused the error; 0 rules it out. */
typedef double Blame(const Repair *repair, const OperandSlot *slot);

static const OperandSlot *pick_slot(const Repair *repair, Blame *blame)
{
    double totals[SLOTS_MAX];
    double total = 0;
    for (size_t i = 0; i < repair->slot_count; i++)
        totals[i] = total += blame(repair, &repair->slots[i]);
    return total > 0
               ? &repair->slots[rng_weighted(repair->generator->rng, totals, repair->slot_count)]
               : NULL;
}

/* A value of the type if one can be made, or else of a common type. */
static Variable make_replacement(Generator *generator, TypeId type)
{
    if (!can_make(generator, type))
        type = literal_type(generator,
                            COMMON_TYPES[rng_below(generator->rng, COUNT_OF(COMMON_TYPES))]);
    return make_value(generator, type == UNKNOWN_TYPE ? literal_type(generator, OP_STRING) : type,
                      NULL);
}

static double blame_name(const Repair *repair, const OperandSlot *slot)
{
    Opcode opcode = program_opcode(repair->program, slot->value);
    Text text = program_text(repair->program, slot->value);
    Text name = repair->match.fields[FIELD_NAME];
    /* The error may leave out a variable's sigil. */
    return (opcode == OP_NAME || opcode == OP_GLOBAL) && name.size > 0 && text.size >= name.size &&
           text.size <= name.size + 1 && text_equals(text_after(text, text.size - name.size), name);
}

static bool declare_name(Repair *repair)
{
    Generator *generator = repair->generator;
    const OperandSlot *slot = pick_slot(repair, blame_name);
    if (!slot)
        return false;
    TypeId type = program_type(repair->program, slot->value);
    copy_until(repair, 0, slot->value);
    Variable value = make_replacement(generator, type);
    Text glue = generator->model->language->syntax.glue[GLUE_DEFINE];
    buffer_clear(&generator->text);
    Text name = program_text(repair->program, slot->value);
    template_fill(&generator->text, glue,
                  (Filling){[PIECE_VARIABLE] = name, [PIECE_VALUE] = text_of("{0}")});
    builder_add(&generator->builder, OP_SOURCE, text_of_buffer(&generator->text), &value, 1);
    return copy_from(repair, slot->value);
}

static TypeId named_type(const Repair *repair, Field field)
{
    return model_type_in_error(repair->generator->model, repair->match.fields[field]);
}

static double blame_type(const Repair *repair, const OperandSlot *slot)
{
    enum { NAMED = 1000, ARGUMENT = 10 };
    const Program *program = repair->program;
    Opcode user = program_opcode(program, slot->user);
    TypeId type = program_type(program, slot->value);
    bool is_receiver = slot->position == 0 && opcode_is(user, HAS_RECEIVER);
    if (!instruction_is(program, slot->value, HAS_VALUE) || user == OP_BLOCK_ARGUMENT ||
        (slot->position == 0 && opcode_is(user, REBINDS)) ||
        (type != UNKNOWN_TYPE && type == named_type(repair, FIELD_EXPECTED)))
        return 0;
    int position = (int)slot->position + !opcode_is(user, HAS_RECEIVER);
    if (!is_receiver && user != OP_SOURCE &&
        (position == match_number(&repair->match, FIELD_POSITION) ||
         (type != UNKNOWN_TYPE && type == named_type(repair, FIELD_GIVEN))))
        return NAMED;
    return is_receiver || user == OP_SOURCE ? 1 : ARGUMENT;
}

static bool replace_operand(Repair *repair, const OperandSlot *slot, Variable value)
{
    Generator *generator = repair->generator;
    Variable operands[OPERANDS_MAX];
    size_t count = rename_operands(repair->program, slot->user, generator->renaming, operands);
    operands[slot->position] = value;
    bool is_top_level = builder_depth(&generator->builder) == 0;
    Variable added = builder_copy_with(&generator->builder, repair->program, slot->user,
                                       generator->renaming, operands, count);
    /* As an exploring call, it teaches a signature if it succeeds and a hint if not. */
    Attribute *attribute = model_attribute_at(generator->model, &generator->mutant->program, added);
    if (attribute)
        arrput(generator->mutant->calls, ((Call){added, attribute, NULL, true, is_top_level}));
    return copy_from(repair, slot->user + 1);
}

static bool change_type(Repair *repair)
{
    Generator *generator = repair->generator;
    if (language_classify(generator->model->language, text_of_buffer(&repair->failed->error),
                          &repair->match) != ERROR_TYPE)
        for (Field field = 0; field < FIELD_KINDS; field++)
            repair->match.fields[field] = NO_TEXT;
    const OperandSlot *slot = pick_slot(repair, blame_type);
    if (!slot)
        return false;
    TypeId type = named_type(repair, FIELD_EXPECTED);
    copy_until(repair, 0, slot->user);
    generator->wants_small_values = true;
    return replace_operand(repair, slot, make_replacement(generator, type));
}

/* The more digits a number has, the likelier it is out of range. */
static double blame_number(const Repair *repair, const OperandSlot *slot)
{
    TextKind kind = opcodes[program_opcode(repair->program, slot->value)].text;
    Text text = program_text(repair->program, slot->value);
    bool is_number =
        (kind == TEXT_INTEGER || kind == TEXT_FLOAT) && !text_equals(text, text_of("0"));
    return is_number ? (double)(text.size * text.size * text.size) : 0;
}

/* Drops the sign and half the digits, or halves a single digit. The last attempt before deleting
 * the statement uses 0. */
static bool shrink_number(Repair *repair)
{
    enum { DIGITS_MAX = 2 };
    const OperandSlot *slot = pick_slot(repair, blame_number);
    if (!slot)
        return false;
    Text text = program_text(repair->program, slot->value);
    text = text_after(text, text.bytes[0] == '-');
    Text digits = text_split(&text, '.');
    int value = 0;
    for (size_t i = 0; i < MIN(digits.size / 2, DIGITS_MAX); i++)
        value = value * 10 + digits.bytes[i] - '0';
    if (digits.size == 1)
        value = (digits.bytes[0] - '0') / 2;
    if (repair->generator->mutant->repairs == REPAIR_ATTEMPTS_MAX - 1)
        value = 0;
    copy_until(repair, 0, slot->user);
    return replace_operand(repair, slot, make_small_integer(repair->generator, value));
}

static double blame_text(const Repair *repair, const OperandSlot *slot)
{
    Opcode opcode = program_opcode(repair->program, slot->value);
    return (opcode == OP_STRING || opcode == OP_BYTES) &&
           !text_equals(program_text(repair->program, slot->value), text_of(HARMLESS_TEXT));
}

static bool replace_text(Repair *repair)
{
    const OperandSlot *slot = pick_slot(repair, blame_text);
    if (!slot)
        return false;
    copy_until(repair, 0, slot->user);
    Opcode opcode = program_opcode(repair->program, slot->value);
    return replace_operand(repair, slot, add_constant(repair->generator, opcode, HARMLESS_TEXT));
}

/* Only if some statement is left after it, since those before it have already run. */
static bool delete_statement(Repair *repair)
{
    const Program *program = repair->program;
    Variable statement = repair->failed->statement;
    Selection selection;
    slice_without(program, statement, selection);
    if (!memchr(selection + statement, true, program_length(program) - statement))
        return false;
    /* A seed's inner expressions go too, or they would become statements of their own. */
    for (size_t i = 0; program_is_seeded(program) && i < repair->slot_count; i++) {
        Variable value = repair->slots[i].value;
        size_t users = 0;
        array_each (operand, program->operands)
            users += *operand == value;
        if (users == 1 && !selection[repair->slots[i].user] &&
            program_opcode(program, value) != OP_PARAMETER)
            select_statement(program, value, false, selection);
    }
    slice_copy(&repair->generator->builder, program, selection, repair->generator->renaming);
    return true;
}

static const struct {
    const char *key;
    Rule *apply;
} RULES[] = {
    {"reference", declare_name},
    {"type", change_type},
    {"range", shrink_number},
    {"text", replace_text},
};

static Rule *rule_of(const ConfigEntry *entry)
{
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (config_entry_is(entry, "repair", RULES[i].key))
            return RULES[i].apply;
    return NULL;
}

static bool check_entry(const ConfigEntry *entry, Error *error)
{
    if (strcmp(entry->section, "repair") != 0)
        return true;
    return rule_of(entry)
               ? pattern_check(text_of(entry->value), error)
               : fail(error, "'%s' is none of reference, type, range and text", entry->key);
}

Repairs *repairs_new(const Language *language, Error *error)
{
    Repairs *repairs = allocate(sizeof *repairs);
    char *path = string_format("%s/seeds.ini", language->folder);
    bool ok = !file_exists(path) || config_read(&repairs->config, path, NULL, error);
    free(path);
    array_each (entry, repairs->config.entries)
        ok = ok && (check_entry(entry, error) || config_blame(&repairs->config, entry, error));
    if (ok)
        return repairs;
    repairs_free(repairs);
    return NULL;
}

void repairs_free(Repairs *repairs)
{
    if (!repairs)
        return;
    for (size_t i = 0; i < WAITING_MAX; i++) {
        program_free(&repairs->waiting[i].program);
        buffer_free(&repairs->waiting[i].error);
    }
    config_free(&repairs->config);
    free(repairs);
}

/* The statement that raised: the innermost that begins at or before the error's line. If the error
 * has no line, the last statement. */
static Variable find_statement(const Testcase *testcase)
{
    uint32_t line = testcase->run->line > 0 ? (uint32_t)testcase->run->line : UINT32_MAX;
    Variable found = NO_VARIABLE;
    for (Variable at = 0; at < program_length(&testcase->mutant.program); at++)
        if (testcase->lines[at] > 0 && testcase->lines[at] <= line &&
            (found == NO_VARIABLE || testcase->lines[at] > testcase->lines[found]))
            found = at;
    return found;
}

void repairs_offer(Repairs *repairs, const Testcase *testcase)
{
    const Mutant *mutant = &testcase->mutant;
    if (testcase->run->outcome != OUTCOME_RAISED || mutant->probe.attribute ||
        !program_is_seeded(&mutant->program) || mutant->repairs >= REPAIR_ATTEMPTS_MAX ||
        repairs->count >= (mutant->repairs > 0 ? WAITING_MAX : WAITING_MAX / 2))
        return;
    FailedProgram *failed = &repairs->waiting[repairs->count];
    failed->statement = find_statement(testcase);
    if (failed->statement == NO_VARIABLE)
        return;
    repairs->count++;
    program_copy(&failed->program, &mutant->program);
    failed->parent = mutant->parent;
    failed->attempts = mutant->repairs;
    buffer_clear(&failed->error);
    buffer_add(&failed->error, testcase->run->error.data,
               MIN(testcase->run->error.size, ERROR_SIZE_MAX));
}

static bool apply_rules(Repair *repair, const Config *config)
{
    array_each (entry, config->entries) {
        Rule *rule = rule_of(entry);
        if (rule &&
            pattern_match(text_of(entry->value), text_of_buffer(&repair->failed->error),
                          &repair->match) &&
            rule(repair))
            return true;
    }
    return false;
}

bool mutate_repair(Generator *generator)
{
    Repairs *repairs = generator->repairs;
    if (!repairs || repairs->count == 0)
        return false;
    const FailedProgram *failed = &repairs->waiting[--repairs->count];
    Repair repair = {generator, failed, &failed->program};
    find_slots(&repair);
    /* The parent is kept for its time limit, and marked as copied. */
    generator->mutant->parent = failed->parent;
    generator->copied = failed->parent ? program_length(&failed->parent->program) : 0;
    generator->mutant->repairs = failed->attempts + 1;
    bool is_last = generator->mutant->repairs == REPAIR_ATTEMPTS_MAX;
    return (!is_last && apply_rules(&repair, &repairs->config)) || delete_statement(&repair);
}
