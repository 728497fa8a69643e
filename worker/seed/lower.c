/* Lowers syntax trees to the IR: each statement and expression becomes its own text, with holes for
 * the constants, names, expressions and bodies in it. The functions recurse as deep as the tree. */
/* NOLINTBEGIN(misc-no-recursion) */
#include <ctype.h>

#include "worker/program/builder.h"
#include "worker/program/template.h"
#include "worker/seed/annotated.h"

enum {
    /* Past these limits no more holes are made, which leaves room for mutations. */
    HOLES_MAX = 200,
    LENGTH_LIMIT = 640,
    BODY_DEPTH_MAX = 10,
    EXPRESSION_DEPTH_MAX = 48,
    NAMES_MAX = 12, /* that are marked live in one place */
    CONSTANT_NODES_MAX = 64,
};

static const char BODY_TEMPLATE[] = "\n    {body}";

/* Turns a part of a script into a template, piece by piece from its start. Its lines become
 * relative to its statement's indentation, so that it can be written at any depth. */
typedef struct {
    Text source;
    size_t copied; /* up to here */
    size_t indentation;
    bool follows_body;
    Buffer template;
    Variable *holes;
} TemplateWriter;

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
} Lowering;

/* Where in a statement the lowering is. */
typedef struct {
    TemplateWriter *writer;
    Detail detail;
    unsigned owner; /* the roles of the innermost scope whose body has not been entered */
} Position;

static void copy_byte(TemplateWriter *writer)
{
    Text rest = text_after(writer->source, writer->copied++);
    if (template_placeholder_size(rest) > 0)
        buffer_add_string(&writer->template, "{brace}");
    else
        buffer_add_byte(&writer->template, rest.bytes[0]);
}

static void trim(Buffer *template, const char *bytes)
{
    while (template->size > 0 && template->data[template->size - 1] != '\0' &&
           strchr(bytes, template->data[template->size - 1]))
        buffer_truncate(template, template->size - 1);
}

/* What follows a body begins a line. */
static void leave_body(TemplateWriter *writer)
{
    if (writer->follows_body)
        buffer_add_byte(&writer->template, '\n');
    writer->follows_body = false;
}

static void copy_source(TemplateWriter *writer, size_t end)
{
    const char *source = writer->source.bytes;
    while (writer->copied < end) {
        char byte = source[writer->copied];
        if (writer->follows_body && (isspace((unsigned char)byte) || byte == ';')) {
            writer->copied++;
            continue;
        }
        leave_body(writer);
        copy_byte(writer);
        for (size_t i = 0; byte == '\n' && i < writer->indentation && writer->copied < end &&
                           isblank((unsigned char)source[writer->copied]);
             i++)
            writer->copied++;
    }
}

static void copy_source_exactly(TemplateWriter *writer, size_t end)
{
    leave_body(writer);
    while (writer->copied < end) {
        if (writer->source.bytes[writer->copied] == '\n') {
            buffer_add_string(&writer->template, "{newline}");
            writer->copied++;
        } else {
            copy_byte(writer);
        }
    }
}

static void skip_source(TemplateWriter *writer, size_t start, size_t end)
{
    copy_source(writer, start);
    writer->copied = MAX(writer->copied, end);
}

static void write_hole(TemplateWriter *writer, size_t start, size_t end, Variable value)
{
    skip_source(writer, start, end);
    leave_body(writer);
    buffer_printf(&writer->template, "{%zu}", arrlenu(writer->holes));
    arrput(writer->holes, value);
}

static void write_body_hole(TemplateWriter *writer, size_t start, size_t end, Variable body)
{
    copy_source(writer, start);
    trim(&writer->template, " \t\n");
    write_hole(writer, start, end, body);
    writer->follows_body = true;
}

static void lower_node(Lowering *lowering, const Node *node, Position position);
static void lower_statement(Lowering *lowering, const Statement *statement, bool is_last,
                            bool is_method);

static Variable add(Lowering *lowering, Opcode opcode, Text text, const Variable *operands,
                    Annotation annotation)
{
    Builder *builder = &lowering->builder;
    annotation.scope = builder_depth(builder) > 0 ? arrlast(builder->scopes).opener : NO_VARIABLE;
    arrput(lowering->annotated->annotations, annotation);
    return builder_add(builder, opcode, text, operands, arrlenu(operands));
}

