#include "worker/seed/test_shims.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"

enum { FOLDERS_UP_MAX = 8, FILES_KEPT_MAX = 256 };

static const char ARROW[] = " => ";
static const char PLACEHOLDER[] = "{name}";

/* Of "LEFT => RIGHT", returns the left for the caller to free, or NULL. */
static char *split_rule(const char *rule, Text *right)
{
    const char *arrow = strstr(rule, ARROW);
    *right = arrow ? text_of(arrow + strlen(ARROW)) : NO_TEXT;
    return arrow ? string_copy_part(rule, (size_t)(arrow - rule)) : NULL;
}

static bool add_shim(TestShims *shims, const char *word, Text code, Text header, Error *error)
{
    Buffer source = {0};
    buffer_printf(&source, "%.*s\n", (int)header.size, header.bytes);
    for (const char *found; (found = strstr(code.bytes, PLACEHOLDER));) {
        buffer_printf(&source, "%.*s%s", (int)(found - code.bytes), code.bytes, word);
        code = text_of(found + strlen(PLACEHOLDER));
    }
    buffer_printf(&source, "%s\n", code.bytes);
    Tree tree;
    bool ok = parser_parse(shims->parser, text_of_buffer(&source), &tree, error);
    arrput(shims->shims, tree);
    buffer_free(&source);
    return ok || fail_within(error, "the shim for '%s'", word);
}

bool shims_init(TestShims *shims, Parser *parser, Text header, Error *error)
{
    bool ok = true;
    *shims = (TestShims){parser};
    sh_new_strdup(shims->files);
    array_each (entry, parser->seeds.config.entries) {
        Text code = NO_TEXT;
        char *names =
            config_entry_is(entry, "harness", "shim") ? split_rule(entry->value, &code) : NULL;
        char **words = NULL;
        strlist_split(&words, names, BLANKS);
        array_each (word, words) {
            if (word == words || strstr(code.bytes, PLACEHOLDER))
                ok = add_shim(shims, *word, code, header, error) && ok;
            hmput(shims->names, hash_bytes(*word, strlen(*word)), arrlenu(shims->shims) - 1);
        }
        strings_free(words);
        free(names);
    }
    return ok;
}

static void forget_files(TestShims *shims)
{
    for (ptrdiff_t i = 0; i < shlen(shims->files); i++) {
        if (shims->files[i].value)
            tree_free(shims->files[i].value);
        free(shims->files[i].value);
    }
    shfree(shims->files);
}

void shims_free(TestShims *shims)
{
    array_each (shim, shims->shims)
        tree_free(shim);
    arrfree(shims->shims);
    hmfree(shims->names);
    forget_files(shims);
}

const Tree *shims_shim(TestShims *shims, Text word)
{
    const ShimName *name = hmgetp_null(shims->names, hash_text(word));
    return name ? &shims->shims[name->value] : NULL;
}

static Tree *read_library(Parser *parser, const char *path)
{
    Script script = {0};
    Tree *tree = allocate(sizeof *tree);
    Error ignored;
    bool ok = script_read(&parser->seeds, path, &script, &ignored) &&
              parser_parse(parser, text_of_buffer(&script.text), tree, &ignored);
    buffer_free(&script.text);
    if (ok)
        return tree;
    tree_free(tree);
    free(tree);
    return NULL;
}

/* Returns false if it cannot be read. */
static bool add_library(TestShims *shims, const char *path, Statement **statements)
{
    if (shgeti(shims->files, path) < 0) {
        Tree *read = read_library(shims->parser, path);
        shput(shims->files, path, read);
    }
    const Tree *tree = shget(shims->files, path);
    if (tree)
        body_statements(tree, tree->nodes, statements);
    return tree;
}

/* From the folders above the script, the farthest first. */
static void add_from_above(TestShims *shims, const char *script, const char *name,
                           Statement **statements)
{
    size_t ends[FOLDERS_UP_MAX];
    size_t count = 0;
    for (size_t end = strlen(script); end-- > 0 && count < FOLDERS_UP_MAX;)
        if (script[end] == '/')
            ends[count++] = end;
    while (count-- > 0) {
        char *path = string_format("%.*s/%s", (int)ends[count], script, name);
        add_library(shims, path, statements);
        free(path);
    }
}

static void add_includes(TestShims *shims, const char *path, Text script, Statement **statements)
{
    const SeedConfig *seeds = &shims->parser->seeds;
    Text line = script_find_line(script, config_get(&seeds->config, "harness", "includes"));
    char *listed = text_copy(line);
    char **names = NULL;
    strlist_split(&names, listed, BLANKS "[],/");
    array_each (name, names) {
        if (!script_has_extension(seeds, *name))
            continue;
        char *inner = string_format(
            "%s/%s", seed_config_text(seeds, "harness", "include_folder").bytes, *name);
        add_from_above(shims, path, inner, statements);
        free(inner);
    }
    strings_free(names);
    free(listed);
}

void shims_libraries(TestShims *shims, const char *path, Text script, Statement **statements)
{
    if (shlen(shims->files) > FILES_KEPT_MAX) {
        forget_files(shims);
        sh_new_strdup(shims->files);
    }
    char *absolute = realpath(path, NULL);
    if (!absolute)
        return;
    char **names = NULL;
    strlist_from_config(&names, &shims->parser->seeds.config, "harness", "beside", BLANKS);
    array_each (name, names)
        add_from_above(shims, absolute, *name, statements);
    add_includes(shims, absolute, script, statements);
    strings_free(names);
    free(absolute);
}

/* What its first string holds, for the caller to free. */
static char *loaded_name(const Statement *loading)
{
    const Node *string = node_find(loading->node, ROLE_STRING);
    Text quoted = string ? node_text(loading->tree, string) : NO_TEXT;
    return string_copy_part(quoted.bytes + (quoted.size > 0), MAX(quoted.size, 2) - 2);
}

/* A seed is untrusted, so it gets only scripts, and none from above its own folder. */
bool shims_load(TestShims *shims, const char *path, const Statement *loading,
                Statement **statements)
{
    const SeedConfig *seeds = &shims->parser->seeds;
    if (!seed_config_matches(seeds, "harness", "loads", statement_text(loading)))
        return false;
    char *name = loaded_name(loading);
    Buffer whole = {0};
    buffer_printf(&whole, "%.*s./%s", (int)(basename(path) - path), path, name);
    if (!script_is_named(seeds, "extensions", name) && !script_is_named(seeds, "libraries", name)) {
        Text extensions = seed_config_text(seeds, "files", "extensions");
        buffer_add_byte(&whole, '.');
        buffer_add_text(&whole, text_split(&extensions, ' '));
    }
    bool is_found = !strstr(name, "..") && shlen(shims->files) < 2 * FILES_KEPT_MAX &&
                    add_library(shims, whole.data, statements);
    buffer_free(&whole);
    free(name);
    return is_found;
}

void shims_obey_flags(const TestShims *shims, Script *script)
{
    array_each (entry, shims->parser->seeds.config.entries) {
        Text code = NO_TEXT;
        char *pattern =
            config_entry_is(entry, "harness", "flag") ? split_rule(entry->value, &code) : NULL;
        if (pattern && script_find_line(text_of_buffer(&script->text), pattern).size > 0) {
            Buffer whole = {0};
            buffer_printf(&whole, "%s\n", code.bytes);
            script->offset += whole.size;
            buffer_add_text(&whole, text_of_buffer(&script->text));
            buffer_free(&script->text);
            script->text = whole;
        }
        free(pattern);
    }
}
