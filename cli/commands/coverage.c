#include "cli/api_client.h"
#include "cli/output/format.h"
#include "cli/output/table.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/shell_word.h"
#include "common/text.h"
#include "worker/target/target.h"

static const Flag LCOV_FLAG = {"--lcov", FLAG_TEXT, "FILE", "write a trace for genhtml instead"};
static const Flag SOURCE_FLAG = {"--source", FLAG_TEXT, "DIR",
                                 "the source for --lcov (default: the target's, unpacked)"};

static void add_row(Table *table, const json_t *part, const char *name)
{
    uint64_t edges = member_count(part, "edges"), total = member_count(part, "edges_total");
    AUTO_FREE char *share =
        string_format("%5.1f%%", total > 0 ? 100.0 * (double)edges / (double)total : 0);
    AUTO_FREE char *unreached = string_format("%9s", format_count(total - MIN(edges, total)).text);
    AUTO_FREE char *reached = string_format("%7s", format_count(edges).text);
    table_add(table, unreached);
    table_add(table, reached);
    table_add(table, share);
    table_add(table, name);
}

static void print_table(const json_t *coverage)
{
    static const char *const headings[] = {"UNREACHED", "REACHED", " SHARE", "FILE"};
    Table table = {COUNT_OF(headings)};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add(&table, headings[i]);
    const json_t *files = json_object_get(coverage, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        add_row(&table, json_array_get(files, i), member_text(json_array_get(files, i), "file"));
    add_row(&table, coverage, "(all edges)");
    table_print(&table);
}

static int by_unreached(const void *left, const void *right)
{
    const json_t *one = *(json_t *const *)left, *other = *(json_t *const *)right;
    double more = (member_number(other, "edges_total") - member_number(other, "edges")) -
                  (member_number(one, "edges_total") - member_number(one, "edges"));
    return more != 0 ? (more > 0) - (more < 0)
                     : strcmp(member_text(one, "file"), member_text(other, "file"));
}

/* The files are read in order of name, which a running campaign cannot change between pages. */
static void sort_files(json_t *coverage)
{
    json_t *files = json_object_get(coverage, "files"), *sorted = json_array();
    size_t count = json_array_size(files);
    AUTO_FREE json_t **order = allocate((count + 1) * sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = json_array_get(files, i);
    qsort(order, count, sizeof *order, by_unreached);
    for (size_t i = 0; i < count; i++)
        json_array_append(sorted, order[i]);
    json_object_set_new(coverage, "files", sorted);
}

static json_t *read_files(const Arguments *arguments, const json_t *campaign, Error *error)
{
    json_auto_t *coverage =
        read_part(arguments, campaign, "coverage", json_pack("{ss}", "sort", "name"), error);
    if (!coverage || json_array_size(json_object_get(coverage, "files")) > 0)
        return json_incref(coverage);
    fail(error,
         "'%s' has no coverage by file: only a target with a driver has a table from edges to "
         "source lines",
         member_text(campaign, "name"));
    return NULL;
}

static char *find_source(const Arguments *arguments, const json_t *campaign, Error *error)
{
    const char *given = flag_text(arguments, &SOURCE_FLAG);
    const char *commit = json_string_value(json_object_get(campaign, "commit"));
    char *folder = given ? realpath(given, NULL)
                         : target_source(member_text(campaign, "target"),
                                         member_text(campaign, "version"), commit, error);
    if (!folder && given)
        fail_errno(error, "cannot open %s", given);
    else if (!folder)
        fail(error, "cannot find the source that genhtml needs: %s; name it with --source",
             error->message);
    return folder;
}

typedef struct {
    Buffer trace;
    uint64_t kept, missing;
} Placed;

/* genhtml gives up at a file that it cannot read, such as one that the build generated. */
static Placed place_files(Text trace, const char *source)
{
    static const char start[] = "SF:";
    Placed placed = {0};
    bool keeps = false;
    while (trace.size > 0) {
        Text line = text_split(&trace, '\n');
        if (line.size > strlen(start) && memcmp(line.bytes, start, strlen(start)) == 0) {
            Text name = text_after(line, strlen(start));
            AUTO_FREE char *path = string_format("%s/%.*s", source, (int)name.size, name.bytes);
            keeps = file_exists(path);
            ++*(keeps ? &placed.kept : &placed.missing);
            if (keeps)
                buffer_printf(&placed.trace, "%s%s\n", start, path);
        } else if (keeps) {
            buffer_printf(&placed.trace, "%.*s\n", (int)line.size, line.bytes);
        }
    }
    return placed;
}

static bool write_trace(const char *path, const Placed *placed, const char *source, Error *error)
{
    if (placed->kept == 0)
        return fail(error, "%s holds none of the build's files; name their root with --source",
                    source);
    if (!file_write(path, placed->trace.data, placed->trace.size, 0644, error))
        return false;
    if (placed->missing > 0)
        log_line(LOG_PROGRESS, "left out %s that the source lacks: generated, or the system's",
                 format_amount(placed->missing, "file", "files").text);
    AUTO_BUFFER Buffer word = {0};
    add_shell_word(&word, path);
    printf("Wrote the coverage of %s. To see it: genhtml %s -o coverage\n",
           format_amount(placed->kept, "file", "files").text, word.data);
    return true;
}

static bool write_lcov(const Arguments *arguments, const json_t *campaign, Error *error)
{
    AUTO_BUFFER Buffer trace = {0};
    AUTO_FREE char *source = find_source(arguments, campaign, error);
    bool ok = source && read_text_part(arguments, campaign, "coverage/lcov", &trace, error);
    if (ok) {
        Placed placed = place_files(text_of_buffer(&trace), source);
        ok = write_trace(flag_text(arguments, &LCOV_FLAG), &placed, source, error);
        buffer_free(&placed.trace);
    }
    return ok;
}

static ExitStatus show_coverage(const Arguments *arguments, Error *error)
{
    bool wants_trace = flag_given(arguments, &LCOV_FLAG);
    if (flag_given(arguments, wants_trace ? &JSON_FLAG : &SOURCE_FLAG)) {
        fail(error, "%s", wants_trace ? "choose either --lcov or --json" : "--source needs --lcov");
        return EXIT_USAGE;
    }
    json_auto_t *campaign = NULL;
    ExitStatus status = read_one_campaign(arguments, &campaign, error);
    if (status != EXIT_DONE)
        return status;
    json_auto_t *coverage = read_files(arguments, campaign, error);
    if (!coverage)
        return EXIT_FAILED;
    if (wants_trace)
        return write_lcov(arguments, campaign, error) ? EXIT_DONE : EXIT_FAILED;
    sort_files(coverage);
    if (flag_given(arguments, &JSON_FLAG))
        print_json_list("files", json_object_get(coverage, "files"), false);
    else
        print_table(coverage);
    return EXIT_DONE;
}

const Command COVERAGE_COMMAND = {
    .name = "coverage",
    .summary = "Show the edges reached in each source file, the most unreached first",
    .details = "In the lcov trace a line's count is how many of its edges were reached, not how\n"
               "often. Lines on which no edge starts have no count.\n",
    .example = "specular coverage --lcov mruby.info",
    .flags = FLAGS(&LCOV_FLAG, &SOURCE_FLAG, &JSON_FLAG, READER_FLAGS),
    .run = show_coverage,
};
