/* The parts of a check that try the language: its prelude, its templates and its error patterns. */
#include "worker/check/internal.h"
#include "worker/learn/calibrate.h"
#include "worker/learn/reflect.h"

enum {
    CALL_MILLISECONDS = 100,
    IMPORT_MILLISECONDS = 2000,
    CALLS_MAX = 1000,
    SHOWN_MAX = 90,
    COMPLAINTS_MAX = 5,
};

/* Where commands are words, only an open brace is an error. */
static const char BROKEN_SOURCE[] = ") ] {";

Verdict check_prelude(Check *check)
{
    Runner *runner = &check->runners[VARIANT_FAST];
    check_start_program(check);
    const Run *run = runner_find_types(runner, check->model, &check->program, 0);
    TypeId type = program_type(&check->program, 0);
    if (type != UNKNOWN_TYPE)
        return check_say(check, VERDICT_OK, "the type of 1 is %s", check->model->types[type].name);
    check_say(check, VERDICT_FAILED, "the query 'types' gives no name for an integer");
    if (run->outcome == OUTCOME_RETURNED && run->error.size == 0)
        return VERDICT_FAILED;
    check_say(check, VERDICT_FAILED, "; ");
    return check_say_outcome(check, VERDICT_FAILED, runner);
}

static ErrorKind last_mistake(const Check *check, Match *match)
{
    const Run *run = &check->runners[VARIANT_FAST].run;
    if (run->outcome != OUTCOME_RAISED)
        return ERROR_UNKNOWN;
    return language_classify(&check->language, text_of_buffer(&run->error), match);
}

static void say_on_one_line(Check *check, Text text)
{
    for (size_t i = 0; i < MIN(text.size, SHOWN_MAX); i++)
        buffer_add_text(&check->said,
                        text.bytes[i] == '\n' ? text_of("\\n") : (Text){text.bytes + i, 1});
    buffer_add_string(&check->said, text.size > SHOWN_MAX ? "..." : "");
}

static Verdict say_what_parses(Check *check, char **dropped)
{
    size_t templates = 0;
    for (Opcode opcode = 0; opcode < OPCODE_COUNT; opcode++)
        templates += syntax_has(&check->language.syntax, opcode);
    check_say(check, VERDICT_OK, "%zu templates and %zu operators and forms parse", templates,
              arrlenu(check->language.forms));
    if (dropped)
        check_say(check, VERDICT_NOTE, "; %zu dropped:", arrlenu(dropped));
    array_each (line, dropped) {
        buffer_add_byte(&check->said, '\n');
        say_on_one_line(check, text_of(*line));
    }
    return dropped ? VERDICT_NOTE : VERDICT_OK;
}

Verdict check_syntax(Check *check)
{
    Runner *runner = &check->runners[VARIANT_FAST];
    Match match;
    check_run_source(runner, text_of(BROKEN_SOURCE), 0, RUNNER_LONG_MILLISECONDS);
    if (last_mistake(check, &match) != ERROR_SYNTAX) {
        check_say(check, VERDICT_FAILED,
                  "no 'syntax' pattern of [errors] fits the script '%s': ", BROKEN_SOURCE);
        return check_say_outcome(check, VERDICT_FAILED, runner);
    }
    Error error;
    char **dropped = NULL;
    Verdict verdict = language_calibrate(&check->language, runner, check->model, &dropped, &error)
                          ? say_what_parses(check, dropped)
                          : check_say(check, VERDICT_FAILED, "%s", error.message);
    strings_free(dropped);
    return verdict;
}

/* Asks about the program's first value, or about the globals. Says why if there is no answer. */
static bool learn(Check *check, TypeId type)
{
    Runner *runner = &check->runners[VARIANT_FAST];
    const char *name = check->model->types[type].name;
    const Run *run = type == GLOBAL_TYPE
                         ? runner_query(runner, &(Program){0}, QUERY_GLOBALS, NO_VARIABLE)
                         : reflect_describe(runner, &check->program, 0);
    Record record = description_record(name, text_of_buffer(&run->query_result));
    model_add_description(check->model, &record.type);
    record_free(&record);
    if (run->outcome == OUTCOME_RETURNED && run->error.size == 0)
        return true;
    if (++check->failed_queries > COMPLAINTS_MAX)
        return false;
    if (type == GLOBAL_TYPE)
        check_say(check, VERDICT_NOTE, "\nasked for the globals, ");
    else
        check_say(check, VERDICT_NOTE, "\nasked to describe %s, ", name);
    check_say_outcome(check, VERDICT_NOTE, runner);
    return false;
}

