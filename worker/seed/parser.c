#include "worker/seed/parser.h"

#include <ctype.h>
#include <tree_sitter/api.h>

#include "common/containers.h"
#include "worker/seed/grammar.h"

bool parser_open(Parser *parser, const char *language, Error *error)
{
    *parser = (Parser){0};
    if (!guide_read(&parser->guide, language, error))
        return false;
    const TSLanguage *grammar = grammar_load(&parser->guide, error);
    if (!grammar)
        return false;
    parser->engine = ts_parser_new();
    ts_parser_set_timeout_micros(parser->engine, PARSE_SECONDS_MAX * 1000ULL * 1000);
    return ts_parser_set_language(parser->engine, grammar) ||
           fail(error, "%s: the grammar has ABI %u, and tree-sitter takes %d to %d",
                parser->guide.config.path, ts_language_version(grammar),
                TREE_SITTER_MIN_COMPATIBLE_LANGUAGE_VERSION, TREE_SITTER_LANGUAGE_VERSION);
}

void parser_close(Parser *parser)
{
    if (parser->engine)
        ts_parser_delete(parser->engine);
    guide_free(&parser->guide);
}

typedef struct {
    Guide *guide;
    Tree *tree;
    TSTreeCursor cursor;
} Copier;

/* NOLINTNEXTLINE(misc-no-recursion): to TREE_DEPTH_MAX. */
static bool copy_node(Copier *copier, const char *parent, size_t depth)
{
    TSTreeCursor *cursor = &copier->cursor;
    TSNode node = ts_tree_cursor_current_node(cursor);
    if (!ts_node_is_named(node) || ts_node_start_byte(node) == ts_node_end_byte(node))
        return true;
    const char *kind = ts_node_type(node);
    Node copy = {ts_node_start_byte(node), ts_node_end_byte(node),
                 .meaning = guide_meaning(copier->guide, parent,
                                          ts_tree_cursor_current_field_name(cursor), kind)};
    /* The interpreter may know syntax that the grammar does not. */
    if (strcmp(kind, "ERROR") == 0)
        copy.meaning.roles = ROLE_STRING;
    size_t at = arrlenu(copier->tree->nodes);
    arrput(copier->tree->nodes, copy);
    bool ok = depth < TREE_DEPTH_MAX;
    if (ok && ts_tree_cursor_goto_first_child(cursor)) {
        do
            ok = copy_node(copier, kind, depth + 1);
        while (ok && ts_tree_cursor_goto_next_sibling(cursor));
        ts_tree_cursor_goto_parent(cursor);
    }
    copier->tree->nodes[at].size = (uint32_t)(arrlenu(copier->tree->nodes) - at);
    return ok;
}

bool parser_parse(Parser *parser, Text source, Tree *tree, Error *error)
{
    *tree = (Tree){0};
    buffer_add_text(&tree->source, source);
    TSTree *parsed =
        ts_parser_parse_string(parser->engine, NULL, source.bytes, (uint32_t)source.size);
    if (!parsed) {
        ts_parser_reset(parser->engine);
        return fail(error, "takes more than %d seconds to parse", PARSE_SECONDS_MAX);
    }
    TSNode root = ts_tree_root_node(parsed);
    Copier copier = {&parser->guide, tree, ts_tree_cursor_new(root)};
    tree->has_errors = ts_node_has_error(root);
    bool ok = copy_node(&copier, "", 0);
    ts_tree_cursor_delete(&copier.cursor);
    ts_tree_delete(parsed);
    if (!tree->nodes)
        arrput(tree->nodes, ((Node){.size = 1, .meaning.type = OPCODE_COUNT}));
    return ok || fail(error, "is nested more than %d deep", TREE_DEPTH_MAX);
}

void tree_free(Tree *tree)
{
    buffer_free(&tree->source);
    arrfree(tree->nodes);
}

const Node *node_find(const Node *node, unsigned roles)
{
    each_within (inner, node)
        if (node_is(inner, roles))
            return inner;
    return NULL;
}

void body_statements(const Tree *tree, const Node *body, Statement **statements)
{
    size_t before = arrlenu(*statements);
    each_child (child, body) {
        if (node_is(child, ROLE_CLAUSE))
            return;
        if (node_is(child, ROLE_TRAILER) && arrlenu(*statements) > before)
            arrlast(*statements).end = child->end;
        else if (!node_is(child, ROLE_DROPPED | ROLE_TRAILER))
            arrput(*statements, ((Statement){tree, child, child->end}));
    }
}

bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

Text word_next(Text *rest)
{
    while (rest->size > 0 && !is_word_byte(rest->bytes[0]))
        *rest = text_after(*rest, 1);
    Text word = {rest->bytes, 0};
    while (word.size < rest->size && is_word_byte(word.bytes[word.size]))
        word.size++;
    *rest = text_after(*rest, word.size);
    return word;
}
