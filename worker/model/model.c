#include "worker/model/model.h"

#include <fnmatch.h>

#include "common/hash.h"
#include "worker/program/template.h"

static TypeId add_type(Model *model, Text name)
{
    Type *type = &model->types[model->type_count];
    type->name = text_copy(name);
    hmput(model->types_by_name, hash_text(name), type);
    return (TypeId)model->type_count++;
}

Model *model_new(const Language *language, char **deny)
{
    Model *model = allocate(sizeof *model);
    model->language = language;
    model->deny = deny;
    model->types = allocate(TYPES_MAX * sizeof *model->types);
    add_type(model, NO_TEXT);
    add_type(model, text_of(GLOBAL_SCOPE));
    add_type(model, text_of(SYNTAX_SCOPE));
    return model;
}

static void free_choices(ChoiceTable *choices)
{
    arrfree(choices->attributes);
    arrfree(choices->totals);
}

static void free_attribute(Attribute *attribute)
{
    attribute_key_free(&attribute->key);
    arrfree(attribute->receivers);
    signatures_free(&attribute->signatures);
    constraints_free(&attribute->constraints);
    free(attribute);
}

static void free_type(Type *type)
{
    free(type->name);
    free_choices(&type->choices);
    arrfree(type->consumers);
    arrfree(type->producers);
    arrfree(type->mutating_calls);
}

void model_free(Model *model)
{
    if (!model)
        return;
    for (size_t i = 0; i < model->type_count; i++)
        free_type(&model->types[i]);
    free(model->types);
    array_each (attribute, model->attributes)
        free_attribute(*attribute);
    arrfree(model->attributes);
    free_choices(&model->reflected);
    free_choices(&model->hooked);
    free_choices(&model->constructors);
    free_choices(&model->controls);
    free_choices(&model->closures);
    free_choices(&model->gc_statements);
    free_choices(&model->extension);
    buffer_free(&model->extension_strings);
    arrfree(model->hook_names);
    arrfree(model->string_uses);
    arrfree(model->number_uses);
    arrfree(model->writers);
    comparisons_free(model->comparisons);
    hmfree(model->attributes_by_name);
    hmfree(model->parameters_by_name);
    dictionary_free(&model->dictionary);
    hmfree(model->types_by_name);
    hmfree(model->attributes_by_key);
    hmfree(model->attributes_by_type);
    free(model);
}

TypeId model_find_type(Model *model, Text name)
{
    const Type *type = hmget(model->types_by_name, hash_text(name));
    return type ? (TypeId)(type - model->types) : UNKNOWN_TYPE;
}

TypeId model_type(Model *model, Text name)
{
    TypeId type = model_find_type(model, name);
    if (type == UNKNOWN_TYPE && model->type_count < TYPES_MAX &&
        program_text_is_valid(OP_GLOBAL, name))
        return add_type(model, name);
    return type;
}

TypeId model_type_in_error(Model *model, Text word)
{
    return model_find_type(model, language_type_named(model->language, word));
}

TypeId model_literal_type(const Model *model, Opcode opcode, Text text)
{
    bool is_false = opcode == OP_BOOLEAN && text.bytes[0] == 'f';
    return is_false ? model->false_type : model->literal_types[opcode];
}

bool is_literal_type(const Model *model, TypeId type)
{
    for (Opcode opcode = 0; opcode < OP_PROPERTY; opcode++)
        if (model->literal_types[opcode] == type)
            return true;
    return type == model->false_type;
}

bool type_is_mutated_by(const Type *type, Use use)
{
    array_each (call, type->mutating_calls)
        if (call->attribute == use.attribute && call->position == use.position)
            return true;
    return false;
}

void attribute_allow_arity(Attribute *attribute, int arity)
{
    attribute->min_arity = MIN(attribute->min_arity, arity);
    if (attribute->max_arity != ARITY_UNBOUNDED)
        attribute->max_arity = MAX(attribute->max_arity, arity);
}

void attribute_set_arity(Attribute *attribute, int min, int max)
{
    attribute->min_arity = MIN(MAX(min, 0), SIGNATURE_ARGUMENTS_MAX);
    attribute->max_arity =
        max < min || max < 0 ? ARITY_UNBOUNDED : MIN(max, SIGNATURE_ARGUMENTS_MAX);
    array_each (signature, attribute->signatures.all)
        attribute_allow_arity(attribute, signature_arity(*signature));
}

