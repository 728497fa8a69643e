#include "worker/language/parser.h"

#include <ctype.h>
#include <tree_sitter/api.h>

#include "common/containers.h"
#include "worker/language/grammar.h"

/* Enough for a few nodes for each byte of the largest seed. */
enum { REPLY_SIZE_MAX = 256 * 1024 * 1024 };

/* The parser process's reply is one of these in a byte, and then the nodes. */
typedef enum { PARSED_CLEANLY, PARSED_WITH_ERRORS, PARSED_TOO_DEEP } Parsed;

typedef struct {
    SeedConfig *seeds;
    TSTreeCursor cursor;
    Node *nodes;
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
                 .info = seed_config_node_info(copier->seeds, parent,
                                               ts_tree_cursor_current_field_name(cursor), kind)};
    /* The interpreter may know syntax that the grammar does not. */
    if (strcmp(kind, "ERROR") == 0)
        copy.info.roles = ROLE_STRING;
    size_t at = arrlenu(copier->nodes);
    arrput(copier->nodes, copy);
    bool ok = depth < TREE_DEPTH_MAX;
    if (ok && ts_tree_cursor_goto_first_child(cursor)) {
        do
            ok = copy_node(copier, kind, depth + 1);
        while (ok && ts_tree_cursor_goto_next_sibling(cursor));
        ts_tree_cursor_goto_parent(cursor);
    }
    copier->nodes[at].size = (uint32_t)(arrlenu(copier->nodes) - at);
    return ok;
}

static void parse_in_parser_process(void *context, Text source, Buffer *reply)
{
    Parser *parser = context;
    TSTree *tree =
        ts_parser_parse_string(parser->engine, NULL, source.bytes, (uint32_t)source.size);
    TSNode root = ts_tree_root_node(tree);
    Copier copier = {&parser->seeds, ts_tree_cursor_new(root)};
    Parsed parsed = !copy_node(&copier, "", 0) ? PARSED_TOO_DEEP
                    : ts_node_has_error(root)  ? PARSED_WITH_ERRORS
                                               : PARSED_CLEANLY;
    if (!copier.nodes)
        arrput(copier.nodes, ((Node){.size = 1, .info.type = OPCODE_COUNT}));
    buffer_add_byte(reply, (char)parsed);
    buffer_add(reply, copier.nodes, arrlenu(copier.nodes) * sizeof(Node));
    arrfree(copier.nodes);
    ts_tree_cursor_delete(&copier.cursor);
    ts_tree_delete(tree);
}

bool parser_open(Parser *parser, const char *language, Error *error)
{
    *parser =
        (Parser){.process = {parse_in_parser_process, parser, PARSE_SECONDS_MAX, REPLY_SIZE_MAX}};
    if (!seed_config_read(&parser->seeds, language, error))
        return false;
    const TSLanguage *grammar = grammar_load(&parser->seeds, error);
    if (!grammar)
        return false;
    parser->engine = ts_parser_new();
    return ts_parser_set_language(parser->engine, grammar) ||
           fail(error, "%s: the grammar has ABI %u, and tree-sitter takes %d to %d",
                parser->seeds.config.path, ts_language_version(grammar),
                TREE_SITTER_MIN_COMPATIBLE_LANGUAGE_VERSION, TREE_SITTER_LANGUAGE_VERSION);
}

void parser_close(Parser *parser)
{
    parser_process_close(&parser->process);
    if (parser->engine)
        ts_parser_delete(parser->engine);
    seed_config_free(&parser->seeds);
}

/* Whether the node lies within the bounds, and its children in order within itself. */
/* NOLINTNEXTLINE(misc-no-recursion): to TREE_DEPTH_MAX. */
static bool is_sound(const Node *node, Node bounds, size_t depth)
{
    if (node->size == 0 || node->size > bounds.size || node->start < bounds.start ||
        node->end < node->start || node->end > bounds.end || depth >= TREE_DEPTH_MAX ||
        (unsigned)node->info.type > OPCODE_COUNT)
        return false;
    Node rest = {node->start, node->end, node->size - 1};
    each_child (child, node) {
        if (!is_sound(child, rest, depth + 1))
            return false;
        rest.start = child->end;
        rest.size -= child->size;
    }
    return true;
}

static bool read_reply(Text reply, Tree *tree, Error *error)
{
    uint32_t count = reply.size > 0 ? (uint32_t)((reply.size - 1) / sizeof(Node)) : 0;
    if (count > 0 && reply.bytes[0] == PARSED_TOO_DEEP)
        return fail(error, "is nested more than %d deep", TREE_DEPTH_MAX);
    if (count > 0)
        memcpy(arraddnptr(tree->nodes, count), reply.bytes + 1, count * sizeof(Node));
    tree->has_errors = reply.bytes[0] == PARSED_WITH_ERRORS;
    return (count > 0 && is_sound(tree->nodes, (Node){0, (uint32_t)tree->source.size, count}, 0)) ||
           fail(error, "gets a broken tree from tree-sitter's grammar");
}

bool parser_parse(Parser *parser, Text source, Tree *tree, Error *error)
{
    *tree = (Tree){0};
    buffer_add_text(&tree->source, source);
    Buffer reply = {0};
    ParserProcessOutcome outcome = parser_process_request(&parser->process, source, &reply);
    bool ok = outcome == PARSER_PROCESS_ANSWERED && read_reply(text_of_buffer(&reply), tree, error);
    buffer_free(&reply);
    if (outcome == PARSER_PROCESS_TIMED_OUT)
        fail(error, "takes more than %d seconds to parse", PARSE_SECONDS_MAX);
    else if (outcome == PARSER_PROCESS_CRASHED)
        fail(error, "crashes tree-sitter's grammar");
    else if (outcome == PARSER_PROCESS_UNAVAILABLE)
        fail(error, "cannot be parsed, as no process can be started and confined for it");
    return ok;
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

size_t source_indentation(Text source, size_t offset)
{
    /* A minified file is one line, which need not be searched again for each statement. */
    enum { LOOKED_BACK_MAX = 1024 };
    size_t start = offset;
    while (start > 0 && offset - start < LOOKED_BACK_MAX && source.bytes[start - 1] != '\n')
        start--;
    size_t end = start;
    while (end < offset && isblank((unsigned char)source.bytes[end]))
        end++;
    return end - start;
}
