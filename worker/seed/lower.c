/* From syntax trees to the IR: each statement and expression becomes its own text, with holes for
 * the constants, names, expressions and bodies in it. The functions recurse as deep as the tree. */
/* NOLINTBEGIN(misc-no-recursion) */
#include <ctype.h>

#include "worker/program/builder.h"
#include "worker/seed/annotated.h"

enum {
    /* Past these, text stays text, which leaves room for what is open and for mutations. */
    HOLES_MAX = 200,
    ROOMY_LENGTH = 640,
    BODY_DEPTH_MAX = 10,
    EXPRESSION_DEPTH_MAX = 48,
    NAMES_MAX = 12, /* that are marked live in one place */
    CONSTANT_NODES_MAX = 64,
};

static const char BODY_TEMPLATE[] = "\n    {body}";

/* Turns a stretch of a script into a template, piece by piece from its start. Its lines become
 * relative to its statement's indentation, so that it can be written at any depth. */
typedef struct {
    Text source;
    size_t copied; /* up to here */
    size_t indentation;
    bool follows_body;
    Buffer template;
    Variable *holes;
} Quote;

typedef struct {
    Annotated *annotated;
    const Unit *unit;
    Builder builder;
    Detail detail;
    const Tree *tree;
    size_t depth;
    const Node **parameters; /* for the next body */
    const Node **bound;      /* by the open statements */
    const Node **nested;     /* by the bodies of the open statements */
    Buffer text;
} Mapper;

/* Where in a statement the mapper is. */
typedef struct {
    Quote *quote;
    Detail detail;
    unsigned owner; /* the roles of the innermost scope whose body has not been entered */
} Position;

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t';
}

static bool looks_like_placeholder(Text text)
{
    size_t end = 1;
    while (end < text.size &&
           (islower((unsigned char)text.bytes[end]) || isdigit((unsigned char)text.bytes[end])))
        end++;
    return text.bytes[0] == '{' && end > 1 && end < text.size && text.bytes[end] == '}';
}

static void copy_byte(Quote *quote)
{
    Text rest = text_after(quote->source, quote->copied++);
    if (looks_like_placeholder(rest))
        buffer_add_string(&quote->template, "{brace}");
    else
        buffer_add_byte(&quote->template, rest.bytes[0]);
}

static void trim(Buffer *template, const char *bytes)
{
    while (template->size > 0 && template->data[template->size - 1] != '\0' &&
           strchr(bytes, template->data[template->size - 1]))
        buffer_truncate(template, template->size - 1);
}

/* What follows a body begins a line. */
static void leave_body(Quote *quote)
{
    if (quote->follows_body)
        buffer_add_byte(&quote->template, '\n');
    quote->follows_body = false;
}

static void quote_copy(Quote *quote, size_t end)
{
    const char *source = quote->source.bytes;
    while (quote->copied < end) {
        char byte = source[quote->copied];
        if (quote->follows_body && (isspace((unsigned char)byte) || byte == ';')) {
            quote->copied++;
            continue;
        }
        leave_body(quote);
        copy_byte(quote);
        for (size_t i = 0; byte == '\n' && i < quote->indentation && quote->copied < end &&
                           is_space(source[quote->copied]);
             i++)
            quote->copied++;
    }
}

static void quote_copy_exactly(Quote *quote, size_t end)
{
    leave_body(quote);
    while (quote->copied < end) {
        if (quote->source.bytes[quote->copied] == '\n') {
            buffer_add_string(&quote->template, "{newline}");
            quote->copied++;
        } else {
            copy_byte(quote);
        }
    }
}

static void quote_skip(Quote *quote, size_t start, size_t end)
{
    quote_copy(quote, start);
    quote->copied = MAX(quote->copied, end);
}

static void quote_hole(Quote *quote, size_t start, size_t end, Variable value)
{
    quote_skip(quote, start, end);
    leave_body(quote);
    buffer_printf(&quote->template, "{%zu}", arrlenu(quote->holes));
    arrput(quote->holes, value);
}

static void quote_body(Quote *quote, size_t start, size_t end, Variable body)
{
    quote_copy(quote, start);
    trim(&quote->template, " \t\n");
    quote_hole(quote, start, end, body);
    quote->follows_body = true;
}

static void quote_free(Quote *quote)
{
    buffer_free(&quote->template);
    arrfree(quote->holes);
}

static void map_node(Mapper *mapper, const Node *node, Position position);
static void map_statement(Mapper *mapper, const Statement *statement, bool is_last, bool is_method);

