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
    Dictionary *dictionary = &state->model->dictionary;
    if (constant.size > WORD_SIZE_MAX || dictionary_is_incidental(dictionary, constant))
        return false;
    if (arrlen(known) >= HINTED_STRINGS_MAX)
        return dictionary_can_learn(dictionary, constant);
    array_each (string, known)
        if (text_equals(*string, constant))
            return false;
    return true;
}

/* The comparisons of the same program with other bytes in the literal, as Redqueen colours its
 * input. Those that are left were not of the literal, but of a variable's name or the like. */
static const Run *run_coloured(FuzzState *state, const Program *program, Variable literal)
{
    AUTO_BUFFER Buffer text = {0};
    buffer_set_text(&text, program_text(program, literal));
    for (size_t i = 0; i < text.size; i++)
        text.data[i] = text.data[i] == 'x' ? 'y' : 'x';
    Program coloured = {0};
    Builder builder = {0};
    Renaming renaming;
    builder_start(&builder, &coloured);
    builder_copy_range(&builder, program, 0, literal, renaming);
    renaming[literal] =
        builder_add(&builder, program_opcode(program, literal), text_of_buffer(&text), NULL, 0);
    builder_copy_range(&builder, program, literal + 1, program_length(program), renaming);
    const Run *run = runner_try(&state->runner, &coloured, RUN_COMPARISONS | RUN_NO_EDGES);
    builder_free(&builder);
    program_free(&coloured);
    return run;
}

static bool has_comparison(const Run *run, Text constant, Text other)
{
    for (Text rest = text_of_buffer(&run->feedback.comparisons); rest.size > 0;) {
        bool has_constant = text_equals(text_split(&rest, '\0'), constant);
        if (text_equals(text_split(&rest, '\0'), other) && has_constant)
            return true;
    }
    return false;
}

static void match_comparisons(FuzzState *state, Use use, const Program *program, Variable literal,
                              Text comparisons)
{
    Text argument = program_text(program, literal);
    const Run *coloured = NULL;
    while (comparisons.size > 0) {
        Text constant = text_split(&comparisons, '\0'), other = text_split(&comparisons, '\0');
        if (!is_part_of(other, argument) || !is_news(state, use, constant))
            continue;
        if (!coloured) {
            mark_incidental(state, program_opcode(program, literal), argument);
            coloured = run_coloured(state, program, literal);
        }
        if (coloured->outcome <= OUTCOME_RAISED && !has_comparison(coloured, constant, other) &&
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
                match_comparisons(state, (Use){attribute, i}, program, argument, comparisons);
        }
    }
}
