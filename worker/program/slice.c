#include "worker/program/slice.h"

void select_statement(const Program *program, Variable at, bool is_selected, Selection selection)
{
    memset(selection + at, is_selected, program_statement_end(program, at) + 1U - at);
}

/* Selects what the selected statements use. Operands come earlier, so one pass back is enough. */
static void select_operands(const Program *program, Selection selection)
{
    for (Variable at = program_length(program); at-- > 0;) {
        for (size_t i = 0; selection[at] && i < program_operand_count(program, at); i++) {
            Variable operand = program_operand(program, at, i);
            if (!selection[operand])
                select_statement(program, operand, true, selection);
        }
    }
}

static bool acts_on_selected(const Program *program, Variable first, Variable last,
                             const Selection selection)
{
    for (Variable at = first; at <= last; at++) {
        Opcode opcode = program_opcode(program, at);
        if (!opcode_is(opcode, HAS_ARGUMENTS | ASSIGNS | IS_TEMPLATE) ||
            program_operand_count(program, at) == 0)
            continue;
        Variable subject = program_operand(program, at, 0);
        if (selection[subject] &&
            (opcode_is(opcode, ASSIGNS) || !instruction_is(program, subject, IS_IMMUTABLE)))
            return true;
        /* A hook changes itself whenever it is called. */
        for (size_t i = 1; i < program_operand_count(program, at); i++)
            if (selection[program_operand(program, at, i)] &&
                opcode_is(operand_opcode(program, at, i), MAKES_HOOK))
                return true;
    }
    return false;
}

/* A seed's text may use any name that the seed's earlier statements define. */
static void select_earlier_source(const Program *program, Selection selection)
{
    Variable end = program_length(program);
    while (end > 0 && !(selection[end - 1] && instruction_is(program, end - 1, IS_VERBATIM)))
        end--;
    for (Variable at = 0; at < end; at = program_statement_end(program, at) + 1)
        selection[at] |= program_opcode(program, at) == OP_SOURCE;
    if (end > 0)
        select_operands(program, selection);
}

void slice_backward(const Program *program, Variable at, bool history, Selection selection)
{
    memset(selection, false, program_length(program));
    select_statement(program, at, true, selection);
    select_operands(program, selection);
    for (Variable first = 0, last; history && first < program_length(program); first = last + 1) {
        last = program_statement_end(program, first);
        if (program_opcode(program, first) != OP_CLOSURE &&
            acts_on_selected(program, first, last, selection))
            select_statement(program, first, true, selection);
    }
    if (history)
        select_operands(program, selection);
    select_earlier_source(program, selection);
}

static bool uses_dropped(const Program *program, Variable at, const Selection selection)
{
    for (size_t i = 0; i < program_operand_count(program, at); i++)
        if (!selection[program_operand(program, at, i)])
            return true;
    return false;
}

void slice_without(const Program *program, Variable at, Selection selection)
{
    memset(selection, true, program_length(program));
    for (Variable next = at; next < program_length(program); next++) {
        if (selection[next] && program_opcode(program, next) != OP_END &&
            (next == at || uses_dropped(program, next, selection)))
            select_statement(program, next, false, selection);
    }
}

void slice_copy(Builder *builder, const Program *program, const Selection selection,
                Renaming renaming)
{
    for (Variable at = 0; at < program_length(program); at++) {
        if (!selection[at])
            renaming[at] = NO_VARIABLE;
        else if (program_opcode(program, at) == OP_END && uses_dropped(program, at, selection))
            builder_copy_with(builder, program, at, renaming, NULL, 0);
        else
            builder_copy(builder, program, at, renaming);
    }
}
