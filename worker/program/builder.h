/* The one way to write a program. A builder appends instructions and knows which variables the next
 * one may use. {0} is a builder, and it may be started many times. */
#pragma once

#include "worker/program/program.h"

typedef struct {
    Variable opener;
    size_t visible_before;
    size_t hidden_before;
} Scope;

typedef struct {
    Program *program;
    Variable *visible; /* the values in scope, oldest first */
    Scope *scopes;     /* the open bodies, outermost first */
    Variable *hidden;  /* the values that an open OP_CLOSED_BODY has put out of reach */
} Builder;

/* Empties the program, and writes to it from now on. */
void builder_start(Builder *builder, Program *program);
void builder_free(Builder *builder);

/* The text and the operands must not lie inside the program that is being written. */
Variable builder_add(Builder *builder, Opcode opcode, Text text, const Variable *operands,
                     size_t operand_count);

/* Appends the parameters that the template of a body has, just after the body was opened. */
void builder_add_parameters(Builder *builder, Variable opener);

/* Maps each instruction of another program to its copy in this one. */
typedef Variable Renaming[INSTRUCTIONS_MAX];

/* Fills in the new names of an instruction's operands, and returns their number. */
size_t rename_operands(const Program *from, Variable at, const Renaming renaming,
                       Variable *operands);

/* Appends an instruction of another program, with its type, and notes its new name. */
Variable builder_copy(Builder *builder, const Program *from, Variable at, Renaming renaming);
/* The same, with other operands; these are variables of the program that is being written. */
Variable builder_copy_with(Builder *builder, const Program *from, Variable at, Renaming renaming,
                           const Variable *operands, size_t operand_count);

/* Copies from `first` up to, but not including, `end`. */
void builder_copy_range(Builder *builder, const Program *from, Variable first, Variable end,
                        Renaming renaming);

static inline size_t builder_depth(const Builder *builder)
{
    return arrlenu(builder->scopes);
}

static inline TypeId builder_type_of(const Builder *builder, Variable variable)
{
    return program_type(builder->program, variable);
}

static inline Variable builder_typed(Builder *builder, Variable variable, TypeId type)
{
    builder->program->instructions[variable].type = type;
    return variable;
}

bool builder_sees(const Builder *builder, Variable variable);
/* False for a variable outside the current closure: in some languages, assigning to it would only
 * declare a new local. */
bool builder_may_rebind(const Builder *builder, Variable variable);