static Variable add(Mapper *mapper, Opcode opcode, Text text, const Variable *operands, Site site)
{
    Builder *builder = &mapper->builder;
    site.scope = builder_depth(builder) > 0 ? arrlast(builder->scopes).opener : NO_VARIABLE;
    arrput(mapper->annotated->sites, site);
    return builder_add(builder, opcode, text, operands, arrlenu(operands));
}

static Site plain_site(SiteKind kind)
{
    return (Site){kind, OPCODE_COUNT, NO_VARIABLE};
}

static bool is_roomy(const Mapper *mapper)
{
    return program_length(mapper->builder.program) < ROOMY_LENGTH;
}

static Quote open_quote(const Mapper *mapper, const Node *node, size_t indentation)
{
    return (Quote){text_of_buffer(&mapper->tree->source), node->start, indentation};
}

static Variable close_quote(Mapper *mapper, Quote *quote, Opcode opcode, Site site)
{
    Variable added = add(mapper, opcode, text_of_buffer(&quote->template), quote->holes, site);
    quote_free(quote);
    return added;
}

static void mark_live(Mapper *mapper, const Node **names, size_t first, Site site)
{
    for (size_t i = first; i < MIN(arrlenu(names), first + NAMES_MAX); i++) {
        Text name = node_text(mapper->tree, names[i]);
        bool is_new = !memchr(name.bytes, '{', name.size);
        for (size_t earlier = first; earlier < i; earlier++)
            is_new &= !text_equals(name, node_text(mapper->tree, names[earlier]));
        if (is_new && is_roomy(mapper) && mapper->detail == DETAIL_FULL)
            add(mapper, OP_NAME, name, NULL, site);
    }
}

static void note_names(Mapper *mapper, const Node *node)
{
    const Node ***names = node_is(node, ROLE_PARAMETERS) ? &mapper->parameters : &mapper->bound;
    if (!node_is(node, ROLE_PARAMETERS | ROLE_BINDS))
        return;
    if (node_is(node, ROLE_NAME)) {
        arrput(*names, node);
    } else if (node_is(node, ROLE_PARAMETERS | ROLE_OPAQUE)) {
        each_child (child, node)
            if (node_find(child, ROLE_NAME))
                arrput(*names, node_find(child, ROLE_NAME));
    }
}

static void map_parts(Mapper *mapper, const Node *node, Position position)
{
    if (node_is(node, ROLE_STRING)) {
        quote_copy(position.quote, node->start);
        quote_copy_exactly(position.quote, node->end);
        return;
    }
    if (node_is(node, ROLE_SEALED))
        position.detail = MAX(position.detail, DETAIL_CONSTANTS);
    if (node_is(node, ROLE_SCOPE))
        position.owner = node->meaning.roles;
    size_t parameters = arrlenu(mapper->parameters);
    each_child (child, node)
        map_node(mapper, child, position);
    if (node_is(node, ROLE_SCOPE))
        arrsetlen(mapper->parameters, MIN(parameters, arrlenu(mapper->parameters)));
}

static Opcode read_constant(Mapper *mapper, const Node *node)
{
    if (node->size > CONSTANT_NODES_MAX)
        return OPCODE_COUNT;
    each_within (inner, node)
        if (inner != node && node_is(node, ROLE_STRING) &&
            node_is(inner, ROLE_NAME | ROLE_EXPRESSION))
            return OPCODE_COUNT;
    return constant_read(mapper->annotated, node_text(mapper->tree, node), &mapper->text);
}

/* NO_VARIABLE if the node is to stay in its parent's text. */
static Variable map_value(Mapper *mapper, const Node *node, Position position)
{
    if (!node_is(node, ROLE_EXPRESSION | ROLE_NAME) || position.detail == DETAIL_NONE ||
        node_is(node, ROLE_SPELLED | ROLE_BINDS) || !is_roomy(mapper) ||
        arrlen(position.quote->holes) >= HOLES_MAX || mapper->depth >= EXPRESSION_DEPTH_MAX)
        return NO_VARIABLE;
    Site site = {SITE_PLAIN, node->meaning.type, NO_VARIABLE};
    Opcode constant = read_constant(mapper, node);
    if (constant != OPCODE_COUNT) {
        Text text = text_of_buffer(&mapper->text);
        return builder_typed(&mapper->builder, add(mapper, constant, text, NULL, site),
                             knowledge_literal_type(mapper->annotated->known, constant, text));
    }
    if (position.detail != DETAIL_FULL)
        return NO_VARIABLE;
    Quote quote = open_quote(mapper, node, position.quote->indentation);
    position.quote = &quote;
    mapper->depth++;
    if (!node_is(node, ROLE_NAME))
        map_parts(mapper, node, position);
    mapper->depth--;
    quote_copy(&quote, node->end);
    return close_quote(mapper, &quote, node_is(node, ROLE_NAME) ? OP_NAME : OP_FRAGMENT, site);
}

