/* Minimizes a program by editing its instructions. */
#include "worker/minimize/minimizer.h"
#include "worker/program/lift.h"
#include "worker/program/slice.h"

enum { ATTEMPTS_MAX = 2000, INSTRUCTION_COST = 8, COMPUTED_COST = 24, OPERAND_COST = 2 };

typedef struct {
    Builder builder;
    const Program *program;
    Renaming renaming;
    Variable at;
} Edit;

/* Writes one of its choices of the program, for one instruction. Returns false past the last. A
 * choice may be invalid, or no smaller. */
typedef bool Reduction(Edit *edit, size_t choice);

static bool is_inert(Opcode opcode)
{
    return opcode_is(opcode, IS_LITERAL | IS_PASSING) || opcode == OP_GLOBAL ||
           opcode == OP_ARRAY || opcode == OP_NAME;
}

static void find_used(const Program *program, Selection used)
{
    memset(used, false, program_length(program));
    for (Variable at = 0; at < program_length(program); at++)
        for (size_t i = 0; i < program_operand_count(program, at); i++)
            used[program_operand(program, at, i)] = true;
}

/* Literals go with their last user, which saves a run for each. */
static void drop_orphans(const Program *program, Selection selection)
{
    Selection was_used;
    Selection is_used = {false};
    find_used(program, was_used);
    for (Variable at = program_length(program); at-- > 0;) {
        if (was_used[at] && !is_used[at] && is_inert(program_opcode(program, at)))
            select_statement(program, at, false, selection);
        for (size_t i = 0; selection[at] && i < program_operand_count(program, at); i++)
            is_used[program_operand(program, at, i)] = true;
    }
}

static bool drop_statement(Edit *edit, size_t choice)
{
    Opcode opcode = program_opcode(edit->program, edit->at);
    Selection selection;
    if (choice > 0 || opcode == OP_END || opcode == OP_PARAMETER)
        return false;
    slice_without(edit->program, edit->at, selection);
    drop_orphans(edit->program, selection);
    slice_copy(&edit->builder, edit->program, selection, edit->renaming);
    return true;
}

static bool drop_unused(Edit *edit, size_t choice)
{
    Selection used;
    find_used(edit->program, used);
    return !used[edit->at] && drop_statement(edit, choice);
}

static void copy_before(Edit *edit)
{
    builder_copy_range(&edit->builder, edit->program, 0, edit->at, edit->renaming);
}

static bool copy_after(Edit *edit, Variable last)
{
    builder_copy_range(&edit->builder, edit->program, last + 1, program_length(edit->program),
                       edit->renaming);
    return true;
}

static bool keep_operands_outside(Edit *edit, size_t first, size_t end)
{
    Variable operands[OPERANDS_MAX];
    size_t kept = 0;
    copy_before(edit);
    for (size_t i = 0; i < program_operand_count(edit->program, edit->at); i++)
        if (i < first || i >= end)
            operands[kept++] = edit->renaming[program_operand(edit->program, edit->at, i)];
    builder_copy_with(&edit->builder, edit->program, edit->at, edit->renaming, operands, kept);
    return copy_after(edit, edit->at);
}

/* Ever shorter tails, then each of the first few. */
static bool drop_operands(Edit *edit, size_t choice)
{
    enum { SINGLES_MAX = 6 };
    Opcode opcode = program_opcode(edit->program, edit->at);
    size_t step = opcode == OP_MAP ? 2 : 1;
    size_t fixed = opcodes[opcode].min_operands;
    size_t count = program_operand_count(edit->program, edit->at);
    size_t loose = (count - fixed) / step;
    if (opcode_is(opcode, IS_TEMPLATE))
        return false;
    for (size_t tail = loose; tail > 0; tail /= 2)
        if (choice-- == 0)
            return keep_operands_outside(edit, count - tail * step, count);
    return choice + 1 < MIN(loose, SINGLES_MAX) &&
           keep_operands_outside(edit, fixed + choice * step, fixed + (choice + 1) * step);
}

/* Uses one of a call's operands in place of its result. */
static bool bypass(Edit *edit, size_t choice)
{
    enum { BYPASSED_MAX = 3 };
    Opcode opcode = program_opcode(edit->program, edit->at);
    if (!opcode_is(opcode, HAS_VALUE) || opcode_is(opcode, OPENS_BODY) ||
        choice >= MIN(program_operand_count(edit->program, edit->at), BYPASSED_MAX))
        return false;
    copy_before(edit);
    edit->renaming[edit->at] = edit->renaming[program_operand(edit->program, edit->at, choice)];
    return copy_after(edit, edit->at);
}

/* Takes one class out of a chain in which each overrides a method of the one before. */
static bool drop_override(Edit *edit, size_t choice)
{
    return choice == 0 && program_opcode(edit->program, edit->at) == OP_SUBCLASS_HOOK &&
           bypass(edit, 1);
}