static void examine(Check *check, Opcode opcode, Text text)
{
    if (!syntax_has(&check->language.syntax, opcode))
        return;
    builder_start(&check->builder, &check->program);
    builder_add(&check->builder, opcode, text, NULL, 0);
    runner_find_types(&check->runners[VARIANT_FAST], check->model, &check->program, 0);
    TypeId type = program_type(&check->program, 0);
    if (type != UNKNOWN_TYPE && !check->model->types[type].is_described && learn(check, type))
        arrput(check->literals, ((Literal){type, opcode, text}));
}

static void examine_all(Check *check)
{
    Runner *runner = &check->runners[VARIANT_FAST];
    runner->milliseconds = IMPORT_MILLISECONDS;
    examine(check, OP_STRING, text_of("a"));
    examine(check, OP_ARRAY, NO_TEXT);
    examine(check, OP_MAP, NO_TEXT);
    examine(check, OP_INTEGER, text_of("1"));
    examine(check, OP_FLOAT, text_of("1.5"));
    for (size_t i = 0; i < arrlenu(check->model->attributes); i++) {
        const Attribute *attribute = check->model->attributes[i];
        if (attribute->is_usable &&
            (attribute->opcode == OP_GLOBAL || attribute->opcode == OP_MODULE))
            examine(check, attribute->opcode, attribute_text(attribute));
    }
    runner->milliseconds = RUNNER_LONG_MILLISECONDS;
}

static size_t count_usable(const Check *check, bool has_receiver)
{
    size_t count = 0;
    array_each (attribute, check->model->attributes)
        count += (*attribute)->is_usable && (*attribute)->has_receiver == has_receiver &&
                 strcmp((*attribute)->key.owner, SYNTAX_SCOPE) != 0;
    return count;
}

Verdict check_reflection(Check *check)
{
    if (learn(check, GLOBAL_TYPE))
        examine_all(check);
    char *complaints = string_copy(buffer_string(&check->said));
    buffer_clear(&check->said);
    size_t globals = count_usable(check, false);
    size_t attributes = count_usable(check, true);
    check_say(check, VERDICT_OK,
              "%zu globals; they and the literals have %zu types, with %zu attributes", globals,
              arrlenu(check->literals), attributes);
    Verdict verdict = *complaints ? VERDICT_NOTE : VERDICT_OK;
    if (globals == 0 || attributes == 0)
        verdict = check_say(check, VERDICT_FAILED,
                            "\nthe query '%s' gives no attribute line whose kind has a template",
                            globals == 0 ? "globals" : "describe");
    buffer_add_string(&check->said, complaints);
    free(complaints);
    if (check->failed_queries > COMPLAINTS_MAX)
        check_say(check, verdict, "\nand so for %zu more", check->failed_queries - COMPLAINTS_MAX);
    return verdict;
}

static const Literal *receiver_of(const Check *check, const Attribute *attribute)
{
    array_each (literal, check->literals)
        array_each (type, attribute->receivers)
            if (*type == literal->type)
                return literal;
    return NULL;
}

/* Writes a call whose arguments few functions take, between two other statements. */
static Variable write_wrong_call(Check *check, const Attribute *attribute)
{
    Opcode opcode = attribute->opcode;
    const Literal *receiver = receiver_of(check, attribute);
    if (!attribute->is_usable || attribute->max_arity == 0 || !opcode_is(opcode, HAS_ARGUMENTS) ||
        (attribute->has_receiver && !receiver))
        return NO_VARIABLE;
    Builder *builder = &check->builder;
    Variable operands[1 + SIGNATURE_ARGUMENTS_MAX];
    size_t count = 0;
    check_start_program(check);
    if (attribute->has_receiver)
        operands[count++] = builder_add(builder, receiver->opcode, receiver->text, NULL, 0);
    Opcode wrong = syntax_has(&check->language.syntax, OP_ARRAY) ? OP_ARRAY : OP_NIL;
    for (int i = 0; i < MIN(MAX(attribute->min_arity, 1), SIGNATURE_ARGUMENTS_MAX); i++)
        operands[count++] = builder_add(builder, wrong, NO_TEXT, NULL, 0);
    Variable call = builder_add(builder, opcode, attribute_text(attribute), operands, count);
    builder_add(builder, OP_NIL, NO_TEXT, NULL, 0);
    return call;
}

