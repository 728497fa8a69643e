/* In a record an argument is "Type", "*Type", "name: Type", "&block" or "@hook_name". */
#include "worker/model/model.h"

enum { NEAR_MISSES_MAX = 6, PICK_ATTEMPTS = 6 };

static const double WITH_COVERAGE_RATE = 0.7;
static const double OTHER_RECEIVER_WEIGHT = 0.3;

static Argument read_argument(const Program *program, Variable operand)
{
    Text name = program_text(program, operand);
    switch (program_opcode(program, operand)) {
    case OP_SPLAT:
        return (Argument){PASS_SPLAT, operand_type(program, operand, 0), NO_TEXT};
    case OP_KEYWORD:
        return (Argument){PASS_KEYWORD, operand_type(program, operand, 0), name};
    case OP_BLOCK_ARGUMENT:
        return (Argument){PASS_BLOCK, UNKNOWN_TYPE, NO_TEXT};
    case OP_HOOK:
        return (Argument){PASS_HOOK, UNKNOWN_TYPE, name};
    default:
        return (Argument){PASS_PLAIN, program_type(program, operand), NO_TEXT};
    }
}

static bool is_complete(const Argument *argument)
{
    return argument->type != UNKNOWN_TYPE || argument->passing >= PASS_BLOCK;
}

bool signature_read(Signature *signature, bool has_receiver, const Program *program, Variable at)
{
    *signature = (Signature){
        .receiver = has_receiver ? operand_type(program, at, 0) : UNKNOWN_TYPE,
        .result = program_type(program, at),
    };
    for (size_t i = has_receiver; i < program_operand_count(program, at); i++) {
        Argument argument = read_argument(program, program_operand(program, at, i));
        if (signature->count == SIGNATURE_ARGUMENTS_MAX || !is_complete(&argument))
            return false;
        signature->arguments[signature->count++] = argument;
    }
    return true;
}

TypeId signature_type_at(const Signature *signature, int position)
{
    if (position == RECEIVER)
        return signature->receiver;
    return position < (int)signature->count ? signature->arguments[position].type : UNKNOWN_TYPE;
}

int signature_arity(const Signature *signature)
{
    int arity = 0;
    for (size_t i = 0; i < signature->count; i++) {
        Passing passing = signature->arguments[i].passing;
        arity += passing != PASS_KEYWORD && passing != PASS_BLOCK;
    }
    return arity;
}

double signature_success_rate(const Signature *signature)
{
    return 1 - signature->failures / (signature->tries + 1.0);
}

bool argument_equals(const Argument *left, const Argument *right)
{
    return left->type == right->type && left->passing == right->passing &&
           text_equals(left->name, right->name);
}

static bool same_call(const Signature *left, const Signature *right)
{
    if (left->receiver != right->receiver || left->count != right->count)
        return false;
    for (size_t i = 0; i < left->count; i++)
        if (!argument_equals(&left->arguments[i], &right->arguments[i]))
            return false;
    return true;
}

static size_t index_of(const SignatureSet *set, const Signature *signature)
{
    size_t index = 0;
    while (index < arrlenu(set->all) && !same_call(set->all[index], signature))
        index++;
    return index;
}

Signature *signatures_find(const SignatureSet *set, const Signature *signature)
{
    size_t index = index_of(set, signature);
    return index < arrlenu(set->all) ? set->all[index] : NULL;
}

void signatures_credit(SignatureSet *set, const Signature *signature)
{
    size_t index = index_of(set, signature);
    if (index < set->with_coverage || index == arrlenu(set->all))
        return;
    Signature *credited = set->all[index];
    set->all[index] = set->all[set->with_coverage];
    set->all[set->with_coverage++] = credited;
}

void signatures_note_miss(SignatureSet *set, const NearMiss *miss)
{
    for (size_t i = 0; i < miss->signature.count; i++)
        if (miss->signature.arguments[i].passing != PASS_PLAIN)
            return;
    array_each (other, set->near_misses) {
        if (other->check == miss->check) {
            *other = *miss;
            return;
        }
    }
    if (arrlen(set->near_misses) < NEAR_MISSES_MAX)
        arrput(set->near_misses, *miss);
    else if (set->near_misses)
        set->near_misses[miss->check % NEAR_MISSES_MAX] = *miss;
}

Signature *signatures_pick(const SignatureSet *set, TypeId receiver, Rng *rng)
{
    Signature *best = NULL;
    double best_weight = -1;
    for (int i = 0; set->all && i < PICK_ATTEMPTS; i++) {
        bool has_coverage = set->with_coverage > 0 && rng_chance(rng, WITH_COVERAGE_RATE);
        size_t count = has_coverage ? set->with_coverage : arrlenu(set->all);
        Signature *signature = set->all[rng_below(rng, count)];
        double weight = signature_success_rate(signature);
        weight *= weight * (signature->receiver == receiver ? 1 : OTHER_RECEIVER_WEIGHT);
        if (rng_chance(rng, weight))
            return signature;
        if (weight > best_weight) {
            best = signature;
            best_weight = weight;
        }
    }
    return best;
}

