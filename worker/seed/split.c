#include "worker/seed/split.h"

#include "common/containers.h"
#include "common/hash.h"
#include "worker/seed/class_hierarchy.h"

enum { PLAIN_UNIT_SIZE = 700, UNIT_SIZE_MAX = 60 * 1024, SUITE_DEPTH_MAX = 8 };

static const size_t NO_SUITE = SIZE_MAX;

typedef enum {
    ITEM_PLAIN,
    ITEM_LIBRARY,
    ITEM_LEADING,
    ITEM_FIXTURE,
    ITEM_TESTED,
} ItemKind;

/* A statement of the file, of a suite, or of a test's body. */
typedef struct {
    Statement statement;
    ItemKind kind;
    size_t suite;    /* by its place in the hierarchy, or NO_SUITE */
    size_t taken_by; /* the last pass of gather() that took it */
} Item;

/* The items that a unit is made for. */
typedef struct {
    size_t first, end;
} ItemRange;

typedef struct {
    uint64_t key;        /* the hash of a word */
    size_t *items;       /* that define it, or then touch it */
    size_t looked_up_by; /* the last pass of gather() that did */
    bool is_own;         /* defined in the file */
} Name;

struct Split {
    TestShims *shims;
    const SeedConfig *seeds;
    Item *items;
    ItemRange *ranges;
    Name *names;
    size_t *openers; /* the leading items and the fixtures */
    Hierarchy hierarchy;
    bool may_have_tests, has_tests;

    size_t pass;
    ClassSet related;
    size_t *taken;
    size_t taken_size;
};

static Name *find_name(Split *split, Text word)
{
    return hmgetp_null(split->names, hash_text(word));
}