/* Tries wrong calls until one raises an error that is wanted, and leaves that in the runner's run.
 */
static Variable provoke(Check *check, bool (*is_wanted)(Check *check))
{
    Runner *runner = &check->runners[VARIANT_FAST];
    Variable found = NO_VARIABLE;
    runner->milliseconds = CALL_MILLISECONDS;
    for (size_t i = 0, calls = 0;
         found == NO_VARIABLE && calls < CALLS_MAX && i < arrlenu(check->model->attributes); i++) {
        Variable call = write_wrong_call(check, check->model->attributes[i]);
        calls += call != NO_VARIABLE;
        if (call != NO_VARIABLE &&
            runner_try(runner, &check->program, RUN_FRESH)->outcome == OUTCOME_RAISED &&
            is_wanted(check))
            found = call;
    }
    runner->milliseconds = RUNNER_LONG_MILLISECONDS;
    return found;
}

static bool is_raised_by_running(Check *check)
{
    Match match;
    return last_mistake(check, &match) != ERROR_SYNTAX;
}

static bool has_line(Check *check)
{
    return check->runners[VARIANT_FAST].run.line > 0 && is_raised_by_running(check);
}

Verdict check_error_line(Check *check)
{
    const Runner *runner = &check->runners[VARIANT_FAST];
    Variable call = provoke(check, has_line);
    if (call == NO_VARIABLE)
        return check_say(check, VERDICT_NOTE, "none is reported, so failed programs teach less");
    uint32_t line = runner->lifter.lines[call];
    if (lift_statement_at(&check->program, runner->lifter.lines, runner->run.line) == call)
        return check_say(check, VERDICT_OK, "an exception on line %u is blamed on it", line);
    return check_say(check, VERDICT_FAILED, "an exception on line %u is blamed on line %d", line,
                     runner->run.line);
}

static bool is_type_error(Check *check)
{
    Match match;
    return last_mistake(check, &match) == ERROR_TYPE;
}

/* The name of the known type that the last error asks for, or NULL. */
static const char *expected_type(Check *check)
{
    Match match;
    if (last_mistake(check, &match) != ERROR_TYPE)
        return NULL;
    Text name = language_type_named(&check->language, match.fields[FIELD_EXPECTED]);
    TypeId type = model_find_type(check->model, name);
    return type >= FIRST_REAL_TYPE ? check->model->types[type].name : NULL;
}

static bool names_a_type(Check *check)
{
    return expected_type(check) != NULL;
}

static Verdict quote_error(Check *check, Verdict verdict)
{
    Text error = text_of_buffer(&check->runners[VARIANT_FAST].run.error);
    say_on_one_line(check, text_split(&error, '\n'));
    return verdict;
}

Verdict check_type_error(Check *check)
{
    if (!config_find(&check->language.config, "errors", "type"))
        return check_say(check, VERDICT_NOTE, "not tried: [errors] has no 'type' pattern");
    if (provoke(check, names_a_type) != NO_VARIABLE)
        return quote_error(check,
                           check_say(check, VERDICT_OK, "%s is wanted in: ", expected_type(check)));
    if (provoke(check, is_type_error) != NO_VARIABLE)
        return quote_error(check, check_say(check, VERDICT_NOTE, "no known type is named in: "));
    if (provoke(check, is_raised_by_running) == NO_VARIABLE)
        return check_say(check, VERDICT_FAILED, "no call with a wrong argument raises an error");
    return quote_error(
        check, check_say(check, VERDICT_FAILED, "no 'type' pattern fits any error, such as: "));
}
