#include "worker/triage/cause/bad_value.h"

#include "common/hash.h"
#include "common/strlist.h"
#include "worker/learn/reflect.h"
#include "worker/report/text.h"
#include "worker/triage/cause/culprit.h"

enum {
    OPERANDS_TRIED_MAX = 6,
    METHODS_TRIED_MAX = 30,
    /* Any value may meet two bugs, so one in so many of its methods must crash, at so many places.
     * It takes one more place, and calls without arguments, if no healthy value is found. */
    CRASHING_SHARE = 10,
    PLACES_MIN = 2,
    PLACES_ENOUGH = 4,
    ARGUMENTS_MAX = 2,
    SHOWN_MAX = 80,
};

/* A call of a method that crashed. */
typedef struct {
    char *name;
    char *statement;
    uint64_t place;
    bool has_arguments;
} Failure;

typedef struct {
    Trial *trial;
    Buffer setup;   /* which ends by putting the value in the trial's variable */
    Buffer last;    /* which uses that variable; empty if the value is made in a function */
    size_t methods; /* that were tried */
    Failure *failures;
} Suspicion;

static Record describe(Trial *trial, Text setup, Text expression)
{
    AUTO_BUFFER Buffer answer = {0};
    if (!trial_ask(trial, setup, expression, QUERY_DESCRIBE, &answer) &&
        trial->language->queries[QUERY_OUTLINE].size > 0)
        trial_ask(trial, setup, expression, QUERY_OUTLINE, &answer);
    return description_record("", text_of_buffer(&answer));
}

static int compare_scattered(const void *left, const void *right)
{
    uint64_t one = hash_string(0, ((const AttributeRecord *)left)->key.name);
    uint64_t other = hash_string(0, ((const AttributeRecord *)right)->key.name);
    return (one > other) - (one < other);
}

/* What a number has too is every object's, and says nothing about this one. */
static char **common_owners(Trial *trial)
{
    AUTO_BUFFER Buffer header = {0};
    buffer_add_text(&header, trial->language->syntax.glue[GLUE_HEADER]);
    buffer_add_byte(&header, '\n');
    Record number = describe(trial, text_of_buffer(&header), text_of("1"));
    char **owners = NULL;
    array_each (attribute, number.type.attributes)
        if (!strlist_contain(owners, attribute->key.owner))
            arrput(owners, string_copy(attribute->key.owner));
    record_free(&number);
    return owners;
}

static void try_method(Suspicion *suspicion, const AttributeRecord *method, Opcode opcode)
{
    Trial *trial = suspicion->trial;
    const Syntax *syntax = &trial->language->syntax;
    AUTO_BUFFER Buffer arguments = {0}, call = {0}, statement = {0};
    suspicion->methods++;
    for (int count = 0; count <= (opcode == OP_METHOD ? ARGUMENTS_MAX : 0); count++) {
        buffer_clear(&call);
        buffer_clear(&statement);
        trial_fill(trial, &call, syntax->templates[opcode], text_of(method->key.name),
                   text_of_buffer(&arguments));
        trial_define(trial, &statement, text_of_buffer(&call));
        const Run *run =
            trial_run(trial, text_of_buffer(&suspicion->setup), text_of_buffer(&statement));
        if (run->outcome == OUTCOME_SIGNALLED && run->fault_hash)
            arrput(suspicion->failures,
                   ((Failure){string_copy(method->key.name), buffer_take(&statement),
                              run->fault_hash, count > 0}));
        if (run->outcome != OUTCOME_RAISED)
            return;
        if (count > 0) {
            buffer_add_text(&arguments, syntax->glue[GLUE_COMMA]);
            buffer_add_byte(&arguments, ' ');
        }
        buffer_add_byte(&arguments, '1');
    }
}

/* At which the failures crash. With a `twin` of the set-up, only those count that it survives. */
static size_t count_places(Suspicion *suspicion, const Buffer *twin, bool takes_arguments)
{
    AUTO_ARRAY uint64_t *places = NULL;
    size_t count = 0;
    array_each (failure, suspicion->failures) {
        if ((failure->has_arguments && !takes_arguments) ||
            (twin && trial_run(suspicion->trial, text_of_buffer(twin), text_of(failure->statement))
                             ->outcome > OUTCOME_RAISED))
            continue;
        count++;
        if (!array_contains(places, failure->place))
            arrput(places, failure->place);
    }
    return count * CRASHING_SHARE >= suspicion->methods ? arrlenu(places) : 0;
}

