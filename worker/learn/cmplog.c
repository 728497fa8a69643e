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

static bool is_part_of(Text compared, Text argument)
{
    return compared.size >= SUBSTRING_SIZE_MIN
               ? text_contains(argument, compared)
               : compared.size > 0 && text_equals(argument, compared);
}

/* An interpreter that interns its literals compares each with names that the call never wants. */
static void mark_incidental(FuzzState *state, Opcode opcode, Text literal)
{
    Program alone = {0};
    program_append(&alone, opcode, literal, 0);
    const Run *run = runner_try(&state->runner, &alone, RUN_COMPARISONS | RUN_NO_EDGES);
    for (Text rest = text_of_buffer(&run->feedback.comparisons); rest.size > 0;) {
        Text constant = text_split(&rest, '\0');
        if (is_part_of(text_split(&rest, '\0'), literal))
            dictionary_mark_incidental(&state->model->dictionary, constant);
    }
    program_free(&alone);
}

static bool is_news(FuzzState *state, Use use, Text constant)
{
    const Text *known = use.attribute->constraints.parameters[use.position].strings;
    if (constant.size > WORD_SIZE_MAX || arrlen(known) >= HINTED_STRINGS_MAX ||
        dictionary_is_incidental(&state->model->dictionary, constant))
        return false;
    array_each (string, known)
        if (text_equals(*string, constant))
            return false;
    return true;
}

static void match_comparisons(FuzzState *state, Use use, Opcode opcode, Text argument,
                              Text comparisons)
{
    for (bool has_control = false; comparisons.size > 0;) {
        Text constant = text_split(&comparisons, '\0');
        if (!is_part_of(text_split(&comparisons, '\0'), argument))
            continue;
        if (!has_control && is_news(state, use, constant)) {
            mark_incidental(state, opcode, argument);
            has_control = true;
        }
        if (constant.size <= WORD_SIZE_MAX &&
            !dictionary_is_incidental(&state->model->dictionary, constant))
            learn_string(state, use.attribute, use.position, constant);
    }
}

void learn_from_comparisons(FuzzState *state, const Program *program, const Run *run)
{
    Text comparisons = text_of_buffer(&run->feedback.comparisons);
    if (!model_uses(state->model, FEATURE_DICTIONARY))
        return;
    for (Variable at = 0; comparisons.size > 0 && at < program_length(program); at++) {
        Attribute *attribute = model_attribute_at(state->model, program, at);
        for (int i = 0; attribute && i < call_argument_count(attribute, program, at); i++) {
            Variable argument = call_argument(attribute, program, at, i);
            Opcode opcode = program_opcode(program, argument);
            if (opcode == OP_STRING || opcode == OP_BYTES)
                match_comparisons(state, (Use){attribute, i}, opcode,
                                  program_text(program, argument), comparisons);
        }
    }
}