/* Leaves the body of a condition or a loop in its place. */
static bool unwrap(Edit *edit, size_t choice)
{
    if (choice > 0 || program_opcode(edit->program, edit->at) != OP_CONTROL)
        return false;
    Variable end = program_statement_end(edit->program, edit->at);
    copy_before(edit);
    Variable at = edit->at + 1;
    for (; program_opcode(edit->program, at) == OP_PARAMETER; at++)
        edit->renaming[at] = builder_add(&edit->builder, OP_INTEGER, text_of("1"), NULL, 0);
    builder_copy_range(&edit->builder, edit->program, at, end, edit->renaming);
    return copy_after(edit, end);
}

static bool replace_with(Edit *edit, Opcode opcode, Text text, TypeId type)
{
    copy_before(edit);
    edit->renaming[edit->at] =
        builder_typed(&edit->builder, builder_add(&edit->builder, opcode, text, NULL, 0), type);
    return copy_after(edit, program_statement_end(edit->program, edit->at));
}

static bool replace_with_literal(Edit *edit, size_t choice)
{
    static const struct {
        Opcode opcode;
        const char *text;
    } plainest[] = {{OP_INTEGER, "0"}, {OP_INTEGER, "1"}, {OP_STRING, "a"}};
    Opcode opcode = program_opcode(edit->program, edit->at);
    return choice < COUNT_OF(plainest) && opcode_is(opcode, HAS_VALUE) && opcode != OP_PARAMETER &&
           replace_with(edit, plainest[choice].opcode, text_of(plainest[choice].text),
                        UNKNOWN_TYPE);
}

/* Takes ever less off either end. */
static bool shorten_literal(Edit *edit, size_t choice)
{
    Opcode opcode = program_opcode(edit->program, edit->at);
    Text text = program_text(edit->program, edit->at);
    size_t cut = text.size >> (choice / 2 + 1);
    if (!opcode_is(opcode, IS_LITERAL) || cut == 0)
        return false;
    Text rest = choice % 2 ? text_after(text, cut) : (Text){text.bytes, text.size - cut};
    return replace_with(edit, opcode, rest, program_type(edit->program, edit->at));
}

static size_t cost_of(const Program *program)
{
    size_t cost = program->text.size + arrlenu(program->operands) * OPERAND_COST;
    array_each (instruction, program->instructions)
        cost += opcode_is(instruction->opcode, IS_LITERAL) ? INSTRUCTION_COST : COMPUTED_COST;
    return cost;
}

typedef struct {
    Program *program;
    Program candidate;
    Edit edit;
    Minimizer *minimizer;
    Lifter lifter;
    Buffer script; /* of the candidate */
    size_t attempts;
} IrSearch;

static bool reduce_once(IrSearch *search, Reduction *reduction)
{
    Error ignored;
    for (size_t choice = 0; search->attempts < ATTEMPTS_MAX && !search->minimizer->has_given_up;
         choice++) {
        builder_start(&search->edit.builder, &search->candidate);
        if (!reduction(&search->edit, choice))
            return false;
        if (program_length(&search->candidate) == 0 ||
            cost_of(&search->candidate) >= cost_of(search->program) ||
            !program_validate(&search->candidate, &ignored))
            continue;
        search->attempts++;
        lift_program(&search->lifter, &search->candidate, &search->script);
        if (minimizer_try(search->minimizer,
                          (Candidate){text_of_buffer(&search->script), &search->candidate})) {
            program_swap(search->program, &search->candidate);
            return true;
        }
    }
    return false;
}

/* From the end, so that users go before what they use. */
static bool reduce_everywhere(IrSearch *search, Reduction *reduction)
{
    bool has_reduced = false;
    for (Variable at = program_length(search->program); at-- > 0;) {
        Variable after = program_length(search->program) - at - 1;
        search->edit.at = at;
        if (!reduce_once(search, reduction))
            continue;
        has_reduced = true;
        /* What comes after has been tried, and what it dropped may have come before. */
        Variable length = program_length(search->program);
        at = reduction == drop_unused ? length - MIN(after, length) : MIN(at + 1, length);
    }
    return has_reduced;
}

void minimize_by_ir(Minimizer *minimizer, Program *program, const Syntax *syntax, Effort effort)
{
    static Reduction *const thorough[] = {unwrap, drop_operands, bypass, replace_with_literal,
                                          shorten_literal};
    IrSearch search = {program, .edit.program = program, .minimizer = minimizer,
                       .lifter.syntax = syntax};
    reduce_everywhere(&search, drop_unused);
    if (effort == EFFORT_MODERATE) {
        bool has_fewer_overrides = reduce_everywhere(&search, drop_override);
        if (reduce_everywhere(&search, drop_operands) || has_fewer_overrides)
            reduce_everywhere(&search, drop_unused);
    }
    for (bool has_reduced = effort == EFFORT_THOROUGH; has_reduced;) {
        has_reduced = reduce_everywhere(&search, drop_statement);
        for (size_t i = 0; i < COUNT_OF(thorough); i++) {
            if (!reduce_everywhere(&search, thorough[i]))
                continue;
            reduce_everywhere(&search, drop_unused);
            has_reduced = true;
        }
    }
    builder_free(&search.edit.builder);
    program_free(&search.candidate);
    buffer_free(&search.script);
}
