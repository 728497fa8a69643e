/* Minimizes a script by its syntax tree. */
#include <ctype.h>

#include "worker/minimize/minimizer.h"

/* Of a node, in the order of the tree, that are tried in its place. */
enum { PARTS_MAX = 24 };

typedef struct {
    Minimizer *minimizer;
    Tree tree;
    Buffer candidate;
} TreeSearch;

/* The replacement's lines lose `dedent` columns. */
static bool try_replacing(TreeSearch *search, size_t start, size_t end, Text replacement,
                          size_t dedent)
{
    Text source = text_of_buffer(&search->tree.source);
    Buffer *candidate = &search->candidate;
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
    return candidate->size < source.size &&
           minimizer_try(search->minimizer, (Candidate){text_of_buffer(candidate)});
}

/* With what separates it from its neighbour, such as a comma or a line's end. */
static bool try_dropping_child(TreeSearch *search, const Node *node)
{
    const Node *previous = NULL;
    each_child (child, node) {
        const Node *next = child + child->size;
        bool has_next = next < node + node->size;
        size_t start = has_next || !previous ? child->start : previous->end;
        if (try_replacing(search, start, has_next ? next->start : child->end, NO_TEXT, 0))
            return true;
        previous = child;
    }
    return false;
}

static bool try_hoisting(TreeSearch *search, const Node *node, const Node *part)
{
    const Tree *tree = &search->tree;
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
    size_t inner = source_indentation(source, (size_t)(text.bytes - source.bytes));
    size_t outer = source_indentation(source, node->start);
    return try_replacing(search, node->start, node->end, text, inner - MIN(inner, outer));
}

static bool try_parts(TreeSearch *search, const Node *node)
{
    size_t tried = 0;
    /* Only the nearest: what is deeper gets its turn once they have taken the node's place. */
    for (const Node *part = node + 1; part < node + node->size && tried < PARTS_MAX;) {
        bool suits = node_is(part, ROLE_BODY) ||
                     (node_is(part, ROLE_EXPRESSION | ROLE_NAME) && !node_is(part, ROLE_SPELLED));
        if (suits && try_hoisting(search, node, part))
            return true;
        tried += suits;
        part += suits ? part->size : 1;
    }
    return false;
}

static bool reduce_node(TreeSearch *search, const Node *node)
{
    static const unsigned leaves = ROLE_STRING | ROLE_DROPPED;
    bool is_list = node_is(node, ROLE_BODY | ROLE_ARGUMENTS | ROLE_PARAMETERS) ||
                   node->info.type == OP_ARRAY || node->info.type == OP_MAP ||
                   node_find(node, ROLE_BODY);
    if (node_is(node, leaves))
        return node_is(node, ROLE_DROPPED) &&
               try_replacing(search, node->start, node->end, NO_TEXT, 0);
    return (is_list && try_dropping_child(search, node)) ||
           (!node_is(node, ROLE_BODY | ROLE_ARGUMENTS) && try_parts(search, node));
}

static bool reduce_tree(Minimizer *minimizer, Parser *parser)
{
    TreeSearch search = {minimizer};
    Error unparsed;
    bool has_reduced = false;
    bool ok = parser_parse(parser, text_of_buffer(&minimizer->script), &search.tree, &unparsed);
    for (size_t at = 0; ok && at < arrlenu(search.tree.nodes) && !minimizer->has_given_up;) {
        if (!reduce_node(&search, &search.tree.nodes[at])) {
            at++;
            continue;
        }
        has_reduced = true;
        tree_free(&search.tree);
        ok = parser_parse(parser, text_of_buffer(&minimizer->script), &search.tree, &unparsed);
    }
    tree_free(&search.tree);
    buffer_free(&search.candidate);
    return has_reduced;
}

void minimize_by_ast(Minimizer *minimizer, Parser *parser)
{
    /* Lines go in large runs, which is the quicker start on a long script. */
    do
        minimize_by_lines(minimizer);
    while (reduce_tree(minimizer, parser));
}
