#include "worker/program/program.h"

Variable program_statement_end(const Program *program, Variable at)
{
    for (int depth = 0;; at++) {
        Opcode opcode = program_opcode(program, at);
        depth += opcode_is(opcode, OPENS_BODY) - (opcode == OP_END);
        if (depth <= 0)
            return at;
    }
}

int64_t program_integer(const Program *program, Variable at)
{
    char digits[sizeof "-18446744073709551616"] = "";
    Text text = program_text(program, at);
    memcpy(digits, text.bytes, MIN(text.size, sizeof digits - 1));
    return strtoll(digits, NULL, 10);
}

bool program_is_seeded(const Program *program)
{
    array_each (instruction, program->instructions)
        if (opcode_is(instruction->opcode, IS_VERBATIM))
            return true;
    return false;
}

void program_clear(Program *program)
{
    array_clear(program->instructions);
    array_clear(program->operands);
    buffer_clear(&program->text);
}

void program_copy(Program *to, const Program *from)
{
    program_clear(to);
    array_each (instruction, from->instructions)
        arrput(to->instructions, *instruction);
    array_each (operand, from->operands)
        arrput(to->operands, *operand);
    buffer_add_text(&to->text, text_of_buffer(&from->text));
}

void program_swap(Program *left, Program *right)
{
    Program held = *left;
    *left = *right;
    *right = held;
}

void program_free(Program *program)
{
    arrfree(program->instructions);
    arrfree(program->operands);
    buffer_free(&program->text);
}
