/* Looking up each edge would walk a unit's debug information again and again. Instead the edges
 * are sorted by address, and each line and function marks those that lie in its range. */
#include "worker/target/pc_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "proto/records.h"

typedef struct {
    uint64_t address;
    uint32_t index;
    int line;
    const char *folder; /* these three belong to libdw */
    const char *file;
    const char *function;
} Edge;

/* What -fsanitize-coverage=pc-table makes: final as it is in the file, since nothing is PIE. */
typedef struct {
    uint64_t address;
    uint64_t flags;
} TableRow;

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && strcmp(name, wanted) == 0)
            return section;
    }
    return NULL;
}

static Edge *read_table(Elf *elf)
{
    Edge *edges = NULL;
    const Elf_Data *data = elf_getdata(find_section(elf, "__sancov_pcs", &(GElf_Shdr){0}), NULL);
    for (size_t i = 0; data && data->d_buf && i < data->d_size / sizeof(TableRow); i++) {
        TableRow row;
        memcpy(&row, (const char *)data->d_buf + i * sizeof row, sizeof row);
        arrput(edges, ((Edge){.address = row.address, .index = (uint32_t)i}));
    }
    return edges;
}

static int by_address(const void *left, const void *right)
{
    const Edge *a = left;
    const Edge *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static int by_index(const void *left, const void *right)
{
    const Edge *a = left;
    const Edge *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static size_t first_from(const Edge *edges, uint64_t address)
{
    size_t low = 0;
    for (size_t high = arrlenu(edges); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (edges[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct {
    Dwarf_Line *source;
    Dwarf_Addr address;
    int line;
    bool ends_sequence;
} LineRow;

static LineRow read_row(Dwarf_Lines *lines, size_t index)
{
    LineRow row = {.source = dwarf_onesrcline(lines, index)};
    dwarf_lineaddr(row.source, &row.address);
    dwarf_lineno(row.source, &row.line);
    dwarf_lineendsequence(row.source, &row.ends_sequence);
    return row;
}

/* A block often starts with code of no line, such as its counter's. Its edge then moves on to the
 * next code that has one. */
static void mark_lines(Edge *edges, Dwarf_Die *unit)
{
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(unit, &lines, &count) != 0)
        return;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    Dwarf_Addr start = UINT64_MAX;
    for (size_t i = 0; i + 1 < count; i++) {
        LineRow row = read_row(lines, i);
        start = row.ends_sequence ? UINT64_MAX : MIN(start, row.address);
        if (row.ends_sequence || row.line == 0)
            continue;
        Dwarf_Addr end = read_row(lines, i + 1).address;
        if (end == row.address)
            continue;
        for (size_t j = first_from(edges, start); j < arrlenu(edges) && edges[j].address < end;
             j++) {
            edges[j].address = MAX(edges[j].address, row.address);
            edges[j].line = row.line;
            edges[j].folder = folder;
            edges[j].file = dwarf_linesrc(row.source, NULL, NULL);
        }
        start = UINT64_MAX;
    }
}

static void mark_function(Edge *edges, Dwarf_Die *function)
{
    const char *name = dwarf_diename(function);
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;)
        for (size_t i = first_from(edges, start); i < arrlenu(edges) && edges[i].address < end; i++)
            edges[i].function = name;
}

/* An inlined function comes after the one around it, and so prevails. */
static void mark_functions(Edge *edges, Dwarf_Die *parent)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            mark_function(edges, &child);
        mark_functions(edges, &child);
    }
}

static void locate(Edge *edges, Dwarf *dwarf)
{
    qsort(edges, arrlenu(edges), sizeof *edges, by_address);
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
        mark_lines(edges, &root);
        mark_functions(edges, &root);
    }
    qsort(edges, arrlenu(edges), sizeof *edges, by_index);
}

/* The source's root is "." in the debug information. A name that starts with neither that nor a
 * slash is relative to the folder that the compiler ran in. */
static void add_path(Buffer *table, const char *folder, const char *file)
{
    if (file[0] == '/' || strncmp(file, "./", 2) == 0 || !folder)
        folder = "";
    char **parts = NULL;
    strlist_split(&parts, folder, "/");
    strlist_split(&parts, file, "/");
    char **kept = NULL;
    array_each (part, parts) {
        if (strcmp(*part, "..") == 0 && arrlen(kept) > 0 && strcmp(arrlast(kept), "..") != 0)
            (void)arrpop(kept);
        else if (strcmp(*part, ".") != 0)
            arrput(kept, *part);
    }
    char *path = strlist_join(kept, "/");
    buffer_printf(table, "%s%s", file[0] == '/' || folder[0] == '/' ? "/" : "", path);
    free(path);
    arrfree(kept);
    strings_free(parts);
}

static void print_edges(const Edge *edges, Buffer *table)
{
    array_each (edge, edges) {
        add_path(table, edge->folder, edge->file ? edge->file : "?");
        buffer_printf(table, "\t%d\t%s\n", edge->line, edge->function ? edge->function : "?");
    }
}

bool pc_table_describe(const char *binary, Buffer *table, uint32_t *count, Error *error)
{
    int descriptor = open(binary, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(error, "cannot read %s", binary);
    Dwarf *dwarf = dwarf_begin(descriptor, DWARF_C_READ);
    Edge *edges = dwarf ? read_table(dwarf_getelf(dwarf)) : NULL;
    *count = (uint32_t)arrlenu(edges);
    if (!dwarf) {
        fail(error, "cannot read the debug information of %s: %s", binary, dwarf_errmsg(-1));
    } else if (!edges) {
        fail(error,
             "the fast binary has no coverage; its recipe must compile with $CC and $CFLAGS");
    } else {
        locate(edges, dwarf);
        print_edges(edges, table);
    }
    arrfree(edges);
    dwarf_end(dwarf);
    close(descriptor);
    return *count > 0;
}

uint32_t pc_table_count_guards(const char *binary)
{
    int descriptor = open(binary, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    GElf_Shdr header;
    uint64_t size = find_section(elf, "__sancov_guards", &header) ? header.sh_size : 0;
    elf_end(elf);
    close(descriptor);
    return (uint32_t)MIN(size / sizeof(uint32_t), EDGES_MAX);
}
