/* A program: a list of instructions, each of which is also the variable that holds its value.
 * Operands are earlier instructions. Bodies nest between an opening instruction and its OP_END.
 *
 * {0} is the empty program. Programs are written through a Builder. */
#pragma once

#include <stdint.h>

#include "common/containers.h"
#include "common/error.h"
#include "common/text.h"
#include "worker/program/opcode.h"

typedef uint16_t Variable;
/* An index into the model's types. It differs between threads, so it is not encoded. */
typedef uint16_t TypeId;

enum {
    NO_VARIABLE = UINT16_MAX,
    UNKNOWN_TYPE = 0,
    INSTRUCTIONS_MAX = 1024,
    NESTING_MAX = 32,
};

typedef struct {
    uint8_t opcode;
    uint8_t operand_count;
    TypeId type; /* as last seen, or as expected */
    uint32_t first_operand;
    uint32_t text_start;
    uint32_t text_size;
} Instruction;

typedef struct {
    Instruction *instructions;
    Variable *operands;
    Buffer text;
} Program;

static inline Variable program_length(const Program *program)
{
    return (Variable)arrlen(program->instructions);
}

static inline Opcode program_opcode(const Program *program, Variable at)
{
    return program->instructions[at].opcode;
}

static inline TypeId program_type(const Program *program, Variable at)
{
    return program->instructions[at].type;
}

static inline size_t program_operand_count(const Program *program, Variable at)
{
    return program->instructions[at].operand_count;
}

static inline Variable program_operand(const Program *program, Variable at, size_t position)
{
    return program->operands[program->instructions[at].first_operand + position];
}

static inline Text program_text(const Program *program, Variable at)
{
    const Instruction *instruction = &program->instructions[at];
    return (Text){buffer_string(&program->text) + instruction->text_start, instruction->text_size};
}

static inline bool instruction_is(const Program *program, Variable at, unsigned traits)
{
    return opcode_is(program_opcode(program, at), traits);
}

static inline Opcode operand_opcode(const Program *program, Variable at, size_t position)
{
    return program_opcode(program, program_operand(program, at, position));
}

static inline TypeId operand_type(const Program *program, Variable at, size_t position)
{
    return program_type(program, program_operand(program, at, position));
}

/* For the builder and the decoder, which then append the operands. */
static inline void program_append(Program *program, Opcode opcode, Text text, size_t operand_count)
{
    Instruction instruction = {
        .opcode = (uint8_t)opcode,
        .operand_count = (uint8_t)operand_count,
        .first_operand = (uint32_t)arrlen(program->operands),
        .text_start = (uint32_t)program->text.size,
        .text_size = (uint32_t)text.size,
    };
    arrput(program->instructions, instruction);
    buffer_add_text(&program->text, text);
}

/* The last instruction of the statement at `at`: its OP_END if it has a body, or else itself. */
Variable program_statement_end(const Program *program, Variable at);

/* Gives `at` the first instruction of each top-level statement in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `at` is a name being declared. */
#define each_statement(at, program)                                                                \
    for (Variable at = 0; at < program_length(program); at = program_statement_end(program, at) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The value of an OP_INTEGER, or the nearest that fits. */
int64_t program_integer(const Program *program, Variable at);

/* Whether any of it comes from a seed. */
bool program_is_seeded(const Program *program);

void program_clear(Program *program);
void program_copy(Program *to, const Program *from);
void program_swap(Program *left, Program *right);
void program_free(Program *program);

/* Checks every rule that the rest of the code relies on. */
bool program_validate(const Program *program, Error *error);
/* Whether `text` is of the kind that the opcode takes. */
bool program_text_is_valid(Opcode opcode, Text text);