static Annotation marked(Mark kind)
{
    return (Annotation){kind, OPCODE_COUNT, NO_VARIABLE};
}

static bool is_below_length_limit(const Lowering *lowering)
{
    return program_length(lowering->builder.program) < LENGTH_LIMIT;
}

static TemplateWriter open_template(const Lowering *lowering, const Node *node, size_t indentation)
{
    return (TemplateWriter){text_of_buffer(&lowering->tree->source), node->start, indentation};
}

static Variable close_template(Lowering *lowering, TemplateWriter *writer, Opcode opcode,
                               Annotation annotation)
{
    Variable added =
        add(lowering, opcode, text_of_buffer(&writer->template), writer->holes, annotation);
    buffer_free(&writer->template);
    arrfree(writer->holes);
    return added;
}

static void mark_live(Lowering *lowering, const Node **names, size_t first, Annotation annotation)
{
    for (size_t i = first; i < MIN(arrlenu(names), first + NAMES_MAX); i++) {
        Text name = node_text(lowering->tree, names[i]);
        bool is_new = !memchr(name.bytes, '{', name.size);
        for (size_t earlier = first; earlier < i; earlier++)
            is_new &= !text_equals(name, node_text(lowering->tree, names[earlier]));
        if (is_new && is_below_length_limit(lowering) && lowering->detail == DETAIL_FULL)
            add(lowering, OP_NAME, name, NULL, annotation);
    }
}