static Variable map_body(Mapper *mapper, const Statement *statements, unsigned owner)
{
    Variable body = add(mapper, owner & ROLE_CLOSED ? OP_CLOSED_BODY : OP_BODY,
                        text_of(BODY_TEMPLATE), NULL, plain_site(SITE_PLAIN));
    size_t nested = arrlenu(mapper->nested);
    mark_live(mapper, mapper->parameters, 0, plain_site(SITE_PARAMETER));
    array_clear(mapper->parameters);
    array_each (statement, statements)
        map_statement(mapper, statement, statement == &arrlast(statements), owner & ROLE_CLASS);
    if (owner & ROLE_SCOPE)
        arrsetlen(mapper->nested, nested);
    add(mapper, OP_END, NO_TEXT, NULL, plain_site(SITE_PLAIN));
    return body;
}

/* Its statements become a hole, and what surrounds them stays text. */
static void map_block(Mapper *mapper, const Node *node, Position position)
{
    Statement *statements = NULL;
    body_statements(mapper->tree, node, &statements);
    bool has_room = is_roomy(mapper) && builder_depth(&mapper->builder) < BODY_DEPTH_MAX &&
                    arrlen(position.quote->holes) < HOLES_MAX;
    if (!has_room)
        position.detail = DETAIL_NONE;
    bool is_hole = statements && has_room;
    each_child (child, node) {
        if (is_hole && child == statements[0].node)
            quote_body(position.quote, child->start, arrlast(statements).end,
                       map_body(mapper, statements, position.owner));
        else if (child->start >= position.quote->copied)
            map_node(mapper, child, position);
    }
    arrfree(statements);
}

static void map_node(Mapper *mapper, const Node *node, Position position)
{
    if (node_is(node, ROLE_DROPPED)) {
        quote_skip(position.quote, node->start, node->end);
        return;
    }
    if (position.detail != DETAIL_NONE)
        note_names(mapper, node);
    if (node_is(node, ROLE_OPAQUE | ROLE_PARAMETERS))
        position.detail = DETAIL_NONE;
    Variable value = map_value(mapper, node, position);
    if (value != NO_VARIABLE)
        quote_hole(position.quote, node->start, node->end, value);
    else if (node_is(node, ROLE_BODY) && position.detail != DETAIL_NONE)
        map_block(mapper, node, position);
    else
        map_parts(mapper, node, position);
}

/* The arguments of a statement that only calls one of the harness's checks, or NULL. */
static const Node *find_checked(const Mapper *mapper, const Statement *statement)
{
    const Node *arguments = node_find(statement->node, ROLE_ARGUMENTS);
    if (!arguments || mapper->detail != DETAIL_FULL || !is_roomy(mapper) ||
        arguments->end + 1 < statement->end)
        return NULL;
    Text callee = {statement_text(statement).bytes, arguments->start - statement->node->start};
    callee = text_split(&callee, ' ');
    each_child (argument, arguments)
        if (!node_is(argument, ROLE_DROPPED | ROLE_SPELLED | ROLE_EXPRESSION | ROLE_NAME) ||
            node_is(argument, ROLE_OPAQUE))
            return NULL;
    return seed_config_lists(mapper->annotated->seed_config, "harness", "checks", callee)
               ? arguments
               : NULL;
}

/* What a check was given is computed all the same, and becomes a variable like any other. */
static void map_checked(Mapper *mapper, const Node *arguments, Position position)
{
    each_child (argument, arguments) {
        const Node *value = node_find(argument, ROLE_EXPRESSION | ROLE_NAME);
        if (value && read_constant(mapper, value) == OPCODE_COUNT)
            map_value(mapper, value, position);
    }
}

static size_t count_mentions(const Unit *unit, Text name)
{
    size_t count = 0;
    array_each (part, unit->parts)
        for (Text rest = statement_text(&part->statement); rest.size > 0;)
            count += text_equals(word_next(&rest), name);
    return count;
}

