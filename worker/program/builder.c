#include "worker/program/builder.h"

#include "worker/program/template.h"

void builder_start(Builder *builder, Program *program)
{
    program_clear(program);
    builder->program = program;
    array_clear(builder->visible);
    array_clear(builder->scopes);
    array_clear(builder->hidden);
}

void builder_free(Builder *builder)
{
    arrfree(builder->visible);
    arrfree(builder->scopes);
    arrfree(builder->hidden);
}

static void move_tail(Variable **from, size_t first, Variable **to)
{
    for (size_t i = first; i < arrlenu(*from); i++)
        arrput(*to, (*from)[i]);
    arrsetlen(*from, first);
}

static void update_scope(Builder *builder, Variable added)
{
    Opcode opcode = program_opcode(builder->program, added);
    if (opcode_is(opcode, OPENS_BODY)) {
        size_t hidden_before = arrlenu(builder->hidden);
        if (opcode == OP_CLOSED_BODY)
            move_tail(&builder->visible, 0, &builder->hidden);
        Scope scope = {added, arrlenu(builder->visible), hidden_before};
        arrput(builder->scopes, scope);
        return;
    }
    if (opcode == OP_END) {
        Scope scope = arrpop(builder->scopes);
        arrsetlen(builder->visible, scope.visible_before);
        move_tail(&builder->hidden, scope.hidden_before, &builder->visible);
        added = scope.opener; /* a closure is in scope only after its body */
    }
    if (instruction_is(builder->program, added, HAS_VALUE))
        arrput(builder->visible, added);
}

Variable builder_add(Builder *builder, Opcode opcode, Text text, const Variable *operands,
                     size_t operand_count)
{
    Program *program = builder->program;
    Variable added = program_length(program);
    program_append(program, opcode, text, operand_count);
    for (size_t i = 0; i < operand_count; i++)
        arrput(program->operands, operands[i]);
    update_scope(builder, added);
    return added;
}

void builder_add_parameters(Builder *builder, Variable opener)
{
    for (size_t i = template_shape(program_text(builder->program, opener)).parameters; i > 0; i--)
        builder_add(builder, OP_PARAMETER, NO_TEXT, NULL, 0);
}

Variable builder_copy_with(Builder *builder, const Program *from, Variable at, Renaming renaming,
                           const Variable *operands, size_t operand_count)
{
    renaming[at] = builder_add(builder, program_opcode(from, at), program_text(from, at), operands,
                               operand_count);
    return builder_typed(builder, renaming[at], program_type(from, at));
}

size_t rename_operands(const Program *from, Variable at, const Renaming renaming,
                       Variable *operands)
{
    size_t count = program_operand_count(from, at);
    for (size_t i = 0; i < count; i++)
        operands[i] = renaming[program_operand(from, at, i)];
    return count;
}

Variable builder_copy(Builder *builder, const Program *from, Variable at, Renaming renaming)
{
    Variable operands[OPERANDS_MAX];
    size_t count = rename_operands(from, at, renaming, operands);
    return builder_copy_with(builder, from, at, renaming, operands, count);
}

void builder_copy_range(Builder *builder, const Program *from, Variable first, Variable end,
                        Renaming renaming)
{
    for (Variable at = first; at < end; at++)
        builder_copy(builder, from, at, renaming);
}

bool builder_sees(const Builder *builder, Variable variable)
{
    return array_contains(builder->visible, variable);
}

bool builder_may_rebind(const Builder *builder, Variable variable)
{
    array_each (scope, builder->scopes)
        if (scope->opener > variable &&
            program_opcode(builder->program, scope->opener) == OP_CLOSURE)
            return false;
    return true;
}
