/* Learns from the driver's log of string comparisons, as AFL++'s CmpLog does. A constant that the
 * interpreter compared with a string argument is worth passing in that argument's place. */
#include "worker/learn/learn.h"

/* The rest of a parameter's room for strings is for those that have reached new code. */
enum { HINTED_STRINGS_MAX = 48 };
/* A shorter operand of a comparison must be the whole argument, or it would match by chance. */
enum { SUBSTRING_SIZE_MIN = 3 };

void learn_string(FuzzState *state, Attribute *attribute, int position, Text string)
{
    dictionary_learn(&state->model->dictionary, string);
    if (arrlen(attribute->constraints.parameters[position].strings) < HINTED_STRINGS_MAX)
        state_publish_hint(state, attribute, (Hint){HINT_STRING, position, string});
}

static void match_comparisons(FuzzState *state, Use use, Text argument, Text comparisons)
{
    while (comparisons.size > 0) {
        Text constant = text_split(&comparisons, '\0');
        Text compared = text_split(&comparisons, '\0');
        bool matches = compared.size >= SUBSTRING_SIZE_MIN ? text_contains(argument, compared)
                                                           : text_equals(argument, compared);
        if (compared.size > 0 && matches && constant.size <= WORD_SIZE_MAX)
            learn_string(state, use.attribute, use.position, constant);
    }
}

void learn_from_comparisons(FuzzState *state, const Program *program, const Run *run)
{
    Text comparisons = text_of_buffer(&run->feedback.comparisons);
    for (Variable at = 0; comparisons.size > 0 && at < program_length(program); at++) {
        Attribute *attribute = model_attribute_at(state->model, program, at);
        for (int i = 0; attribute && i < call_argument_count(attribute, program, at); i++) {
            Variable argument = call_argument(attribute, program, at, i);
            Opcode opcode = program_opcode(program, argument);
            if (opcode == OP_STRING || opcode == OP_BYTES)
                match_comparisons(state, (Use){attribute, i}, program_text(program, argument),
                                  comparisons);
        }
    }
}
