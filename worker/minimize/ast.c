#include "worker/minimize/ast.h"

#include <ctype.h>

#include "common/containers.h"
#include "worker/minimize/lines.h"
#include "worker/seed/template.h"

/* Of a node, in the order of the tree, that are tried in its place. */
enum { PARTS_MAX = 24 };

typedef struct {
    Inquest *inquest;
    Tree tree;
    Buffer candidate;
} Pruner;

/* The replacement's lines lose `dedent` columns. */
static bool try_replacing(Pruner *pruner, size_t start, size_t end, Text replacement, size_t dedent)
{
    Text source = text_of_buffer(&pruner->tree.source);
    Buffer *candidate = &pruner->candidate;
    buffer_clear(candidate);
    buffer_add(candidate, source.bytes, start);
    for (size_t i = 0; i < replacement.size; i++) {
        buffer_add_byte(candidate, replacement.bytes[i]);
        size_t left = replacement.bytes[i] == '\n' ? dedent : 0;
        for (; left > 0 && i + 1 < replacement.size &&
               isblank((unsigned char)replacement.bytes[i + 1]);
             left--)
            i++;
    }
    buffer_add_text(candidate, text_after(source, end));
    return candidate->size < source.size && inquest_try(pruner->inquest, text_of_buffer(candidate));
}

/* With what separates it from its neighbour, such as a comma or a line's end. */
static bool try_dropping_child(Pruner *pruner, const Node *node)
{
    const Node *previous = NULL;
    each_child (child, node) {
        const Node *next = child + child->size;
        bool has_next = next < node + node->size;
        size_t start = has_next || !previous ? child->start : previous->end;
        if (try_replacing(pruner, start, has_next ? next->start : child->end, NO_TEXT, 0))
            return true;
        previous = child;
    }
    return false;
}

static bool try_hoisting(Pruner *pruner, const Node *node, const Node *part)
{
    const Tree *tree = &pruner->tree;
    Text text = node_text(tree, part);
    if (node_is(part, ROLE_BODY)) {
        Statement *statements = NULL;
        body_statements(tree, part, &statements);
        if (statements) {
            text = statement_text(&statements[0]);
            text.size = arrlast(statements).end - statements[0].node->start;
        }
        arrfree(statements);
    }
    Text source = text_of_buffer(&tree->source);
    size_t inner = quote_indentation(source, (size_t)(text.bytes - source.bytes));
    size_t outer = quote_indentation(source, node->start);
    return try_replacing(pruner, node->start, node->end, text, inner - MIN(inner, outer));
}

static bool try_parts(Pruner *pruner, const Node *node)
{
    size_t tried = 0;
    /* Only the nearest: what is deeper gets its turn once they have taken the node's place. */
    for (const Node *part = node + 1; part < node + node->size && tried < PARTS_MAX;) {
        bool suits = node_is(part, ROLE_BODY) ||
                     (node_is(part, ROLE_EXPRESSION | ROLE_NAME) && !node_is(part, ROLE_SPELLED));
        if (suits && try_hoisting(pruner, node, part))
            return true;
        tried += suits;
        part += suits ? part->size : 1;
    }
    return false;
}

static bool reduce_node(Pruner *pruner, const Node *node)
{
    static const unsigned leaves = ROLE_STRING | ROLE_DROPPED;
    bool is_list = node_is(node, ROLE_BODY | ROLE_ARGUMENTS | ROLE_PARAMETERS) ||
                   node->meaning.type == OP_ARRAY || node->meaning.type == OP_MAP ||
                   node_find(node, ROLE_BODY);
    if (node_is(node, leaves))
        return node_is(node, ROLE_DROPPED) &&
               try_replacing(pruner, node->start, node->end, NO_TEXT, 0);
    return (is_list && try_dropping_child(pruner, node)) ||
           (!node_is(node, ROLE_BODY | ROLE_ARGUMENTS) && try_parts(pruner, node));
}

static bool reduce_tree(Inquest *inquest, Parser *parser)
{
    Pruner pruner = {inquest};
    Error unparsed;
    bool has_reduced = false;
    bool ok = parser_parse(parser, text_of_buffer(&inquest->crash.reproducer.script), &pruner.tree,
                           &unparsed);
    for (size_t at = 0; ok && at < arrlenu(pruner.tree.nodes) && !inquest_is_over(inquest);) {
        if (!reduce_node(&pruner, &pruner.tree.nodes[at])) {
            at++;
            continue;
        }
        has_reduced = true;
        tree_free(&pruner.tree);
        ok = parser_parse(parser, text_of_buffer(&inquest->crash.reproducer.script), &pruner.tree,
                          &unparsed);
    }
    tree_free(&pruner.tree);
    buffer_free(&pruner.candidate);
    return has_reduced;
}

void reduce_by_syntax(Inquest *inquest, void *parser)
{
    /* Lines go in large runs, which is the quicker start on a long script. */
    do
        reduce_by_lines(inquest, NULL);
    while (reduce_tree(inquest, parser));
}
