#include "worker/target/edge_table.h"

#include <fts.h>
#include <stdio.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "proto/records.h"
#include "worker/driver/preload/module_table.h"
#include "worker/target/elf_file.h"
#include "worker/target/extension.h"
#include "worker/target/pc_table.h"

#define GUARDS "__sancov_guards"

typedef struct {
    const char *folder;
    Buffer lines; /* of edges.tsv */
    uint32_t count;
    Segment *segments; /* growable */
    uint32_t *offsets; /* the same */
} EdgeTable;

static bool open_in_build(const EdgeTable *table, const char *name, ElfModule *file)
{
    char *path = string_format("%s/%s", table->folder, name);
    bool is_open = elf_module_open(file, path, true);
    free(path);
    return is_open;
}

static bool describe_driver(EdgeTable *table, Error *error)
{
    ElfModule file;
    bool has_lines = open_in_build(table, variant_name(VARIANT_FAST), &file) &&
                     dwfl_module_getdwarf(file.module, &(Dwarf_Addr){0});
    uint64_t *addresses = has_lines ? pc_table_read(&file) : NULL;
    table->count = (uint32_t)arrlenu(addresses);
    if (addresses)
        pc_table_describe(&file, "?", NULL, addresses, &table->lines);
    else if (has_lines)
        fail(error,
             "the fast binary has no coverage; its recipe must compile with $CC and $CFLAGS");
    else
        fail(error, "cannot read the debug information of the fast binary: %s", dwfl_errmsg(-1));
    arrfree(addresses);
    elf_module_close(&file);
    return table->count > 0;
}

static bool has_interpreter(const ElfModule *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

static bool has_asan(const ElfModule *file)
{
    GElf_Shdr names;
    const Elf_Data *data = elf_getdata(elf_module_section(file, ".dynstr", &names), NULL);
    return data && data->d_buf &&
           memmem(data->d_buf, data->d_size, "__asan_init", sizeof "__asan_init");
}

static bool is_library(const EdgeTable *table, const char *name)
{
    ElfModule file;
    GElf_Ehdr header;
    bool is_one = open_in_build(table, name, &file) && gelf_getehdr(file.elf, &header) &&
                  header.e_type == ET_DYN && (!has_interpreter(&file) || strstr(name, ".so")) &&
                  !has_asan(&file);
    elf_module_close(&file);
    return is_one;
}

/* Their paths in the folder, in order. */
static char **find_libraries(const EdgeTable *table, const char *within)
{
    char **names = NULL;
    char *root = string_format("%s/%s", table->folder, within);
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        const char *name = entry->fts_path + strlen(table->folder) + 1;
        if (entry->fts_info == FTS_F && strlen(name) < MODULE_PATH_SIZE && is_library(table, name))
            strlist_add(&names, "%s", name);
    }
    if (walk)
        fts_close(walk);
    free(root);
    strlist_sort(names);
    return names;
}

static Segment segment_of(const ElfModule *file, const char *name)
{
    Segment segment;
    memset(&segment, 0, sizeof segment); /* Its padding is part of the build's hash. */
    snprintf(segment.path, sizeof segment.path, "%s", name);
    const unsigned char *id;
    int size = dwfl_module_build_id(file->module, &id, &(GElf_Addr){0});
    if (size > 0)
        memcpy(segment.build_id, id, MIN((size_t)size, sizeof segment.build_id));
    return segment;
}

/* A library is often there under several names. */
static bool is_copy(const EdgeTable *table, const Segment *segment)
{
    static const uint8_t none[BUILD_ID_SIZE];
    array_each (other, table->segments)
        if (memcmp(other->build_id, segment->build_id, BUILD_ID_SIZE) == 0)
            return memcmp(none, segment->build_id, BUILD_ID_SIZE) != 0;
    return false;
}

static void add_segment(EdgeTable *table, Segment *segment, size_t edge_count)
{
    segment->first_edge = table->count;
    segment->edge_count = (uint32_t)edge_count;
    table->count += segment->edge_count;
    if (edge_count > 0)
        memcpy(arraddnptr(table->segments, 1), segment, sizeof *segment);
}

static void add_counters(EdgeTable *table, const ElfModule *file, Segment *segment)
{
    GElf_Shdr counters;
    elf_module_section(file, COUNTERS_SECTION, &counters);
    uint64_t *addresses = pc_table_read(file);
    /* Without the table of addresses, the edges only lack their lines. */
    if (arrlenu(addresses) != counters.sh_size && counters.sh_size <= EDGES_MAX) {
        array_clear(addresses);
        while (arrlenu(addresses) < counters.sh_size)
            arrput(addresses, 0);
    }
    segment->kind = SEGMENT_COUNTERS;
    segment->address = counters.sh_addr;
    add_segment(table, segment, segment->size = counters.sh_size);
    pc_table_describe(file, basename(segment->path), NULL, addresses, &table->lines);
    arrfree(addresses);
}