static void note_names(Lowering *lowering, const Node *node)
{
    const Node ***names = node_is(node, ROLE_PARAMETERS) ? &lowering->parameters : &lowering->bound;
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

static void lower_children(Lowering *lowering, const Node *node, Position position)
{
    if (node_is(node, ROLE_STRING)) {
        copy_source(position.writer, node->start);
        copy_source_exactly(position.writer, node->end);
        return;
    }
    if (node_is(node, ROLE_SEALED))
        position.detail = MAX(position.detail, DETAIL_CONSTANTS);
    if (node_is(node, ROLE_SCOPE))
        position.owner = node->info.roles;
    size_t parameters = arrlenu(lowering->parameters);
    each_child (child, node)
        lower_node(lowering, child, position);
    if (node_is(node, ROLE_SCOPE))
        arrsetlen(lowering->parameters, MIN(parameters, arrlenu(lowering->parameters)));
}

static Opcode read_constant(Lowering *lowering, const Node *node)
{
    if (node->size > CONSTANT_NODES_MAX)
        return OPCODE_COUNT;
    each_within (inner, node)
        if (inner != node && node_is(node, ROLE_STRING) &&
            node_is(inner, ROLE_NAME | ROLE_EXPRESSION))
            return OPCODE_COUNT;
    return constant_read(lowering->annotated, node_text(lowering->tree, node), &lowering->text);
}

/* NO_VARIABLE if the node is to stay in its parent's text. */
static Variable lower_value(Lowering *lowering, const Node *node, Position position)
{
    if (!node_is(node, ROLE_EXPRESSION | ROLE_NAME) || position.detail == DETAIL_NONE ||
        node_is(node, ROLE_SPELLED | ROLE_BINDS) || !is_below_length_limit(lowering) ||
        arrlen(position.writer->holes) >= HOLES_MAX || lowering->depth >= EXPRESSION_DEPTH_MAX)
        return NO_VARIABLE;
    Annotation annotation = {MARK_NONE, node->info.type, NO_VARIABLE};
    Opcode constant = read_constant(lowering, node);
    if (constant != OPCODE_COUNT) {
        Text text = text_of_buffer(&lowering->text);
        return builder_typed(&lowering->builder, add(lowering, constant, text, NULL, annotation),
                             model_literal_type(lowering->annotated->model, constant, text));
    }
    if (position.detail != DETAIL_FULL)
        return NO_VARIABLE;
    TemplateWriter writer = open_template(lowering, node, position.writer->indentation);
    position.writer = &writer;
    lowering->depth++;
    if (!node_is(node, ROLE_NAME))
        lower_children(lowering, node, position);
    lowering->depth--;
    copy_source(&writer, node->end);
    return close_template(lowering, &writer, node_is(node, ROLE_NAME) ? OP_NAME : OP_FRAGMENT,
                          annotation);
}

static Variable lower_body(Lowering *lowering, const Statement *statements, unsigned owner)
{
    Variable body = add(lowering, owner & ROLE_CLOSED ? OP_CLOSED_BODY : OP_BODY,
                        text_of(BODY_TEMPLATE), NULL, marked(MARK_NONE));
    size_t nested = arrlenu(lowering->nested);
    mark_live(lowering, lowering->parameters, 0, marked(MARK_PARAMETER));
    array_clear(lowering->parameters);
    array_each (statement, statements)
        lower_statement(lowering, statement, statement == &arrlast(statements), owner & ROLE_CLASS);
    if (owner & ROLE_SCOPE)
        arrsetlen(lowering->nested, nested);
    add(lowering, OP_END, NO_TEXT, NULL, marked(MARK_NONE));
    return body;
}

/* Its statements become a hole, and what surrounds them stays text. */
static void lower_block(Lowering *lowering, const Node *node, Position position)
{
    Statement *statements = NULL;
    body_statements(lowering->tree, node, &statements);
    bool has_room = is_below_length_limit(lowering) &&
                    builder_depth(&lowering->builder) < BODY_DEPTH_MAX &&
                    arrlen(position.writer->holes) < HOLES_MAX;
    if (!has_room)
        position.detail = DETAIL_NONE;
    bool is_hole = statements && has_room;
    each_child (child, node) {
        if (is_hole && child == statements[0].node)
            write_body_hole(position.writer, child->start, arrlast(statements).end,
                            lower_body(lowering, statements, position.owner));
        else if (child->start >= position.writer->copied)
            lower_node(lowering, child, position);
    }
    arrfree(statements);
}

static void lower_node(Lowering *lowering, const Node *node, Position position)
{
    if (node_is(node, ROLE_DROPPED)) {
        skip_source(position.writer, node->start, node->end);
        return;
    }
    if (position.detail != DETAIL_NONE)
        note_names(lowering, node);
    if (node_is(node, ROLE_OPAQUE | ROLE_PARAMETERS))
        position.detail = DETAIL_NONE;
    Variable value = lower_value(lowering, node, position);
    if (value != NO_VARIABLE)
        write_hole(position.writer, node->start, node->end, value);
    else if (node_is(node, ROLE_BODY) && position.detail != DETAIL_NONE)
        lower_block(lowering, node, position);
    else
        lower_children(lowering, node, position);
}

/* The arguments of a statement that only calls one of the harness's checks, or NULL. */
static const Node *find_checked(const Lowering *lowering, const Statement *statement)
{
    const Node *arguments = node_find(statement->node, ROLE_ARGUMENTS);
    if (!arguments || lowering->detail != DETAIL_FULL || !is_below_length_limit(lowering) ||
        arguments->end + 1 < statement->end)
        return NULL;
    Text callee = {statement_text(statement).bytes, arguments->start - statement->node->start};
    callee = text_split(&callee, ' ');
    each_child (argument, arguments)
        if (!node_is(argument, ROLE_DROPPED | ROLE_SPELLED | ROLE_EXPRESSION | ROLE_NAME) ||
            node_is(argument, ROLE_OPAQUE))
            return NULL;
    return seed_config_lists(lowering->annotated->seeds, "harness", "checks", callee) ? arguments
                                                                                      : NULL;
}

/* The check is dropped, but its arguments are still computed, and become ordinary variables. */
static void lower_checked(Lowering *lowering, const Node *arguments, Position position)
{
    each_child (argument, arguments) {
        const Node *value = node_find(argument, ROLE_EXPRESSION | ROLE_NAME);
        if (value && read_constant(lowering, value) == OPCODE_COUNT)
            lower_value(lowering, value, position);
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

static void mark_uncalled(Lowering *lowering, const Node *statement)
{
    each_child (child, statement) {
        Text name = node_text(lowering->tree, child);
        if (node_is(child, ROLE_DECLARES) && lowering->detail == DETAIL_FULL &&
            is_below_length_limit(lowering) && program_text_is_valid(OP_UNCALLED, name) &&
            count_mentions(lowering->unit, name) == 1)
            add(lowering, OP_UNCALLED, name, NULL, marked(MARK_NONE));
    }
}

static void mark_bound(Lowering *lowering, Variable source, size_t first_bound, size_t first_nested)
{
    const Program *program = lowering->builder.program;
    size_t holes = program_operand_count(program, source);
    Annotation annotation = marked(MARK_BOUND);
    if (holes == 1 && arrlenu(lowering->bound) == first_bound + 1)
        annotation.value = program_operand(program, source, 0);
    mark_live(lowering, lowering->bound, first_bound, annotation);
    mark_live(lowering, lowering->nested, first_nested, marked(MARK_MAYBE_BOUND));
}

/* Adds a missing terminator, such as a semicolon, which may be optional only where it stood. */
static void terminate(const Lowering *lowering, const Statement *statement, TemplateWriter *writer)
{
    Text text = statement_text(statement);
    if (text.size > 0 && !strchr(";:}", text.bytes[text.size - 1]))
        buffer_add_text(&writer->template,
                        seed_config_text(lowering->annotated->seeds, "files", "terminator"));
}

/* Nothing is marked after a body's last statement, which may be its result. */
static void lower_statement(Lowering *lowering, const Statement *statement, bool is_last,
                            bool is_method)
{
    const Node *node = statement->node;
    size_t first_bound = arrlenu(lowering->bound);
    size_t first_nested = arrlenu(lowering->nested);
    Text source = text_of_buffer(&lowering->tree->source);
    TemplateWriter writer = open_template(lowering, node, source_indentation(source, node->start));
    Position position = {&writer, lowering->detail};
    const Node *checked = find_checked(lowering, statement);
    if (checked) {
        lower_checked(lowering, checked, position);
    } else {
        /* What trails a statement must begin on the line after it. */
        if (statement->end > node->end && node_find(node, ROLE_BODY))
            position.detail = DETAIL_NONE;
        lower_node(lowering, node, position);
        copy_source(&writer, node->end);
        if (statement->end > node->end)
            copy_source_exactly(&writer, statement->end);
        terminate(lowering, statement, &writer);
        Variable added = close_template(lowering, &writer, OP_SOURCE, marked(MARK_NONE));
        if (!is_method)
            mark_uncalled(lowering, node);
        if (!is_last)
            mark_bound(lowering, added, first_bound, first_nested);
    }
    for (size_t i = first_bound; i < arrlenu(lowering->bound); i++)
        arrput(lowering->nested, lowering->bound[i]);
    arrsetlen(lowering->bound, first_bound);
    array_clear(lowering->parameters);
}

static void note_declared(Annotated *annotated, const Statement *statement)
{
    each_within (node, statement->node)
        if (node_is(node, ROLE_DECLARES | ROLE_DEFINES))
            arrput(annotated->declared, node_text(statement->tree, node));
}

bool annotated_lower(Annotated *annotated, const Unit *unit, Detail detail)
{
    Lowering lowering = {annotated, unit};
    builder_start(&lowering.builder, &annotated->program);
    array_clear(annotated->annotations);
    array_clear(annotated->declared);
    annotated->opening = 0;
    for (size_t i = 0;
         i < arrlenu(unit->parts) && arrlen(annotated->annotations) <= INSTRUCTIONS_MAX; i++) {
        const Part *part = &unit->parts[i];
        bool is_fixed = part->is_harness || i < unit->leading;
        lowering.tree = part->statement.tree;
        lowering.detail = is_fixed ? DETAIL_NONE : detail;
        lower_statement(&lowering, &part->statement, false, false);
        array_clear(lowering.nested);
        note_declared(annotated, &part->statement);
        if (is_fixed)
            arrlast(annotated->annotations).kind = MARK_HARNESS;
        if (i < unit->leading)
            annotated->opening = program_length(&annotated->program);
    }
    builder_free(&lowering.builder);
    arrfree(lowering.parameters);
    arrfree(lowering.bound);
    arrfree(lowering.nested);
    buffer_free(&lowering.text);
    /* Tracing adds one more. */
    return arrlen(annotated->annotations) < INSTRUCTIONS_MAX &&
           annotated->program.text.size <= PROGRAM_SIZE_MAX / 2;
}
/* NOLINTEND(misc-no-recursion) */