static void try_methods(Suspicion *suspicion, Text operand, char **skipped_owners)
{
    Trial *trial = suspicion->trial;
    Record record = describe(trial, trial->setup, operand);
    AttributeRecord *methods = record.type.attributes;
    if (methods)
        qsort(methods, arrlenu(methods), sizeof *methods, compare_scattered);
    array_each (method, methods) {
        Opcode opcode = opcode_named(text_of(method->key.kind));
        if ((opcode == OP_METHOD || opcode == OP_PROPERTY) &&
            syntax_has(&trial->language->syntax, opcode) &&
            !strlist_contain(skipped_owners, method->key.owner) &&
            suspicion->methods < METHODS_TRIED_MAX &&
            count_places(suspicion, NULL, false) < PLACES_ENOUGH)
            try_method(suspicion, method, opcode);
    }
    record_free(&record);
}

static bool is_healthy(Suspicion *suspicion, const Buffer *twin)
{
    Trial *trial = suspicion->trial;
    Text setup = text_of_buffer(twin);
    return trial_run(trial, setup, NO_TEXT)->outcome == OUTCOME_RETURNED &&
           trial_outcome(trial, setup, text_of_buffer(&suspicion->last)) <= OUTCOME_RAISED &&
           count_places(suspicion, twin, true) >= PLACES_MIN;
}

static int shown_size(Text text)
{
    return (int)MIN(text.size, SHOWN_MAX);
}

/* A set-up with one line less or with one number changed. `change` is told which. */
static bool find_twin(Suspicion *suspicion, Buffer *change)
{
    Text setup = text_of_buffer(&suspicion->setup);
    AUTO_ARRAY Text *lines = source_lines(setup), *words = source_words(setup);
    AUTO_BUFFER Buffer twin = {0};
    for (size_t i = arrlenu(lines) - 1; i-- > 0;) {
        Text line = source_trim(lines[i]);
        source_without_line(suspicion->trial, &twin, setup, lines[i]);
        if (is_healthy(suspicion, &twin)) {
            buffer_printf(change, "Without `%.*s`", shown_size(line), line.bytes);
            return true;
        }
    }
    array_each (word, words) {
        source_replace(&twin, setup, *word, text_of("1"));
        if (word_is_number(*word) && is_healthy(suspicion, &twin)) {
            buffer_printf(change, "With 1 in the place of %.*s", shown_size(*word), word->bytes);
            return true;
        }
    }
    return false;
}

static bool repeats_crash(Suspicion *suspicion)
{
    Trial *trial = suspicion->trial;
    array_each (failure, suspicion->failures)
        if (trial_bucket(trial, text_of_buffer(&suspicion->setup), text_of(failure->statement)) ==
            trial->crash->bucket)
            return true;
    return false;
}

static bool is_broken(Suspicion *suspicion, Buffer *change)
{
    bool is_operand = suspicion->last.size > 0;
    if (count_places(suspicion, NULL, true) < PLACES_MIN)
        return false;
    if (is_operand && find_twin(suspicion, change))
        return true;
    return count_places(suspicion, NULL, false) > PLACES_MIN &&
           (is_operand || repeats_crash(suspicion));
}

/* The key is the first call that crashes the value, so that all its crashes get the same. */
static uint64_t judge(Suspicion *suspicion, const char *type, Buffer *finding)
{
    AUTO_BUFFER Buffer change = {0};
    if (!is_broken(suspicion, &change))
        return 0;
    const Failure *first = suspicion->failures;
    buffer_printf(finding, "The script makes a broken %s, which also crashes in", type);
    array_each (failure, suspicion->failures)
        buffer_printf(finding, "%s `%s`", failure > first ? "," : "", failure->name);
    buffer_add_byte(finding, '.');
    if (change.size > 0)
        buffer_printf(finding, " %s, those crashes go away.", change.data);
    uint64_t bucket = trial_bucket(suspicion->trial, text_of_buffer(&suspicion->setup),
                                   text_of(first->statement));
    return hash_string(hash_string(bucket, type), first->name);
}