Text attribute_text(const Attribute *attribute)
{
    return opcodes[attribute->opcode].text == TEXT_NONE ? NO_TEXT : text_of(attribute->key.name);
}

AttributeKey attribute_key_copy(const Attribute *attribute)
{
    return attribute_key_make(attribute->key.owner, attribute->key.kind, attribute->key.name);
}

Attribute *model_attribute(Model *model, const AttributeKey *key)
{
    uint64_t hash = attribute_key_hash(key);
    Attribute *attribute = hmget(model->attributes_by_key, hash);
    Opcode opcode = attribute ? attribute->opcode : opcode_named(text_of(key->kind));
    if (attribute || opcode == OPCODE_COUNT)
        return attribute;
    attribute = allocate(sizeof *attribute);
    attribute->key = attribute_key_make(key->owner, key->kind, key->name);
    attribute->opcode = opcode;
    attribute->has_receiver =
        strcmp(key->owner, GLOBAL_SCOPE) != 0 && strcmp(key->owner, SYNTAX_SCOPE) != 0;
    attribute->placements = PLACEMENT_ANY;
    attribute->max_arity = ARITY_UNBOUNDED;
    arrput(model->attributes, attribute);
    hmput(model->attributes_by_key, hash, attribute);
    return attribute;
}

static uint64_t lookup_key(TypeId type, Opcode opcode, Text text)
{
    return hash_text(text) + (uint64_t)type * OPCODE_COUNT + opcode;
}

static Attribute *look_up(Model *model, TypeId type, const Program *program, Variable at)
{
    return hmget(model->attributes_by_type,
                 lookup_key(type, program_opcode(program, at), program_text(program, at)));
}

static bool is_global(Opcode opcode)
{
    return opcode == OP_GLOBAL || opcode == OP_MODULE || opcode == OP_FUNCTION;
}

Attribute *model_attribute_at(Model *model, const Program *program, Variable at)
{
    Opcode opcode = program_opcode(program, at);
    if (opcode_is(opcode, IS_LITERAL | IS_PASSING))
        return NULL;
    if (is_global(opcode))
        return look_up(model, GLOBAL_TYPE, program, at);
    Attribute *form =
        opcode_is(opcode, HAS_RECEIVER) ? NULL : look_up(model, SYNTAX_TYPE, program, at);
    if (form || program_operand_count(program, at) == 0)
        return form;
    return look_up(model, operand_type(program, at, 0), program, at);
}

static void offer(Model *model, TypeId type, Attribute *attribute)
{
    uint64_t key = lookup_key(type, attribute->opcode, attribute_text(attribute));
    if (hmget(model->attributes_by_type, key))
        return;
    hmput(model->attributes_by_type, key, attribute);
    arrput(model->types[type].choices.attributes, attribute);
    if (attribute->has_receiver)
        arrput(attribute->receivers, type);
}

/* Anything but a call has a fixed number of operands. */
static void fix_arity(Attribute *attribute)
{
    if (opcode_is(attribute->opcode, HAS_ARGUMENTS))
        return;
    size_t operands = opcode_is(attribute->opcode, IS_TEMPLATE)
                          ? template_shape(attribute_text(attribute)).operands
                          : opcodes[attribute->opcode].min_operands;
    attribute->min_arity = attribute->max_arity = (int)operands - attribute->has_receiver;
}

void model_add_forms(Model *model)
{
    array_each (form, model->language->forms) {
        const char *kind = opcodes[form->opcode].name;
        char *name = form->text.size > 0 ? text_copy(form->text) : string_copy(kind);
        Attribute *attribute =
            model_attribute(model, &(AttributeKey){SYNTAX_SCOPE, (char *)kind, name});
        free(name);
        attribute->is_usable = true;
        attribute->placements = form->placements;
        attribute->catches = language_catches(model->language, form->text);
        fix_arity(attribute);
        offer(model, SYNTAX_TYPE, attribute);
        if (form->opcode == OP_STATEMENT && attribute->max_arity == 0)
            arrput(model->gc_statements.attributes, attribute);
        if (form->opcode == OP_CONTROL)
            arrput(model->controls.attributes, attribute);
        if (form->opcode == OP_CLOSURE)
            arrput(model->closures.attributes, attribute);
    }
}