static void mark_uncalled(Mapper *mapper, const Node *statement)
{
    each_child (child, statement) {
        Text name = node_text(mapper->tree, child);
        if (node_is(child, ROLE_DECLARES) && mapper->detail == DETAIL_FULL && is_roomy(mapper) &&
            program_text_is_valid(OP_UNCALLED, name) && count_mentions(mapper->unit, name) == 1)
            add(mapper, OP_UNCALLED, name, NULL, plain_site(SITE_PLAIN));
    }
}

static void mark_bound(Mapper *mapper, Variable source, size_t first_bound, size_t first_nested)
{
    const Program *program = mapper->builder.program;
    size_t holes = program_operand_count(program, source);
    Site site = plain_site(SITE_BOUND);
    if (holes == 1 && arrlenu(mapper->bound) == first_bound + 1)
        site.value = program_operand(program, source, 0);
    mark_live(mapper, mapper->bound, first_bound, site);
    mark_live(mapper, mapper->nested, first_nested, plain_site(SITE_MAYBE_BOUND));
}

/* A language may let a statement go without it only where it stood. */
static void terminate(const Mapper *mapper, const Statement *statement, Quote *quote)
{
    Text text = statement_text(statement);
    if (text.size > 0 && !strchr(";:}", text.bytes[text.size - 1]))
        buffer_add_text(&quote->template,
                        seed_config_text(mapper->annotated->seed_config, "files", "terminator"));
}

/* Nothing is marked after a body's last statement, which may be its result. */
static void map_statement(Mapper *mapper, const Statement *statement, bool is_last, bool is_method)
{
    const Node *node = statement->node;
    size_t first_bound = arrlenu(mapper->bound);
    size_t first_nested = arrlenu(mapper->nested);
    Text source = text_of_buffer(&mapper->tree->source);
    Quote quote = open_quote(mapper, node, source_indentation(source, node->start));
    Position position = {&quote, mapper->detail};
    const Node *checked = find_checked(mapper, statement);
    if (checked) {
        map_checked(mapper, checked, position);
    } else {
        /* What trails a statement must begin on the line after it. */
        if (statement->end > node->end && node_find(node, ROLE_BODY))
            position.detail = DETAIL_NONE;
        map_node(mapper, node, position);
        quote_copy(&quote, node->end);
        if (statement->end > node->end)
            quote_copy_exactly(&quote, statement->end);
        terminate(mapper, statement, &quote);
        Variable added = close_quote(mapper, &quote, OP_SOURCE, plain_site(SITE_PLAIN));
        if (!is_method)
            mark_uncalled(mapper, node);
        if (!is_last)
            mark_bound(mapper, added, first_bound, first_nested);
    }
    for (size_t i = first_bound; i < arrlenu(mapper->bound); i++)
        arrput(mapper->nested, mapper->bound[i]);
    arrsetlen(mapper->bound, first_bound);
    array_clear(mapper->parameters);
}

static void note_declared(Annotated *annotated, const Statement *statement)
{
    each_within (node, statement->node)
        if (node_is(node, ROLE_DECLARES | ROLE_DEFINES))
            arrput(annotated->declared, node_text(statement->tree, node));
}

bool annotated_map(Annotated *annotated, const Unit *unit, Detail detail)
{
    Mapper mapper = {annotated, unit};
    builder_start(&mapper.builder, &annotated->program);
    array_clear(annotated->sites);
    array_clear(annotated->declared);
    annotated->opening = 0;
    for (size_t i = 0; i < arrlenu(unit->parts) && arrlen(annotated->sites) <= INSTRUCTIONS_MAX;
         i++) {
        const Part *part = &unit->parts[i];
        bool is_fixed = part->is_borrowed || i < unit->leading;
        mapper.tree = part->statement.tree;
        mapper.detail = is_fixed ? DETAIL_NONE : detail;
        map_statement(&mapper, &part->statement, false, false);
        array_clear(mapper.nested);
        note_declared(annotated, &part->statement);
        if (is_fixed)
            arrlast(annotated->sites).kind = SITE_BORROWED;
        if (i < unit->leading)
            annotated->opening = program_length(&annotated->program);
    }
    builder_free(&mapper.builder);
    arrfree(mapper.parameters);
    arrfree(mapper.bound);
    arrfree(mapper.nested);
    buffer_free(&mapper.text);
    /* Tracing adds one more. */
    return arrlen(annotated->sites) < INSTRUCTIONS_MAX &&
           annotated->program.text.size <= PROGRAM_SIZE_MAX / 2;
}
/* NOLINTEND(misc-no-recursion) */
