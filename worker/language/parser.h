/* Parses a script into a syntax tree whose nodes have the roles that seeds.ini gives them. Only
 * this module uses tree-sitter, and runs it in a child process, since some valid scripts crash a
 * grammar. */
#pragma once

#include "worker/language/parser_process.h"
#include "worker/language/seed_config.h"

enum { TREE_DEPTH_MAX = 2000, PARSE_SECONDS_MAX = 20 };

/* Nodes lie in an array, each before its descendants. The first is the root. */
typedef struct {
    uint32_t start, end; /* in the source */
    uint32_t size;       /* of its subtree, in nodes */
    NodeInfo info;
} Node;

typedef struct {
    Buffer source;
    Node *nodes;
    bool has_errors;
} Tree;

typedef struct {
    SeedConfig seeds;
    struct TSParser *engine;
    ParserProcess process;
} Parser;

/* An open parser must not move. Close it even after a failure. */
bool parser_open(Parser *parser, const char *language, Error *error);
void parser_close(Parser *parser);

/* Copies the source. Fails past the limits above; free the tree even then. */
bool parser_parse(Parser *parser, Text source, Tree *tree, Error *error);
void tree_free(Tree *tree);

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared. */
#define each_child(child, node)                                                                    \
    for (const Node *child = (node) + 1; child < (node) + (node)->size; child += child->size)
/* The node itself too. */
#define each_within(inner, node)                                                                   \
    for (const Node *inner = (node); inner < (node) + (node)->size; inner++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool node_is(const Node *node, unsigned roles)
{
    return (node->info.roles & roles) != 0;
}

static inline Text node_text(const Tree *tree, const Node *node)
{
    return (Text){buffer_string(&tree->source) + node->start, node->end - node->start};
}

/* The first node within this one that has one of the roles, or NULL. */
const Node *node_find(const Node *node, unsigned roles);

typedef struct {
    const Tree *tree;
    const Node *node;
    uint32_t end; /* after its trailers, such as a here document */
} Statement;

/* Appends to a growable array. */
void body_statements(const Tree *tree, const Node *body, Statement **statements);

static inline Text statement_text(const Statement *statement)
{
    Text text = node_text(statement->tree, statement->node);
    return (Text){text.bytes, statement->end - statement->node->start};
}

/* Takes the next run of letters, digits and the like off the front. It is empty at the end. */
Text word_next(Text *rest);
bool is_word_byte(char byte);
/* The indentation of the line that holds an offset. */
size_t source_indentation(Text source, size_t offset);
