#include "worker/target/changes.h"

#include <fts.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/target/c_source.h"
#include "worker/target/edge_lines.h"
#include "worker/target/paths.h"
#include "worker/target/repository.h"
#include "worker/target/source.h"

enum {
    LINES_MAX = 50 * 1000,
    TEXT_SIZE_MAX = 200,
    HEAD_LINES_MAX = 4, /* from a function's type to its first edge */
    USES_MAX = 100,     /* of one name; any program reaches a macro that has more */
    NESTING_MAX = 3,    /* of macros that use a changed one */
};

typedef struct {
    ChangeKind kind;
    uint32_t days;
} Mark;

typedef struct {
    char *path; /* within the source */
    CSource source;
    const uint32_t *edges;
    Mark *marks; /* by line */
} File;

/* Something that has changed, and whose uses are looked for. */
typedef struct {
    uint64_t key;
    uint32_t days;
    const File *scope; /* the only file that can use it, or NULL */
    uint32_t round;    /* in which it is looked for */
    uint32_t uses;
} Name;

typedef struct {
    const char *folder;
    EdgeLines lines;
    struct {
        char *key;
        File *value;
    } * files;
    Name *names;
    struct {
        uint64_t key;
    } * functions; /* that have edges */
} Search;

static File *open_file(Search *search, const char *path)
{
    File *file = shget(search->files, path);
    if (file)
        return file;
    file = allocate(sizeof *file);
    *file = (File){string_copy(path), .edges = edge_lines_of(&search->lines, path)};
    AUTO_FREE char *full = string_format("%s/%s", search->folder, path);
    c_source_read(&file->source, full);
    file->marks = allocate((c_source_line_count(&file->source) + 1) * sizeof *file->marks);
    shput(search->files, file->path, file);
    return file;
}

static bool take_prefix(Text *line, const char *prefix)
{
    size_t size = strlen(prefix);
    bool has = line->size >= size && memcmp(line->bytes, prefix, size) == 0;
    *line = text_after(*line, has ? size : 0);
    return has;
}

/* `header` is "-12,3 +14,2 @@", where a count of 1 is left out. */
static void mark_hunk(File *file, Text header, uint32_t days)
{
    text_split(&header, '+');
    AUTO_FREE char *range = text_copy(text_split(&header, ' '));
    char *end;
    unsigned long first = strtoul(range, &end, 10);
    unsigned long count = *end == ',' ? strtoul(end + 1, NULL, 10) : 1;
    Mark mark = {count > 0 ? CHANGE_EDIT : CHANGE_DELETION, days};
    for (unsigned long line = MAX(first, 1);
         line < first + MAX(count, 1) && line <= c_source_line_count(&file->source); line++)
        if (mark.kind >= file->marks[line].kind)
            file->marks[line] = mark;
}

/* The oldest changes come first, so a line keeps the age of its last. */
static void read_diff(Search *search, Text diff)
{
    File *file = NULL;
    uint32_t days = 0;
    while (diff.size > 0) {
        Text line = text_split(&diff, '\n');
        if (take_prefix(&line, "days ")) {
            days = (uint32_t)strtoul(line.bytes, NULL, 10);
        } else if (take_prefix(&line, "+++ ")) {
            bool is_named = take_prefix(&line, "b/");
            AUTO_FREE char *path = text_copy(text_split(&line, '\t'));
            bool is_code = c_source_is_named(path) || edge_lines_of(&search->lines, path);
            file = is_named && is_code ? open_file(search, path) : NULL;
        } else if (file && take_prefix(&line, "@@ ")) {
            mark_hunk(file, line, days);
        }
    }
}

static uint32_t anchor_of(const Search *search, const File *file, uint32_t line)
{
    const CSource *source = &file->source;
    bool is_gap = file->marks[line].kind == CHANGE_DELETION; /* which lies after the line */
    if (!file->edges || (!is_gap && c_source_code(source, line).size == 0) ||
        c_source_macro(source, line).size > 0)
        return 0;
    const EdgePlace *places = search->lines.places;
    size_t count = edge_lines_until(&search->lines, file->edges, line);
    uint32_t before = count > 0 ? places[file->edges[count - 1]].line : 0, at = before;
    while (before > 0 && at < line + is_gap && !c_source_ends_definition(source, at))
        at++;
    if (before > 0 && at == line + is_gap)
        return before;
    uint32_t after = count < arrlenu(file->edges) ? places[file->edges[count]].line : 0;
    for (at = line; at < after && c_source_may_be_head(source, at);)
        at++;
    return at == after && after - line <= HEAD_LINES_MAX ? after : 0;
}

