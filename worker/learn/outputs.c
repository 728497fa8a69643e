/* Learns the strings that the interpreter itself writes. They have the structure that its parsers
 * expect, which chance would take long to find. */
#include "worker/learn/learn.h"

enum { OUTPUT_SIZE_MIN = 3 };

static int hex_digit(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

void learn_output(FuzzState *state, const Program *program)
{
    Model *model = state->model;
    Variable last = program_length(program) - 1;
    Attribute *attribute = model_attribute_at(model, program, last);
    TypeId type = program_type(program, last);
    Query query = type == model->literal_types[OP_STRING] ? QUERY_STRING : QUERY_BYTES;
    if (!model_uses(model, FEATURE_OUTPUTS) || !attribute ||
        !instruction_is(program, last, HAS_ARGUMENTS | HAS_RECEIVER) || type == UNKNOWN_TYPE ||
        (query == QUERY_BYTES && type != model->literal_types[OP_BYTES]) ||
        arrlen(attribute->constraints.outputs) >= OUTPUTS_MAX ||
        state->language.queries[query].size == 0 || program_is_seeded(program))
        return;
    const Run *run = runner_query(&state->runner, program, query, last);
    if (run->outcome != OUTCOME_RETURNED || run->error.size > 0)
        return;
    Text output = text_of_buffer(&run->query_result);
    AUTO_BUFFER Buffer bytes = {0};
    for (size_t i = 0; query == QUERY_BYTES && i + 1 < output.size; i += 2)
        buffer_add_byte(&bytes,
                        (char)(hex_digit(output.bytes[i]) * 16 + hex_digit(output.bytes[i + 1])));
    if (query == QUERY_BYTES)
        output = text_of_buffer(&bytes);
    /* What merely passes its argument on shows no structure. */
    if (output.size >= OUTPUT_SIZE_MIN && !text_contains(text_of_buffer(&program->text), output))
        state_publish_hint(state, attribute, (Hint){HINT_RETURNS, RECEIVER, output});
}
