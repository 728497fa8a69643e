#include "worker/language/idioms.h"

#include "common/containers.h"
#include "common/suggest.h"
#include "worker/program/template.h"

static const struct {
    const char *key;
    Opcode opcode;
    size_t operands;   /* at most */
    size_t parameters; /* at least */
} kinds[IDIOM_KIND_COUNT] = {
    [IDIOM_COUNTER] = {"counter", OP_EXPRESSION},
    [IDIOM_COUNTDOWN] = {"countdown", OP_CONTROL, 1},
    [IDIOM_REPEAT] = {"repeat", OP_CONTROL, 1, 1},
    [IDIOM_GUARD] = {"guard", OP_CONTROL},
    [IDIOM_RAISE] = {"raise", OP_STATEMENT},
    [IDIOM_COLLECT] = {"collect", OP_STATEMENT},
    [IDIOM_SEQUENCE] = {"sequence", OP_EXPRESSION, 2},
    [IDIOM_METHOD] = {"method", OP_CLOSURE, 0, 1},
    [IDIOM_STORAGE] = {"storage", OP_EXPRESSION},
    [IDIOM_ANSWER] = {"answer", OP_EXPRESSION, 3},
    [IDIOM_WRITER] = {"writer", OP_EXPRESSION, 2},
    [IDIOM_READER] = {"reader", OP_EXPRESSION, 2},
    [IDIOM_FORWARD] = {"forward", OP_EXPRESSION, 3},
    [IDIOM_OBJECT] = {"object", OP_EXPRESSION, 1},
    [IDIOM_COROUTINE] = {"coroutine", OP_CLOSURE},
    [IDIOM_SUSPEND] = {"suspend", OP_STATEMENT, 1},
    [IDIOM_RESUME] = {"resume", OP_STATEMENT, 1},
    [IDIOM_SWITCH] = {"switch", OP_STATEMENT, 1},
    [IDIOM_CURRENT] = {"current", OP_EXPRESSION},
    [IDIOM_INTERRUPT] = {"interrupt", OP_EXPRESSION, 1},
    [IDIOM_INVOKE] = {"invoke", OP_STATEMENT, 1},
    [IDIOM_NAMES] = {"names", OP_STATEMENT, 3},
    [IDIOM_USE] = {"use", OP_STATEMENT},
    [IDIOM_BALLAST] = {"ballast", OP_STATEMENT},
    [IDIOM_COMPILE] = {"compile", OP_EXPRESSION, 1},
    [IDIOM_MODULE] = {"module", OP_STATEMENT, 2},
    [IDIOM_LINKAGE] = {"linkage", OP_STATEMENT},
    [IDIOM_IMPORT] = {"import", OP_STATEMENT, 1},
};

static bool check(IdiomKind kind, Text template, Error *error)
{
    TemplateShape shape = template_shape(template);
    bool has_body = opcode_is(kinds[kind].opcode, OPENS_BODY);
    unsigned allowed = 1U << PIECE_SOURCE | 1U << PIECE_OPERAND | 1U << PIECE_VARIABLE;
    if (has_body)
        allowed |= 1U << PIECE_PARAMETER | 1U << PIECE_BODY | 1U << PIECE_CAPTURES;
    if (kind == IDIOM_BALLAST || kind == IDIOM_LINKAGE)
        allowed |= 1U << PIECE_TEXT;
    if (!template_check_spelling(template, error))
        return false;
    for (Piece piece; template_next(&template, &piece);)
        if (!(allowed & 1U << piece.kind) ||
            (piece.kind == PIECE_OPERAND && piece.number >= kinds[kind].operands))
            return fail(error, "%.*s means nothing here", (int)piece.source.size,
                        piece.source.bytes);
    if (shape.bodies != has_body)
        return fail(error, "'%s' needs one {body}", kinds[kind].key);
    return shape.parameters >= kinds[kind].parameters ||
           fail(error, "'%s' needs a {p0}", kinds[kind].key);
}

bool idioms_add(Idioms *idioms, const char *key, Text template, Error *error)
{
    Suggestion suggestion = {.typed = key};
    IdiomKind kind = 0;
    for (; kind < IDIOM_KIND_COUNT && strcmp(kinds[kind].key, key) != 0; kind++)
        suggestion_offer(&suggestion, kinds[kind].key);
    if (kind == IDIOM_KIND_COUNT)
        return fail(error, "'%s' is no idiom; did you mean '%s'?", key, suggestion.nearest);
    size_t coroutines = arrlenu(idioms->of[IDIOM_COROUTINE]);
    if (coroutines == 0 && (kind == IDIOM_SUSPEND || kind == IDIOM_RESUME))
        return fail(error, "'%s' must follow its 'coroutine'", key);
    arrput(idioms->of[kind], ((Idiom){kinds[kind].opcode, template, coroutines}));
    return check(kind, template, error);
}

void idioms_free(Idioms *idioms)
{
    for (IdiomKind kind = 0; kind < IDIOM_KIND_COUNT; kind++)
        arrfree(idioms->of[kind]);
}