/* A pattern may say `File.open` for `Class#File.open`. */
static bool is_denied(const Model *model, const Attribute *attribute)
{
    const AttributeKey *key = &attribute->key;
    char *full = attribute->has_receiver ? string_format("%s.%s", key->owner, key->name)
                                         : string_copy(key->name);
    const char *mark = attribute->has_receiver ? strchr(key->owner, '#') : NULL;
    const char *plain = mark ? full + (mark + 1 - key->owner) : full;
    bool denied = false;
    array_each (pattern, model->deny)
        denied |= fnmatch(*pattern, full, 0) == 0 || fnmatch(*pattern, plain, 0) == 0;
    free(full);
    return denied;
}

static bool is_owned_template(const Attribute *attribute)
{
    TemplateShape shape = template_shape(attribute_text(attribute));
    unsigned allowed = 1U << PIECE_SOURCE | 1U << PIECE_OPERAND | 1U << PIECE_VARIABLE;
    return attribute->has_receiver && !opcode_is(attribute->opcode, OPENS_BODY) &&
           (shape.kinds & ~allowed) == 0 && shape.operands > 0 &&
           shape.operands <= SIGNATURE_ARGUMENTS_MAX;
}

static bool can_write(const Model *model, const Attribute *attribute)
{
    Opcode opcode = attribute->opcode;
    if (opcode_is(opcode, IS_TEMPLATE))
        return is_owned_template(attribute);
    return (attribute->has_receiver ? opcode_is(opcode, HAS_RECEIVER) : is_global(opcode)) &&
           syntax_has(&model->language->syntax, opcode) &&
           program_text_is_valid(opcode, attribute_text(attribute));
}

Text name_last_word(const char *name)
{
    const char *end = strstr(name, "::class");
    const char *start = end = end ? end : name + strlen(name);
    while (start > name && !strchr("#.:\\ ", start[-1]))
        start--;
    return (Text){start, (size_t)(end - start)};
}

/* The linker lets a string be the tail of a longer one. */
bool model_extension_names(const Model *model, const char *name)
{
    Text word = name_last_word(name);
    AUTO_FREE char *string = text_copy(word);
    return model->has_extension && word.size > 0 &&
           text_contains(text_of_buffer(&model->extension_strings), (Text){string, word.size + 1});
}

static void join_namesakes(Model *model, Attribute *attribute)
{
    uint64_t key = hash_string(0, attribute->key.name);
    Attribute *other = hmget(model->attributes_by_name, key);
    attribute->namesake = other ? other->namesake : attribute;
    if (other)
        other->namesake = attribute;
    else
        hmput(model->attributes_by_name, key, attribute);
}

static void describe_attribute(Model *model, Attribute *attribute, const AttributeRecord *record)
{
    if (attribute->is_usable || !can_write(model, attribute) || is_denied(model, attribute))
        return;
    attribute->is_usable = true;
    attribute->is_named_in_extension = model_extension_names(model, attribute->key.name);
    attribute_set_arity(attribute, record->min_arity, record->max_arity);
    fix_arity(attribute);
    for (int i = 0; i < arrlen(record->parameters); i++)
        hints_add_declared(model, attribute, i, text_of(record->parameters[i]));
    join_namesakes(model, attribute);
    attribute->rank = arrlenu(model->reflected.attributes);
    arrput(model->reflected.attributes, attribute);
    if (attribute->opcode == OP_CONSTRUCTOR)
        arrput(model->constructors.attributes, attribute);
}

void model_add_description(Model *model, const TypeRecord *record)
{
    TypeId type = model_type(model, text_of(record->name));
    if (type == UNKNOWN_TYPE || type == SYNTAX_TYPE)
        return;
    model->types[type].is_described = true;
    array_each (described, record->attributes) {
        Attribute *attribute = model_attribute(model, &described->key);
        if (!attribute || (attribute->has_receiver && type == GLOBAL_TYPE))
            continue;
        describe_attribute(model, attribute, described);
        if (attribute->is_usable)
            offer(model, attribute->has_receiver ? type : GLOBAL_TYPE, attribute);
    }
}