static void add_name(Search *search, Text name, Name found)
{
    found.key = hash_text(name);
    Name *known = hmgetp_null(search->names, found.key);
    if (known && known->scope != found.scope)
        known->scope = NULL;
    if (known)
        known->days = MIN(known->days, found.days);
    else if (name.size > 0)
        hmputs(search->names, found);
}

/* For a marked line outside any function. */
static void add_names(Search *search, const File *file, uint32_t line, uint32_t round)
{
    const CSource *source = &file->source;
    const Mark *mark = &file->marks[line];
    Text code = c_source_code(source, line), macro = c_source_macro(source, line);
    bool is_unit = strncmp(strchrnul(basename(file->path), '.'), ".c", strlen(".c")) == 0;
    Name found = {.days = mark->days, .scope = is_unit ? file : NULL, .round = round};
    bool is_cut_out = mark->kind == CHANGE_DELETION && code.size > 0 &&
                      !strchr(",{\\", code.bytes[code.size - 1]) && !strchr(" \t", code.bytes[0]);
    if (code.size == 0 || is_cut_out)
        return;
    add_name(search, macro.size > 0 ? macro : c_source_declared(source, line), found);
    /* Such as a new row in a table of methods. */
    for (Text name;
         macro.size == 0 && mark->kind == CHANGE_EDIT && (name = c_take_name(&code)).size;)
        if (hmgeti(search->functions, hash_text(name)) >= 0)
            add_name(search, name, found);
}

static void mark_uses(Search *search, File *file, uint32_t round)
{
    for (uint32_t line = 1; line <= c_source_line_count(&file->source); line++) {
        Text code = c_source_code(&file->source, line);
        for (Text word; !file->marks[line].kind && (word = c_take_name(&code)).size > 0;) {
            Name *name = hmgetp_null(search->names, hash_text(word));
            if (!name || name->round != round || (name->scope && name->scope != file) ||
                name->uses++ >= USES_MAX)
                continue;
            file->marks[line] = (Mark){CHANGE_USE, name->days};
            if (!anchor_of(search, file, line))
                add_names(search, file, line, round + 1);
        }
    }
}