static uint64_t examine_operand(Trial *trial, Text operand, const char *type, char **owners,
                                Buffer *finding)
{
    Suspicion suspicion = {trial};
    AUTO_BUFFER Buffer variable = {0};
    buffer_add_text(&suspicion.setup, trial->setup);
    trial_define(trial, &suspicion.setup, operand);
    trial_fill(trial, &variable, text_of("{0}"), NO_TEXT, NO_TEXT);
    if (operand.bytes >= trial->last.bytes)
        source_replace(&suspicion.last, trial->last, operand, text_of_buffer(&variable));
    try_methods(&suspicion, operand, owners);
    uint64_t key = judge(&suspicion, type, finding);
    array_each (failure, suspicion.failures) {
        free(failure->name);
        free(failure->statement);
    }
    arrfree(suspicion.failures);
    buffer_free(&suspicion.setup);
    buffer_free(&suspicion.last);
    return key;
}

uint64_t find_bad_value(Trial *trial, Buffer *finding)
{
    Text whole = statement_expression(trial->last);
    AUTO_ARRAY Text *operands =
        source_expressions(trial_calls_own_function(trial, whole) ? trial->script : trial->last);
    AUTO_STRINGS char **owners = NULL;
    uint64_t key = 0;
    size_t tried = 0;
    /* The outermost first, since a broken value is made of healthy ones. */
    for (size_t i = arrlenu(operands); i-- > 0 && !key && tried < OPERANDS_TRIED_MAX;) {
        if (text_equals(operands[i], whole) || expression_is_literal(operands[i]))
            continue;
        AUTO_FREE char *type = trial_type(trial, trial->setup, operands[i]);
        if (!*type || type_is_namespace(type))
            continue;
        owners = tried++ > 0 ? owners : common_owners(trial);
        key = examine_operand(trial, operands[i], type, owners, finding);
    }
    return key;
}

/* The error must name the class, or it could be any complaint about an argument. */
static bool is_refused_by(Trial *trial, Text receiver, Text parent, const char *type)
{
    AUTO_BUFFER Buffer last = {0};
    Match match;
    source_replace(&last, trial->last, receiver, parent);
    const Run *run = trial_run(trial, trial->setup, text_of_buffer(&last));
    Text error = text_of_buffer(&run->error);
    return run->outcome == OUTCOME_RAISED &&
           language_classify(trial->language, error, &match) == ERROR_TYPE &&
           text_contains(error, name_last_word(type));
}

static bool is_overridden(const Trial *trial, Text method)
{
    AUTO_ARRAY Text *lines = source_lines(trial->setup);
    array_each (line, lines)
        if (line_indentation(*line) > 0 && source_has_word(*line, method))
            return true;
    return false;
}

uint64_t find_skipped_check(Trial *trial, Buffer *finding)
{
    Call call = expression_call(statement_expression(trial->last));
    Text receiver = is_overridden(trial, call.name) ? NO_TEXT : call.receiver;
    AUTO_FREE char *type = receiver.size > 0 ? trial_type(trial, trial->setup, receiver) : NULL;
    AUTO_ARRAY Text *parents =
        type && type_is_namespace(type) ? source_expressions(trial->script) : NULL;
    array_each (parent, parents) {
        if (expression_is_literal(*parent) || !is_refused_by(trial, receiver, *parent, type))
            continue;
        Text lines = text_of_buffer(&trial->run.error);
        AUTO_FREE char *error = text_copy(text_split(&lines, '\n')), *masked = text_masked(error);
        AUTO_FREE char *parent_type = trial_type(trial, trial->setup, *parent);
        if (strcmp(parent_type, type) != 0)
            continue;
        buffer_printf(finding,
                      "A call through a subclass skips a check. Through `%.*s` itself, the same "
                      "call is refused: `%.*s`.",
                      shown_size(*parent), parent->bytes, 2 * SHOWN_MAX, error);
        return hash_string(0, masked);
    }
    return 0;
}
