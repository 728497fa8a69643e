#include "common/hash.h"
#include "worker/model/model.h"

enum {
    ARITY_CHANGES_MAX = 6,
    EXPECTED_MAX = 6,
    REFUSED_MAX = 16,
    STRINGS_MAX = 96,
    NUMBERS_MAX = 24,
    EDGE_SAMPLES_MAX = 128,
    KEYWORDS_MAX = 24,
    HOOKS_MAX = 24,
    HOOK_NAMES_MAX = 256,
};

static const char *const kind_names[HINT_KIND_COUNT] = {
    "expects", "arity",         "block",          "keyword",        "string",
    "changes", HINT_KIND_EXITS, HINT_KIND_ABORTS, HINT_KIND_BLOCKS, "extension",
    "returns", "hook",          "element hook",   "key hook",
};

static bool add_type(TypeId **types, TypeId type, size_t room)
{
    if (type == UNKNOWN_TYPE || arrlenu(*types) >= room || array_contains(*types, type))
        return false;
    arrput(*types, type);
    return true;
}

static bool has_text(const Text *texts, Text text)
{
    array_each (other, texts)
        if (text_equals(*other, text))
            return true;
    return false;
}

static bool add_text(Model *model, Text **texts, Text text, size_t room)
{
    if (arrlenu(*texts) >= room || has_text(*texts, text))
        return false;
    arrput(*texts, dictionary_keep(&model->dictionary, text));
    return true;
}

void constraints_free(Constraints *constraints)
{
    for (int position = RECEIVER; position < SIGNATURE_ARGUMENTS_MAX; position++) {
        Parameter *parameter = constraints_parameter(constraints, position);
        arrfree(parameter->expected);
        arrfree(parameter->refused);
        arrfree(parameter->strings);
        arrfree(parameter->kept);
        arrfree(parameter->numbers);
    }
    arrfree(constraints->outputs);
    arrfree(constraints->edges);
    arrfree(constraints->keywords);
    arrfree(constraints->hooks);
}

void constraints_add_edge(Constraints *constraints, uint32_t edge)
{
    if (arrlen(constraints->edges) < EDGE_SAMPLES_MAX)
        arrput(constraints->edges, edge);
    else
        constraints->edges[edge % EDGE_SAMPLES_MAX] = edge;
}

bool parameter_add_number(Parameter *parameter, int64_t number)
{
    bool is_new =
        arrlen(parameter->numbers) < NUMBERS_MAX && !array_contains(parameter->numbers, number);
    if (is_new)
        arrput(parameter->numbers, number);
    return is_new;
}

bool parameter_add_kept_string(Parameter *parameter, Text string)
{
    uint64_t hash = hash_text(string);
    bool is_new = arrlen(parameter->kept) < STRINGS_MAX && !array_contains(parameter->kept, hash);
    if (is_new)
        arrput(parameter->kept, hash);
    return is_new;
}

void parameter_refuse(Parameter *parameter, TypeId type)
{
    add_type(&parameter->refused, type, REFUSED_MAX);
}

static bool add_arity(Attribute *attribute, Text value)
{
    int min = attribute->min_arity;
    int max = attribute->max_arity;
    if (!opcode_is(attribute->opcode, HAS_ARGUMENTS))
        return false;
    char *written = text_copy(value);
    char *rest;
    int new_min = (int)strtol(written, &rest, 10);
    attribute_set_arity(attribute, new_min, (int)strtol(rest, NULL, 10));
    free(written);
    /* A method that forwards its arguments reports a new arity each time. */
    return (attribute->min_arity != min || attribute->max_arity != max) &&
           attribute->constraints.arity_changes++ < ARITY_CHANGES_MAX;
}

/* Once the list is full, a new string replaces an old one and does not count as new. */
static bool add_string(Model *model, Use use, Text string)
{
    Parameter *parameter = constraints_parameter(&use.attribute->constraints, use.position);
    if (arrlen(parameter->strings) < STRINGS_MAX)
        return add_text(model, &parameter->strings, string, STRINGS_MAX);
    if (!dictionary_is_full(&model->dictionary))
        parameter->strings[hash_text(string) % STRINGS_MAX] =
            dictionary_keep(&model->dictionary, string);
    return false;
}

static bool add_output(Model *model, Attribute *attribute, Text output)
{
    bool is_new = add_text(model, &attribute->constraints.outputs, output, OUTPUTS_MAX);
    if (is_new)
        arrput(model->writers, attribute);
    return is_new;
}

static bool add_mutating_call_to(Model *model, Use use, Text type_name)
{
    Type *type = &model->types[model_type(model, type_name)];
    if (type == model->types || type_is_mutated_by(type, use))
        return false;
    arrput(type->mutating_calls, use);
    type->is_mutable |= !opcode_is(use.attribute->opcode, IS_TEMPLATE);
    return true;
}