static void add_blocks(EdgeTable *table, const ElfModule *file, Segment *segment)
{
    Function *functions = blocks_find_functions(file);
    uint64_t *blocks = blocks_find(file, functions), *in_code = NULL;
    GElf_Phdr code;
    for (int i = 0; gelf_getphdr(file->elf, i, &code); i++) {
        if (code.p_type != PT_LOAD || code.p_flags != (PF_R | PF_X))
            continue;
        size_t before = arrlenu(in_code);
        array_each (block, blocks) {
            if (*block - code.p_vaddr < code.p_filesz) {
                arrput(in_code, *block);
                arrput(table->offsets, (uint32_t)(*block - code.p_vaddr));
            }
        }
        segment->kind = SEGMENT_CODE;
        segment->address = code.p_vaddr;
        segment->size = code.p_filesz;
        add_segment(table, segment, arrlenu(in_code) - before);
    }
    pc_table_describe(file, basename(segment->path), functions, in_code, &table->lines);
    arrfree(in_code);
    arrfree(blocks);
    arrfree(functions);
}

static void add_modules(EdgeTable *table, char **names, bool with_counters)
{
    array_each (name, names) {
        ElfModule file;
        if (!open_in_build(table, *name, &file))
            continue;
        Segment segment = segment_of(&file, *name);
        bool has_counters = elf_module_section(&file, COUNTERS_SECTION, &(GElf_Shdr){0});
        if (has_counters == with_counters && !is_copy(table, &segment))
            (has_counters ? add_counters : add_blocks)(table, &file, &segment);
        elf_module_close(&file);
    }
}

static bool write_in_build(const EdgeTable *table, const char *name, const Buffer *contents,
                           Error *error)
{
    char *path = string_format("%s/%s", table->folder, name);
    bool ok = file_write(path, contents->data, contents->size, 0644, error);
    free(path);
    return ok;
}

static bool write_module_table(const EdgeTable *table, uint32_t first_block, Error *error)
{
    if (table->count > EDGES_MAX || arrlen(table->segments) > SEGMENTS_MAX)
        return fail(error, "it has %u edges in %td modules, and at most %d in %d can be followed",
                    table->count, arrlen(table->segments), EDGES_MAX, SEGMENTS_MAX);
    ModuleTable header;
    memset(&header, 0, sizeof header);
    header.edge_count = table->count;
    header.first_block = first_block;
    header.segment_count = (uint32_t)arrlenu(table->segments);
    Buffer contents = {0};
    buffer_add(&contents, &header, sizeof header);
    buffer_add(&contents, table->segments, arrlenu(table->segments) * sizeof *table->segments);
    buffer_add(&contents, table->offsets, arrlenu(table->offsets) * sizeof *table->offsets);
    bool ok = write_in_build(table, MODULE_TABLE_FILE, &contents, error);
    buffer_free(&contents);
    return ok;
}

static bool describe_modules(EdgeTable *table, Error *error)
{
    ElfModule file;
    const char *executable = variant_name(VARIANT_FAST);
    if (!open_in_build(table, executable, &file) &&
        !open_in_build(table, executable = SOLE_BINARY, &file))
        return fail(error, "its binary is no ELF executable; if it is a script that starts the "
                           "interpreter, name the interpreter itself");
    bool is_dynamic = has_interpreter(&file);
    elf_module_close(&file);
    if (!is_dynamic)
        return fail(error,
                    "its binary is linked statically, so Specular's runtime cannot be loaded "
                    "into it; use one that is linked without -static");

    char **names = find_libraries(table, EXTENSION_FOLDER);
    if (!names) {
        names = find_libraries(table, "root");
        arrins(names, 0, string_copy(executable));
    }
    add_modules(table, names, true);
    uint32_t first_block = table->count;
    add_modules(table, names, false);
    strings_free(names);
    return write_module_table(table, first_block, error);
}

/* An engine with coverage may have some of it in a library of its own. The runtime gets a table
 * without edges, and none if it cannot be loaded. */
static bool describe_guards(EdgeTable *table, Error *error)
{
    char **paths = NULL;
    AUTO_FREE char *runtime = string_format("%s/runtime", table->folder);
    strlist_add(&paths, "%s/" SOLE_BINARY, table->folder);
    strlist_from_folder(&paths, runtime, "*.so*");
    uint32_t count = 0;
    array_each (path, paths) {
        ElfModule file;
        GElf_Shdr guards;
        if (elf_module_open(&file, *path, false) && elf_module_section(&file, GUARDS, &guards)) {
            Segment segment = segment_of(&file, *path + strlen(table->folder) + 1);
            segment.kind = SEGMENT_GUARDS;
            segment.address = guards.sh_addr;
            segment.size = guards.sh_size;
            memcpy(arraddnptr(table->segments, 1), &segment, sizeof segment);
            count += (uint32_t)MIN(guards.sh_size / sizeof(uint32_t), EDGES_MAX);
        }
        elf_module_close(&file);
    }
    bool ok = count == 0 || elf_file_kind(paths[0]) != ELF_FILE_DYNAMIC ||
              write_module_table(table, 0, error);
    table->count = count;
    strings_free(paths);
    return ok;
}

bool edge_table_write(const char *folder, Protocol protocol, uint32_t *count, Error *error)
{
    EdgeTable table = {folder};
    bool ok = (protocol != PROTOCOL_REPRL || describe_guards(&table, error)) &&
              (protocol != PROTOCOL_DRIVER || describe_driver(&table, error)) &&
              (protocol != PROTOCOL_LOOP || describe_modules(&table, error)) &&
              write_in_build(&table, "edges.tsv", &table.lines, error);
    *count = table.count;
    buffer_free(&table.lines);
    arrfree(table.segments);
    arrfree(table.offsets);
    return ok;
}
