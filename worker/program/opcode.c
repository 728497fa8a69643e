#include "worker/program/opcode.h"

enum {
    MANY = OPERANDS_MAX,
    SCALAR = HAS_VALUE | IS_LITERAL | IS_IMMUTABLE,
    CALL = HAS_VALUE | HAS_RECEIVER | HAS_ARGUMENTS,
    OPERATOR = HAS_VALUE | NEEDS_GROUPING,
    QUOTED = IS_TEMPLATE | IS_VERBATIM,
};

const OpcodeInfo opcodes[OPCODE_COUNT] = {
    [OP_INTEGER] = {"integer", TEXT_INTEGER, 0, 0, SCALAR | NEEDS_GROUPING},
    [OP_BIG_INTEGER] = {"big_integer", TEXT_INTEGER, 0, 0, SCALAR | NEEDS_GROUPING},
    [OP_FLOAT] = {"float", TEXT_FLOAT, 0, 0, SCALAR | NEEDS_GROUPING},
    [OP_STRING] = {"string", TEXT_BYTES, 0, 0, HAS_VALUE | IS_LITERAL},
    [OP_BYTES] = {"bytes", TEXT_BYTES, 0, 0, HAS_VALUE | IS_LITERAL},
    [OP_SYMBOL] = {"symbol", TEXT_BYTES, 0, 0, SCALAR},
    [OP_BOOLEAN] = {"boolean", TEXT_BOOLEAN, 0, 0, SCALAR},
    [OP_NIL] = {"nil", TEXT_NONE, 0, 0, SCALAR},
    [OP_GLOBAL] = {"global", TEXT_NAME, 0, 0, HAS_VALUE | IS_IMMUTABLE},
    [OP_MODULE] = {"module", TEXT_NAME, 0, 0, HAS_VALUE},
    [OP_ARRAY] = {"array", TEXT_NONE, 0, MANY, HAS_VALUE},
    [OP_MAP] = {"map", TEXT_NONE, 0, MANY, OPERATOR},
    [OP_RANGE] = {"range", TEXT_NONE, 2, 2, HAS_VALUE},
    [OP_PROPERTY] = {"property", TEXT_NAME, 1, 1, HAS_VALUE | HAS_RECEIVER},
    [OP_CONSTANT] = {"constant", TEXT_NAME, 1, 1, HAS_VALUE | HAS_RECEIVER},
    [OP_SETTER] = {"setter", TEXT_NAME, 2, 2, HAS_RECEIVER | ASSIGNS},
    [OP_METHOD] = {"method", TEXT_NAME, 1, MANY, CALL},
    [OP_STATIC_METHOD] = {"static_method", TEXT_NAME, 1, MANY, CALL},
    [OP_CONSTRUCTOR] = {"constructor", TEXT_NAME, 1, MANY, CALL},
    [OP_CALL] = {"call", TEXT_NAME, 1, MANY, CALL},
    [OP_BORROWED_METHOD] = {"borrowed_method", TEXT_NAME, 1, MANY, CALL},
    [OP_FUNCTION] = {"function", TEXT_NAME, 0, MANY, HAS_VALUE | HAS_ARGUMENTS},
    [OP_INDEX] = {"index", TEXT_NONE, 2, 2, HAS_VALUE},
    [OP_SET_INDEX] = {"set_index", TEXT_NONE, 3, 3, ASSIGNS},
    [OP_UNARY] = {"unary", TEXT_NAME, 1, 1, OPERATOR},
    [OP_BINARY] = {"binary", TEXT_NAME, 2, 2, OPERATOR},
    [OP_COMPARE] = {"compare", TEXT_NAME, 2, 2, OPERATOR},
    [OP_TERNARY] = {"ternary", TEXT_NONE, 3, 3, OPERATOR},
    [OP_REASSIGN] = {"reassign", TEXT_NONE, 2, 2, ASSIGNS | REBINDS},
    [OP_UPDATE] = {"update", TEXT_NAME, 2, 2, ASSIGNS | REBINDS},
    [OP_DUP] = {"dup", TEXT_NONE, 1, 1, OPERATOR},
    [OP_EVAL] = {"eval", TEXT_NONE, 1, 1, HAS_VALUE},
    [OP_PRINT] = {"print", TEXT_NONE, 1, 1, 0},
    [OP_SPLAT] = {"splat", TEXT_NONE, 1, 1, IS_PASSING},
    [OP_KEYWORD] = {"keyword", TEXT_NAME, 1, 1, IS_PASSING},
    [OP_BLOCK_ARGUMENT] = {"block_argument", TEXT_NONE, 1, 1, IS_PASSING},
    [OP_HOOK] = {"hook", TEXT_NAME, 1, 1, OPERATOR | MAKES_HOOK},
    [OP_SUBCLASS_HOOK] = {"subclass_hook", TEXT_NAME, 2, 2, OPERATOR | MAKES_HOOK},
    [OP_FURTHER_HOOK] = {"further_hook", TEXT_NAME, 2, 2, OPERATOR | MAKES_HOOK},
    [OP_EXPRESSION] = {"expression", TEXT_BYTES, 0, MANY, OPERATOR | IS_TEMPLATE},
    [OP_STATEMENT] = {"statement", TEXT_BYTES, 0, MANY, IS_TEMPLATE},
    [OP_CONTROL] = {"control", TEXT_BYTES, 0, MANY, IS_TEMPLATE | OPENS_BODY},
    [OP_CLOSURE] = {"closure", TEXT_BYTES, 0, MANY, HAS_VALUE | IS_TEMPLATE | OPENS_BODY},
    [OP_PARAMETER] = {"parameter", TEXT_NONE, 0, 0, HAS_VALUE},
    [OP_END] = {"end", TEXT_NONE, 0, 1, 0},
    [OP_SOURCE] = {"source", TEXT_BYTES, 0, MANY, QUOTED},
    [OP_FRAGMENT] = {"fragment", TEXT_BYTES, 0, MANY, QUOTED | HAS_VALUE},
    [OP_NAME] = {"name", TEXT_BYTES, 0, 0, QUOTED | HAS_VALUE},
    [OP_BODY] = {"body", TEXT_BYTES, 0, 0, QUOTED | IS_PASSING | OPENS_BODY},
    [OP_CLOSED_BODY] = {"closed_body", TEXT_BYTES, 0, 0, QUOTED | IS_PASSING | OPENS_BODY},
    [OP_UNCALLED] = {"uncalled", TEXT_NAME, 0, 0, IS_VERBATIM},
};

Opcode opcode_named(Text name)
{
    Opcode opcode = 0;
    while (opcode < OPCODE_COUNT && !text_equals(name, text_of(opcodes[opcode].name)))
        opcode++;
    return opcode;
}