/* `binds` is false for an item that only changes the value, as `a.push(1)` does. */
static void define(Split *split, Text word, const Item *item, bool binds)
{
    if (word.size == 0 || (item->kind == ITEM_LIBRARY && shims_shim(split->shims, word)))
        return;
    if (!find_name(split, word))
        hmputs(split->names, (Name){hash_text(word)});
    Name *name = find_name(split, word);
    size_t index = (size_t)(item - split->items);
    if (!name->items || arrlast(name->items) != index)
        arrput(name->items, index);
    name->is_own |= binds && item->kind != ITEM_LIBRARY && item->kind != ITEM_TESTED;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree. */
static void define_within(Split *split, const Item *item, const Node *node, bool is_local)
{
    Text text = node_text(item->statement.tree, node);
    bool is_variable = node_is(node, ROLE_BINDS) && !is_local;
    if (node_is(node, ROLE_DECLARES | ROLE_DEFINES) ||
        (is_variable && !node_is(node, ROLE_OPAQUE))) {
        define(split, word_next(&text), item, node_is(node, ROLE_NAME) || node->size == 1);
    } else if (is_variable) {
        while (text.size > 0)
            define(split, word_next(&text), item, false);
    }
    each_child (child, node)
        if (!node_is(node, ROLE_SCOPE) || node_is(node, ROLE_CLASS) || !node_is(child, ROLE_BODY))
            define_within(split, item, child,
                          is_local || (node_is(node, ROLE_SCOPE) && node_is(child, ROLE_BODY)));
}

static void add_item(Split *split, Statement statement, ItemKind kind, size_t suite)
{
    if (kind == ITEM_LEADING || kind == ITEM_FIXTURE)
        arrput(split->openers, arrlenu(split->items));
    arrput(split->items, ((Item){statement, kind, suite}));
    const Item *item = &arrlast(split->items);
    define_within(split, item, statement.node, false);
    /* A statement such as `a.b` or `a[0] = 1` most likely changes the variable that it begins with.
     */
    Text text = statement_text(&statement);
    Text subject = word_next(&text);
    if (kind != ITEM_TESTED && text.size > 0 && strchr(".[-:", text.bytes[0]) &&
        find_name(split, subject))
        define(split, subject, item, false);
}

/* The body of a test or a suite: the first that is not among its arguments. */
static const Node *body_of(const Statement *statement)
{
    const Node *node = statement->node;
    for (const Node *inner = node + 1; inner < node + node->size;) {
        if (node_is(inner, ROLE_BODY))
            return inner;
        inner += node_is(inner, ROLE_ARGUMENTS) ? inner->size : 1;
    }
    return NULL;
}

static bool is_headed(const Split *split, const Statement *statement, const char *key)
{
    const Node *body = body_of(statement);
    Text text = statement_text(statement);
    return body && split->may_have_tests &&
           seed_config_matches(split->seeds, "harness", key,
                               (Text){text.bytes, body->start - statement->node->start});
}

static Statement *inner_statements(const Statement *statement)
{
    Statement *inner = NULL;
    body_statements(statement->tree, body_of(statement), &inner);
    return inner;
}

static bool matches(const Split *split, const char *key, const Statement *statement)
{
    return seed_config_matches(split->seeds, "harness", key, statement_text(statement));
}

/* NOLINTNEXTLINE(misc-no-recursion): to SUITE_DEPTH_MAX. */
static bool is_suite(const Split *split, const Statement *statement, size_t depth)
{
    if (depth >= SUITE_DEPTH_MAX || !is_headed(split, statement, "suite"))
        return false;
    Statement *statements = inner_statements(statement);
    bool found = false;
    array_each (inner, statements)
        found = found || is_suite(split, inner, depth + 1) || is_headed(split, inner, "test");
    arrfree(statements);
    return found;
}

static void add_test(Split *split, ItemRange range)
{
    arrput(split->ranges, range);
    split->has_tests = true;
}

static void add_body(Split *split, const Statement *statement, ItemKind kind, size_t suite)
{
    Statement *statements = inner_statements(statement);
    size_t first = arrlenu(split->items);
    array_each (inner, statements)
        if (!matches(split, "ignored", inner))
            add_item(split, *inner, kind, suite);
    if (arrlenu(split->items) > first && kind == ITEM_TESTED)
        add_test(split, (ItemRange){first, arrlenu(split->items)});
    arrfree(statements);
}

/* Whether the statement holds tests without being a suite, as a loop around a test does. */
static bool runs_tests(const Split *split, const Statement *statement)
{
    const Node *name = node_find(statement->node, ROLE_DECLARES | ROLE_DEFINES);
    if (!body_of(statement) || (name && name < body_of(statement)))
        return false;
    Statement *statements = inner_statements(statement);
    bool found = false;
    array_each (inner, statements)
        found = found || is_headed(split, inner, "test");
    arrfree(statements);
    return found;
}

static void add_plain(Split *split, const Statement *statement, size_t suite)
{
    size_t at = arrlenu(split->items);
    bool is_tested = runs_tests(split, statement);
    add_item(split, *statement, is_tested ? ITEM_TESTED : ITEM_PLAIN, suite);
    if (is_tested)
        add_test(split, (ItemRange){at, at + 1});
}

static void add_statement(Split *split, const Statement *statement, size_t suite, size_t depth);

/* NOLINTNEXTLINE(misc-no-recursion): to SUITE_DEPTH_MAX. */
static void add_members(Split *split, const Statement *statement, size_t suite, size_t depth)
{
    Statement *members = inner_statements(statement);
    array_each (member, members)
        add_statement(split, member, suite, depth + 1);
    arrfree(members);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_statement(Split *split, const Statement *statement, size_t suite, size_t depth)
{
    if (is_suite(split, statement, depth))
        add_members(split, statement, suite, depth);
    else if (is_headed(split, statement, "test"))
        add_body(split, statement, ITEM_TESTED, suite);
    else if (suite != NO_SUITE && is_headed(split, statement, "fixture"))
        add_body(split, statement, ITEM_FIXTURE, suite);
    else if (suite != NO_SUITE && matches(split, "fixture", statement) && !body_of(statement))
        add_item(split, *statement, ITEM_FIXTURE, suite);
    else if (matches(split, "leading", statement))
        add_item(split, *statement, ITEM_LEADING, suite);
    else if (!matches(split, "ignored", statement))
        add_plain(split, statement, suite);
}

/* From the name of what could be a suite to its body, or empty. */
static Text heading_of(const Split *split, const Statement *statement)
{
    const Node *name = node_find(statement->node, ROLE_DEFINES);
    const Node *body = body_of(statement);
    if (!name || !body || name->start > body->start || !is_headed(split, statement, "suite"))
        return NO_TEXT;
    return (Text){node_text(statement->tree, name).bytes, body->start - name->start};
}

static void add_top_level(Split *split, const Statement *statements)
{
    array_each (statement, statements)
        hierarchy_add(&split->hierarchy, heading_of(split, statement),
                      is_suite(split, statement, 0));
    hierarchy_finish(&split->hierarchy);
    for (size_t place = 0; place < arrlenu(statements); place++) {
        if (split->hierarchy.classes[place].is_suite)
            add_members(split, &statements[place], place, 0);
        else
            add_statement(split, &statements[place], NO_SUITE, 0);
    }
}

/* Adds the libraries' statements, and removes those that load them from the file's own. */
static void add_libraries(Split *split, const char *path, const Tree *tree, Statement **own)
{
    Statement *borrowed = NULL;
    size_t kept = 0;
    shims_libraries(split->shims, path, text_of_buffer(&tree->source), &borrowed);
    array_each (statement, *own)
        if (!shims_load(split->shims, path, statement, &borrowed))
            (*own)[kept++] = *statement;
    arrsetlen(*own, kept);
    array_each (statement, borrowed)
        add_item(split, *statement, ITEM_LIBRARY, NO_SUITE);
    arrfree(borrowed);
}

/* In a file that has tests, the other statements are only context for those. */
static void add_plain_units(Split *split)
{
    size_t size = PLAIN_UNIT_SIZE;
    for (size_t i = 0; !split->has_tests && i < arrlenu(split->items); i++) {
        if (split->items[i].kind != ITEM_PLAIN)
            continue;
        if (size >= PLAIN_UNIT_SIZE) {
            arrput(split->ranges, (ItemRange){i});
            size = 0;
        }
        arrlast(split->ranges).end = i + 1;
        size += statement_text(&split->items[i].statement).size;
    }
}

Split *split_new(TestShims *shims, const char *path, const Tree *tree)
{
    Split *split = allocate(sizeof *split);
    *split = (Split){shims, &shims->parser->seeds};
    const char *sign = config_get(&split->seeds->config, "harness", "sign");
    split->may_have_tests = !sign || script_find_line(text_of_buffer(&tree->source), sign).size > 0;
    Statement *statements = NULL;
    /* If the grammar cannot parse the file at all, it is one statement, for the interpreter to
     * judge. */
    if (node_is(tree->nodes, ROLE_STRING))
        arrput(statements, ((Statement){tree, tree->nodes, tree->nodes->end}));
    else
        body_statements(tree, tree->nodes, &statements);
    add_libraries(split, path, tree, &statements);
    add_top_level(split, statements);
    arrfree(statements);
    add_plain_units(split);
    /* After a parse error a statement may have been cut in two, so the file stays one unit. */
    if (tree->has_errors && !split->has_tests && split->ranges) {
        split->ranges[0].end = arrlast(split->ranges).end;
        arrsetlen(split->ranges, 1);
    }
    return split;
}

void split_free(Split *split)
{
    for (ptrdiff_t i = 0; i < hmlen(split->names); i++)
        arrfree(split->names[i].items);
    hmfree(split->names);
    hierarchy_free(&split->hierarchy);
    arrfree(split->items);
    arrfree(split->ranges);
    arrfree(split->openers);
    arrfree(split->taken);
    free(split);
}

size_t split_count(const Split *split)
{
    return arrlenu(split->ranges);
}

bool split_defines(Split *split, Text word)
{
    const Name *name = find_name(split, word);
    return (name && name->is_own) ||
           (!split->has_tests && seed_config_lists(split->seeds, "harness", "only_in_tests", word));
}

static bool has_room(const Split *split)
{
    return split->taken_size <= UNIT_SIZE_MAX;
}

/* Returns false if the item belongs to an unrelated class. */
static bool take(Split *split, size_t index)
{
    Item *item = &split->items[index];
    if (item->suite != NO_SUITE && !class_set_has(&split->related, item->suite))
        return false;
    if (item->taken_by != split->pass) {
        item->taken_by = split->pass;
        split->taken_size += statement_text(&item->statement).size;
        arrput(split->taken, index);
    }
    return true;
}

static bool is_function(const Item *item)
{
    return node_find(item->statement.node, ROLE_DECLARES | ROLE_DEFINES);
}

/* A later definition will do where there is no earlier one, as for a function. The members of a
 * suite are all there before any test runs. */
static void take_definers(Split *split, const Name *name, ItemRange own, Context context)
{
    bool is_defined = false;
    for (size_t i = 0; i < arrlenu(name->items) && has_room(split); i++) {
        size_t index = name->items[i];
        const Item *item = &split->items[index];
        bool is_tested = item->kind == ITEM_TESTED;
        if (index >= own.first && index < own.end)
            is_defined = true;
        else if (is_tested ? index < own.first && context == CONTEXT_ALL && is_function(item)
                           : index < own.first || item->suite != NO_SUITE ||
                                 (!is_defined && is_function(item)))
            is_defined |= take(split, index);
    }
}

static void take_word(Split *split, Text word, ItemRange own, Context context)
{
    Name *name = find_name(split, word);
    if (name && name->looked_up_by != split->pass) {
        name->looked_up_by = split->pass;
        take_definers(split, name, own, context);
    }
}

/* Words in strings count only with the full context: a string may be code, but mostly is not. */
static void take_mentioned(Split *split, const Statement *statement, ItemRange own, Context context)
{
    each_within (node, statement->node) {
        Text text = node_text(statement->tree, node);
        if ((node->size == 1 || node_is(node, ROLE_NAME)) && !node_is(node, ROLE_DROPPED))
            take_word(split, word_next(&text), own, context);
        while (context == CONTEXT_ALL && node_is(node, ROLE_STRING) && text.size > 0)
            take_word(split, word_next(&text), own, context);
    }
}

static void gather(Split *split, ItemRange own, Context context)
{
    split->pass++;
    split->taken_size = 0;
    array_clear(split->taken);
    size_t suite = split->items[own.first].suite;
    split->related =
        suite == NO_SUITE ? (ClassSet){0} : hierarchy_related(&split->hierarchy, suite);
    for (size_t i = own.first; i < own.end; i++)
        take(split, i);
    array_each (opener, split->openers)
        take(split, *opener);
    for (size_t i = 0; context == CONTEXT_ALL && i < own.first && has_room(split); i++)
        if (split->items[i].kind == ITEM_PLAIN)
            take(split, i);
    for (size_t i = 0; i < arrlenu(split->taken) && has_room(split); i++)
        take_mentioned(split, &split->items[split->taken[i]].statement, own, context);
}

static int compare_indexes(const void *left, const void *right)
{
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    return (a > b) - (a < b);
}

typedef enum { PHASE_LEADING, PHASE_CONTEXT, PHASE_FIXTURE, PHASE_OWN, PHASE_COUNT } Phase;

/* A test runs once the whole file has been read. Anything else runs in the file's order. */
static Phase phase_of(const Split *split, size_t index, ItemRange own)
{
    const Item *item = &split->items[index];
    if (item->kind == ITEM_LEADING)
        return PHASE_LEADING;
    if (index >= own.first && (index < own.end || !split->has_tests))
        return PHASE_OWN;
    return item->kind == ITEM_FIXTURE ? PHASE_FIXTURE : PHASE_CONTEXT;
}

bool split_unit(Split *split, size_t index, Context context, Unit *unit)
{
    ItemRange own = split->ranges[index];
    gather(split, own, context);
    qsort(split->taken, arrlenu(split->taken), sizeof *split->taken, compare_indexes);
    array_clear(unit->parts);
    unit->start = split->items[own.first].statement.node->start;
    unit->end = split->items[own.end - 1].statement.end;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        array_each (taken, split->taken) {
            const Item *item = &split->items[*taken];
            if (phase_of(split, *taken, own) == phase)
                arrput(unit->parts, ((Part){item->statement, item->kind == ITEM_LIBRARY}));
        }
        if (phase == PHASE_LEADING)
            unit->leading = arrlenu(unit->parts);
    }
    return has_room(split);
}