static bool add_hook(Model *model, Attribute *attribute, Hook hook)
{
    Hook **hooks = &attribute->constraints.hooks;
    if (!model_uses(model, FEATURE_HOOKS) || arrlen(*hooks) == HOOKS_MAX ||
        !language_allows_hook(model->language, hook.name))
        return false;
    array_each (other, *hooks)
        if (other->position == hook.position && other->container == hook.container &&
            text_equals(other->name, hook.name))
            return false;
    if (!*hooks)
        arrput(model->hooked.attributes, attribute);
    hook.name = dictionary_keep(&model->dictionary, hook.name);
    arrput(*hooks, hook);
    add_text(model, &model->hook_names, hook.name, HOOK_NAMES_MAX);
    return true;
}

/* Of two reasons the later one holds, since no signature overrules DENIAL_BLOCKS. */
static bool add_denial(Attribute *attribute, Denial denial)
{
    bool is_new = denial > attribute->denial;
    attribute->denial = MAX(attribute->denial, denial);
    return is_new;
}

/* The hint may be left from a build that had an extension. */
static bool add_to_extension(Model *model, Attribute *attribute)
{
    if (attribute->is_extension || !model->has_extension)
        return false;
    arrput(model->extension.attributes, attribute);
    return attribute->is_extension = true;
}

bool hints_add(Model *model, Attribute *attribute, Hint hint)
{
    if (hint.position < RECEIVER || hint.position >= SIGNATURE_ARGUMENTS_MAX ||
        hint.value.size > HINT_SIZE_MAX)
        return false;
    Constraints *constraints = &attribute->constraints;
    Parameter *parameter = &constraints->parameters[MAX(hint.position, 0)];
    bool wanted_block = constraints->wants_block;
    switch (hint.kind) {
    case HINT_EXPECTS:
        return add_type(&parameter->expected, model_type(model, hint.value), EXPECTED_MAX);
    case HINT_ARITY:
        return add_arity(attribute, hint.value);
    case HINT_BLOCK:
        constraints->wants_block = true;
        return !wanted_block;
    case HINT_KEYWORD:
        return language_allows_keyword(model->language, hint.value) &&
               add_text(model, &constraints->keywords, hint.value, KEYWORDS_MAX);
    case HINT_STRING:
        return model_uses(model, FEATURE_DICTIONARY) &&
               add_string(model, (Use){attribute, hint.position}, hint.value);
    case HINT_RETURNS:
        return add_output(model, attribute, hint.value);
    case HINT_CHANGES:
        return add_mutating_call_to(model, (Use){attribute, hint.position}, hint.value);
    case HINT_EXITS:
    case HINT_ABORTS:
    case HINT_BLOCKS:
        return add_denial(attribute, DENIAL_EXITS + (hint.kind - HINT_EXITS));
    case HINT_EXTENSION:
        return add_to_extension(model, attribute);
    default:
        return add_hook(model, attribute, (Hook){hint.value, hint.position, hint.kind - HINT_HOOK});
    }
}

Record hint_record(const Attribute *attribute, Hint hint)
{
    HintRecord record = {attribute_key_copy(attribute), string_copy(kind_names[hint.kind]),
                         hint.position};
    buffer_add_text(&record.value, hint.value);
    return (Record){RECORD_HINT, .hint = record};
}

void hints_add_record(Model *model, const HintRecord *record)
{
    Attribute *attribute = model_attribute(model, &record->attribute);
    for (HintKind kind = 0; attribute && kind < HINT_KIND_COUNT; kind++)
        if (strcmp(record->kind, kind_names[kind]) == 0)
            hints_add(model, attribute,
                      (Hint){kind, record->position, text_of_buffer(&record->value)});
}

static void name_parameter(Model *model, Parameter *parameter, Text name)
{
    if (parameter->namesake)
        return;
    Parameter *first = hmget(model->parameters_by_name, hash_text(name));
    parameter->name = dictionary_keep(&model->dictionary, name);
    parameter->namesake = first ? first->namesake : parameter;
    if (first)
        first->namesake = parameter;
    else
        hmput(model->parameters_by_name, hash_text(name), parameter);
}

void hints_add_declared(Model *model, Attribute *attribute, int position, Text declaration)
{
    const char *colon = memchr(declaration.bytes, ':', declaration.size);
    /* Two colons are part of a type's name. */
    if (colon && (colon + 1 == declaration.bytes + declaration.size || colon[1] != ':')) {
        Hint keyword = {HINT_KEYWORD, RECEIVER, text_split(&declaration, ':')};
        hints_add(model, attribute, keyword);
        if (position < MIN(attribute->max_arity, SIGNATURE_ARGUMENTS_MAX))
            name_parameter(model, &attribute->constraints.parameters[position], keyword.value);
    }
    while (declaration.size > 0) {
        Text type = language_type_named(model->language, text_split(&declaration, '|'));
        hints_add(model, attribute, (Hint){HINT_EXPECTS, position, type});
    }
}