Signature *signatures_pick_taking(const SignatureSet *set, int position, TypeId type, Rng *rng)
{
    if (position == RECEIVER)
        return signatures_pick(set, type, rng);
    Signature *picked = NULL;
    double total = 0;
    array_each (other, set->all) {
        const Argument *argument = &(*other)->arguments[position];
        if ((size_t)position >= (*other)->count || argument->type != type ||
            argument->passing != PASS_PLAIN)
            continue;
        if (rng_reservoir(rng, &total, signature_success_rate(*other)))
            picked = *other;
    }
    return picked;
}

void signatures_free(SignatureSet *set)
{
    array_each (signature, set->all)
        free(*signature);
    arrfree(set->all);
    arrfree(set->near_misses);
}

static char *write_argument(const Model *model, const Argument *argument)
{
    const char *type = model->types[argument->type].name;
    int size = (int)argument->name.size;
    switch (argument->passing) {
    case PASS_SPLAT:
        return string_format("*%s", type);
    case PASS_KEYWORD:
        return string_format("%.*s: %s", size, argument->name.bytes, type);
    case PASS_BLOCK:
        return string_copy("&block");
    case PASS_HOOK:
        return string_format("@%.*s", size, argument->name.bytes);
    default:
        return string_copy(type);
    }
}

Record signature_record(const Model *model, const Attribute *attribute, const Signature *signature)
{
    SignatureRecord record = {
        .attribute = attribute_key_copy(attribute),
        .receiver = string_copy(model->types[signature->receiver].name),
        .result = string_copy(model->types[signature->result].name),
    };
    for (size_t i = 0; i < signature->count; i++) {
        char *argument = write_argument(model, &signature->arguments[i]);
        argument[strnlen(argument, NAME_SIZE_MAX)] = '\0';
        arrput(record.arguments, argument);
    }
    return (Record){RECORD_SIGNATURE, .signature = record};
}

static Argument parse_argument(Model *model, const char *written)
{
    const char *colon = strstr(written, ": ");
    Text rest = text_of(written + (*written != '\0'));
    if (*written == '&')
        return (Argument){PASS_BLOCK, UNKNOWN_TYPE, NO_TEXT};
    if (*written == '@')
        return (Argument){PASS_HOOK, UNKNOWN_TYPE, dictionary_keep(&model->dictionary, rest)};
    if (*written == '*')
        return (Argument){PASS_SPLAT, model_type(model, rest), NO_TEXT};
    if (!colon)
        return (Argument){PASS_PLAIN, model_type(model, text_of(written)), NO_TEXT};
    Text name = dictionary_keep(&model->dictionary, (Text){written, (size_t)(colon - written)});
    return (Argument){PASS_KEYWORD, model_type(model, text_of(colon + 2)), name};
}

static void add_consumer(Type *type, Use use)
{
    array_each (other, type->consumers)
        if (other->attribute == use.attribute && other->position == use.position)
            return;
    arrput(type->consumers, use);
}

/* For each attribute, only the signature with the fewest arguments is listed. */
static void add_producer(Type *type, Producer producer)
{
    array_each (other, type->producers) {
        if (other->attribute != producer.attribute)
            continue;
        if (producer.signature->count < other->signature->count)
            *other = producer;
        return;
    }
    arrput(type->producers, producer);
}

static void add(Model *model, Attribute *attribute, const Signature *signature)
{
    Signature *added = allocate(sizeof *added);
    *added = *signature;
    arrput(attribute->signatures.all, added);
    arrfree(attribute->signatures.near_misses);
    attribute_allow_arity(attribute, signature_arity(signature));
    if (signature->result != UNKNOWN_TYPE && opcode_is(attribute->opcode, HAS_VALUE))
        add_producer(&model->types[signature->result], (Producer){attribute, added});
    for (size_t i = 0; i < signature->count; i++)
        if (signature->arguments[i].passing == PASS_PLAIN)
            add_consumer(&model->types[signature->arguments[i].type], (Use){attribute, (int)i});
}

void signatures_add_record(Model *model, const SignatureRecord *record)
{
    Attribute *attribute = model_attribute(model, &record->attribute);
    Signature signature = {
        .receiver = model_type(model, text_of(record->receiver)),
        .result = model_type(model, text_of(record->result)),
    };
    array_each (written, record->arguments) {
        Argument argument = parse_argument(model, *written);
        if (signature.count == SIGNATURE_ARGUMENTS_MAX || !is_complete(&argument))
            return;
        signature.arguments[signature.count++] = argument;
    }
    if (attribute && !signatures_find(&attribute->signatures, &signature))
        add(model, attribute, &signature);
}
