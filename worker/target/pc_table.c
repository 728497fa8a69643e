/* Looking up each edge would walk a unit's debug information again and again. Instead the edges
 * are sorted by address, and each line and function marks those that lie in its range. */
#include "worker/target/pc_table.h"

#include <dwarf.h>
#include <inttypes.h>
#include <libiberty/demangle.h>

#include "common/containers.h"
#include "common/strlist.h"

typedef struct {
    uint64_t address;
    uint32_t index;
    int line;
    const char *folder; /* these three are borrowed */
    const char *file;
    const char *function;
} Edge;

/* What -fsanitize-coverage=pc-table makes. */
typedef struct {
    uint64_t address;
    uint64_t flags;
} TableRow;

/* In a library or a PIE, the loader fills in the table. An exported function goes by its symbol. */
static void relocate(Elf *elf, const GElf_Shdr *table, uint64_t *addresses)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *rows = elf_getdata(section, NULL);
        Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        GElf_Rela row;
        for (int i = 0; gelf_getrela(rows, i, &row); i++) {
            GElf_Sym symbol = {0};
            gelf_getsym(symbols, (int)GELF_R_SYM(row.r_info), &symbol);
            uint64_t index = (row.r_offset - table->sh_addr) / sizeof(TableRow);
            if (index < arrlenu(addresses))
                addresses[index] = symbol.st_value + (uint64_t)row.r_addend;
        }
    }
}

uint64_t *pc_table_read(const ElfModule *file)
{
    uint64_t *addresses = NULL;
    GElf_Shdr header;
    const Elf_Data *data = elf_getdata(elf_module_section(file, "__sancov_pcs", &header), NULL);
    for (size_t i = 0; data && data->d_buf && i < data->d_size / sizeof(TableRow); i++) {
        TableRow row;
        memcpy(&row, (const char *)data->d_buf + i * sizeof row, sizeof row);
        arrput(addresses, row.address);
    }
    if (addresses)
        relocate(file->elf, &header, addresses);
    return addresses;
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

static void mark_source(Edge *edges, Dwarf *dwarf)
{
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
        mark_lines(edges, &root);
        mark_functions(edges, &root);
    }
}

/* Takes over the name, and keeps it in `names`. */
static void mark_range(Edge *edges, Function range, char *name, char ***names)
{
    arrput(*names, name);
    for (size_t i = first_from(edges, range.start);
         i < arrlenu(edges) && edges[i].address < range.end; i++)
        edges[i].function = name;
}

static void mark_symbols(Edge *edges, Dwfl_Module *module, char ***names)
{
    for (int i = 0, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        /* Template arguments would make the table many times as long. */
        char *plain = cplus_demangle(name, DMGL_NO_OPTS);
        name = plain ? plain : name;
        mark_range(edges, (Function){start, start + symbol.st_size},
                   string_copy_part(name, strcspn(name, ".@<\t\n")), names);
        free(plain);
    }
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

void pc_table_describe(const ElfModule *file, const char *module, const Function *functions,
                       const uint64_t *addresses, Buffer *table)
{
    Edge *edges = NULL;
    array_each (address, addresses)
        arrput(edges, ((Edge){*address, (uint32_t)(address - addresses)}));
    if (!edges)
        return;
    char **names = NULL;
    qsort(edges, arrlenu(edges), sizeof *edges, by_address);
    array_each (function, functions)
        mark_range(edges, *function, string_format("%s+0x%" PRIx64, module, function->start),
                   &names);
    if (functions)
        mark_symbols(edges, file->module, &names);
    mark_source(edges, dwfl_module_getdwarf(file->module, &(Dwarf_Addr){0}));
    qsort(edges, arrlenu(edges), sizeof *edges, by_index);
    array_each (edge, edges) {
        if (edge->file)
            add_path(table, edge->folder, edge->file);
        buffer_printf(table, "%s\t%d\t%s\n", edge->file ? "" : module, edge->line,
                      edge->function ? edge->function : "?");
    }
    strings_free(names);
    arrfree(edges);
}
