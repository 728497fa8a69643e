/* The types of what did not run (SoFi 4.1.2): by the static rules of its Figure 7, whose numbers
 * the comments give, and by the history that the signature map holds. */
#include "worker/program/builder.h"
#include "worker/seed/annotated.h"

enum { ROUNDS_MAX = 8 };

typedef struct {
    Annotated *annotated;
    Program *program;
    const TypeId *literals;
    bool has_learned;
} Inference;

static void assign_type(Inference *inference, Variable at, TypeId type)
{
    Instruction *instruction = &inference->program->instructions[at];
    if (instruction->type != UNKNOWN_TYPE || type < FIRST_REAL_TYPE ||
        !opcode_is(instruction->opcode, HAS_VALUE) ||
        inference->annotated->annotations[at].kind >= MARK_MAYBE_BOUND)
        return;
    instruction->type = type;
    inference->has_learned = true;
}

static void assign_operation_type(Inference *inference, Variable at, TypeId type)
{
    assign_type(inference, at, type);
    for (size_t i = 0; i < program_operand_count(inference->program, at); i++)
        assign_type(inference, program_operand(inference->program, at, i), type);
}

/* T5, T6, T10 and T11. An operator such as + takes the type of whichever side has one. */
static void infer_operator(Inference *inference, Variable at)
{
    const Program *program = inference->program;
    const SeedConfig *seeds = inference->annotated->seeds;
    Text operator= program_text(program, at);
    if (program_opcode(program, at) == OP_COMPARE)
        assign_type(inference, at, inference->literals[OP_BOOLEAN]);
    bool is_arithmetic = seed_config_lists(seeds, "operators", "arithmetic", operator);
    if (is_arithmetic)
        assign_operation_type(inference, at, inference->literals[OP_INTEGER]);
    if (!seed_config_lists(seeds, "operators", "alike", operator))
        return;
    assign_operation_type(inference, at, program_type(program, at));
    for (size_t i = 0; i < program_operand_count(program, at); i++)
        assign_operation_type(inference, at, operand_type(program, at, i));
}

/* T12 and T13: a method that only one of the literals has. */
static void infer_receiver(Inference *inference, Variable at)
{
    static const Opcode literals[] = {OP_STRING, OP_ARRAY, OP_MAP, OP_INTEGER};
    Variable receiver = program_operand(inference->program, at, 0);
    TypeId found = UNKNOWN_TYPE;
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        TypeId type = inference->literals[literals[i]];
        if (program_type(inference->program, receiver) != UNKNOWN_TYPE ||
            !type_find_attribute(&inference->annotated->model->types[type], OP_METHOD,
                                 program_text(inference->program, at)))
            continue;
        if (found != UNKNOWN_TYPE)
            return;
        found = type;
    }
    assign_type(inference, receiver, found);
}

static bool fits(const Program *program, Variable at, const Attribute *attribute,
                 const Signature *signature)
{
    if (signature->count + attribute->has_receiver != program_operand_count(program, at))
        return false;
    for (size_t i = 0; i < signature->count; i++) {
        TypeId type = operand_type(program, at, i + attribute->has_receiver);
        if (signature->arguments[i].passing != PASS_PLAIN ||
            (type != UNKNOWN_TYPE && type != signature->arguments[i].type))
            return false;
    }
    return !attribute->has_receiver || signature->receiver == operand_type(program, at, 0);
}

/* From the first known signature that fits. This covers T9 too. */
static void infer_call(Inference *inference, Variable at)
{
    const Program *program = inference->program;
    const Attribute *attribute = model_attribute_at(inference->annotated->model, program, at);
    for (size_t i = 0; attribute && i < arrlenu(attribute->signatures.all); i++) {
        const Signature *signature = attribute->signatures.all[i];
        if (!fits(program, at, attribute, signature))
            continue;
        for (size_t j = 0; j < signature->count; j++)
            assign_type(inference, program_operand(program, at, j + attribute->has_receiver),
                        signature->arguments[j].type);
        if (!signature->result_varies)
            assign_type(inference, at, signature->result);
        return;
    }
}

/* A name has the type that it last had, here or in a body around this one. A parameter's own is
 * hidden from what is outside its body. */
static void infer_name(Inference *inference, Variable at)
{
    const Program *program = inference->program;
    const Annotation *annotations = inference->annotated->annotations;
    Variable scope = annotations[at].scope;
    for (Variable other = at; other-- > 0 && annotations[at].kind != MARK_PARAMETER;) {
        if (other == scope)
            scope = annotations[other].scope;
        if (annotations[other].scope != scope || program_opcode(program, other) != OP_NAME ||
            !text_equals(program_text(program, at), program_text(program, other)))
            continue;
        assign_type(inference, at, program_type(program, other));
        assign_type(inference, other, program_type(program, at));
        return;
    }
}

static void infer(Inference *inference, Variable at)
{
    const Annotation *annotation = &inference->annotated->annotations[at];
    Opcode opcode = program_opcode(inference->program, at);
    if (annotation->type != OPCODE_COUNT) /* T4, T7 and T8 */
        assign_type(inference, at, inference->literals[annotation->type]);
    if (annotation->value != NO_VARIABLE) { /* T3 */
        assign_type(inference, at, program_type(inference->program, annotation->value));
        assign_type(inference, annotation->value, program_type(inference->program, at));
    } else if (opcode == OP_NAME) {
        infer_name(inference, at);
    } else if (opcode == OP_UNARY || opcode == OP_BINARY || opcode == OP_COMPARE) {
        infer_operator(inference, at);
    } else if (!opcode_is(opcode, IS_VERBATIM | IS_LITERAL)) {
        if (opcode == OP_METHOD)
            infer_receiver(inference, at);
        infer_call(inference, at);
    }
}

void annotated_infer_types(Annotated *annotated)
{
    Inference inference = {annotated, &annotated->program, annotated->model->literal_types, true};
    for (int round = 0; round < ROUNDS_MAX && inference.has_learned; round++) {
        inference.has_learned = false;
        for (Variable at = 0; at < program_length(&annotated->program); at++)
            infer(&inference, at);
    }
}

void annotated_finish(const Annotated *annotated, Program *program)
{
    Builder builder = {0};
    Renaming renaming;
    builder_start(&builder, program);
    for (Variable at = 0; at < program_length(&annotated->program); at++) {
        Mark kind = annotated->annotations[at].kind;
        bool is_typed = program_type(&annotated->program, at) != UNKNOWN_TYPE;
        if (kind < MARK_BOUND || (kind != MARK_DROPPED && is_typed))
            builder_copy(&builder, &annotated->program, at, renaming);
    }
    builder_free(&builder);
}