/* Those that have edges, and the headers. */
static void open_all_files(Search *search)
{
    FTS *walk =
        fts_open((char *[]){(char *)search->folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    AUTO_STRINGS char **paths = NULL;
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F && !strpbrk(entry->fts_path, "\t\n"))
            strlist_add(&paths, "%s", entry->fts_path + strlen(search->folder) + 1);
    if (walk)
        fts_close(walk);
    strlist_sort(paths);
    array_each (path, paths)
        if (edge_lines_of(&search->lines, *path) ||
            (c_source_is_named(*path) && strrchr(*path, '.')[1] == 'h'))
            open_file(search, *path);
}

static void follow_names(Search *search)
{
    array_each (place, search->lines.places)
        hmputs(search->functions,
               (typeof(*search->functions)){hash_text(text_of(place->function))});
    for (ptrdiff_t i = 0; i < shlen(search->files); i++) {
        const File *file = search->files[i].value;
        for (uint32_t line = 1; line <= c_source_line_count(&file->source); line++)
            if (file->marks[line].kind && !anchor_of(search, file, line))
                add_names(search, file, line, 0);
    }
    if (hmlen(search->names) > 0)
        open_all_files(search);
    for (uint32_t round = 0; hmlen(search->names) > 0 && round < NESTING_MAX; round++)
        for (ptrdiff_t i = 0; i < shlen(search->files); i++)
            mark_uses(search, search->files[i].value, round);
}

static void list_marked(const Search *search, const File *file, ChangedLine **lines)
{
    /* A source file without edges is not compiled, or not into the interpreter. */
    if (!file->edges && strrchr(file->path, '.')[1] == 'c')
        return;
    for (uint32_t line = 1; line <= c_source_line_count(&file->source); line++) {
        const Mark *mark = &file->marks[line];
        uint32_t anchor = mark->kind ? anchor_of(search, file, line) : 0;
        if (mark->kind != CHANGE_EDIT && !anchor)
            continue;
        Text text = c_source_text(&file->source, line);
        ChangedLine changed = {string_copy(file->path),
                               line,
                               mark->days,
                               mark->kind,
                               anchor,
                               string_copy_part(text.bytes, MIN(text.size, TEXT_SIZE_MAX))};
        arrput(*lines, changed);
    }
}

static int by_place(const void *left, const void *right)
{
    const ChangedLine *one = left, *other = right;
    int by_file = strcmp(one->file, other->file);
    return by_file != 0 ? by_file : (one->line > other->line) - (one->line < other->line);
}

static int by_age(const void *left, const void *right)
{
    const ChangedLine *one = left, *other = right;
    return one->days != other->days ? (one->days > other->days ? 1 : -1) : by_place(left, right);
}

static void keep_newest(ChangedLine *lines)
{
    qsort(lines, arrlenu(lines), sizeof *lines, by_age);
    while (arrlen(lines) > LINES_MAX) {
        ChangedLine oldest = arrpop(lines);
        free(oldest.file);
        free(oldest.text);
    }
    qsort(lines, arrlenu(lines), sizeof *lines, by_place);
}

ChangedLine *changes_locate(Text diff, const char *source_folder, const char *build_folder)
{
    Search search = {source_folder};
    edge_lines_read(&search.lines, build_folder);
    if (shlen(search.lines.files) > 0)
        read_diff(&search, diff);
    follow_names(&search);
    ChangedLine *lines = NULL;
    for (ptrdiff_t i = 0; i < shlen(search.files); i++) {
        File *file = search.files[i].value;
        list_marked(&search, file, &lines);
        c_source_free(&file->source);
        free(file->marks);
        free(file->path);
        free(file);
    }
    if (lines)
        keep_newest(lines);
    shfree(search.files);
    hmfree(search.names);
    hmfree(search.functions);
    edge_lines_free(&search.lines);
    return lines;
}

static bool run_script(const char *const *words, Buffer *output, Error *error)
{
    AUTO_FREE char *script = paths_shipped("deploy/git/changes", error);
    if (!script)
        return false;
    Subprocess bash = {.folder = "/"};
    strlist_add(&bash.arguments, "bash");
    strlist_add(&bash.arguments, "%s", script);
    for (; *words; words++)
        strlist_add(&bash.arguments, "%s", *words);
    return subprocess_output(&bash, output, error);
}

bool changes_between(const char *old_folder, const char *new_folder, Buffer *diff, char ***files,
                     Error *error)
{
    if (!run_script(GIT_WORDS("between", old_folder, new_folder), diff, error))
        return fail_within(error, "cannot compare the two sources");
    for (Text rest = text_of_buffer(diff); rest.size > 0;) {
        Text line = text_split(&rest, '\n');
        if (take_prefix(&line, "file "))
            arrput(*files, text_copy(line));
    }
    return true;
}

/* A checkout here is read where it is, which spares a clone of all its history. */
static bool read_history(const TargetConfig *target, const char *tree, Buffer *diff)
{
    const Source *source = &target->source;
    Error none;
    /* The version of a checkout with changes is "v1.2-3-g0123abc-dirty". */
    const char *revision = source->commit ? source->commit : target->version;
    const char *changed_tree = source->commit ? "" : tree;
    if (path_is_folder(source->repository) &&
        run_script(GIT_WORDS("recent", source->repository, revision, changed_tree), diff, &none))
        return true;
    AUTO_FREE char *clone =
        source->commit ? repository_ask(source->repository,
                                        GIT_WORDS("rev-parse", "--absolute-git-dir"), &none)
                       : NULL;
    return clone && run_script(GIT_WORDS("recent", clone, revision, ""), diff, &none);
}

bool changes_write_recent(const TargetConfig *target, const Staging *staging, Error *error)
{
    if (!target->source.repository)
        return true;
    Staging own = *staging;
    AUTO_FREE char *scratch = string_format("%s/changes", staging->scratch);
    own.scratch = scratch;
    AUTO_FREE char *tree = source_unpack(&target->source, &own, error);
    AUTO_BUFFER Buffer diff = {0};
    ChangedLine *lines = tree && read_history(target, tree, &diff)
                             ? changes_locate(text_of_buffer(&diff), tree, staging->folder)
                             : NULL;
    bool ok = tree && (!lines || changed_lines_write(lines, staging->folder, error));
    changed_lines_free(lines);
    return ok;
}
