#include "worker/target/comparisons.h"

#include <stdlib.h>

#include "common/containers.h"
#include "common/files.h"
#include "worker/driver/preload/module_table.h"
#include "worker/target/comparison_scan.h"
#include "worker/target/pc_table.h"

enum { NEIGHBOURHOOD_BITS = 6, SITES_BESIDE = 24 };

/* A run of edges that lie in one file. All but the segment is read on first use. */
typedef struct {
    Segment segment;
    bool is_read;
    ElfModule file;
    Function *functions;
    uint64_t *addresses; /* by edge */
    struct {
        uint64_t key;
        ScannedFunction value;
    } * decoded;
} Code;

struct Comparisons {
    const Build *build;
    Code *codes;
    csh decoder; /* 0 if there is none */
};

static void read_module_table(Comparisons *comparisons)
{
    AUTO_FREE char *path = string_format("%s/" MODULE_TABLE_FILE, comparisons->build->folder);
    AUTO_BUFFER Buffer contents = {0};
    Error missing;
    if (!file_read(path, SIZE_MAX, &contents, &missing) || contents.size < sizeof(ModuleTable))
        return;
    const ModuleTable *table = (const ModuleTable *)contents.data;
    size_t room = contents.size - sizeof *table;
    if (table->segment_count > room / sizeof(Segment))
        return;
    const uint32_t *offsets = (const uint32_t *)(table->segments + table->segment_count);
    size_t blocks = (room - table->segment_count * sizeof(Segment)) / sizeof *offsets;
    for (uint32_t i = 0; i < table->segment_count; i++) {
        Code code = {table->segments[i]};
        size_t first = code.segment.first_edge - table->first_block;
        size_t end = code.segment.kind == SEGMENT_CODE ? first + code.segment.edge_count : 0;
        for (size_t block = first; block < MIN(end, blocks); block++)
            arrput(code.addresses, code.segment.address + offsets[block]);
        arrput(comparisons->codes, code);
    }
}

Comparisons *comparisons_new(const Build *build)
{
    Comparisons *comparisons = allocate(sizeof *comparisons);
    comparisons->build = build;
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &comparisons->decoder) != CS_ERR_OK)
        return comparisons;
    cs_option(comparisons->decoder, CS_OPT_DETAIL, CS_OPT_ON);
    if (build->protocol == PROTOCOL_LOOP)
        read_module_table(comparisons);
    if (build->protocol == PROTOCOL_DRIVER)
        arrput(comparisons->codes,
               ((Code){{"fast", .kind = SEGMENT_COUNTERS, .edge_count = build->edge_count}}));
    return comparisons;
}

void comparisons_free(Comparisons *comparisons)
{
    if (!comparisons)
        return;
    array_each (code, comparisons->codes) {
        for (ptrdiff_t i = 0; i < hmlen(code->decoded); i++)
            scanned_function_free(&code->decoded[i].value);
        hmfree(code->decoded);
        arrfree(code->addresses);
        arrfree(code->functions);
        elf_module_close(&code->file);
    }
    arrfree(comparisons->codes);
    cs_close(&comparisons->decoder);
    free(comparisons);
}

static void read_code(const Build *build, Code *code)
{
    AUTO_FREE char *path =
        string_format("%s/%.*s", build->folder, MODULE_PATH_SIZE, code->segment.path);
    code->is_read = true;
    if (!elf_module_open(&code->file, path, false))
        return;
    code->functions = blocks_find_functions(&code->file);
    GElf_Shdr counters;
    if (code->segment.kind != SEGMENT_COUNTERS ||
        !elf_module_section(&code->file, COUNTERS_SECTION, &counters))
        return;
    code->segment.address = counters.sh_addr;
    code->addresses = pc_table_read(&code->file);
}

/* How many of the elements, each of which begins with its address, lie at this one or before. */
static size_t count_until(const void *elements, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)elements + middle * size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where an edge is, and what its function compares. `code` is NULL if that is not known. */
typedef struct {
    const Code *code;
    uint64_t address;
    ScannedFunction function;
} Place;

static Place locate_in(const Comparisons *comparisons, Code *code, uint32_t index)
{
    if (!code->is_read)
        read_code(comparisons->build, code);
    uint64_t address = index < arrlenu(code->addresses) ? code->addresses[index] : 0;
    size_t before =
        count_until(code->functions, arrlenu(code->functions), sizeof(Function), address);
    if (before == 0 || address >= code->functions[before - 1].end)
        return (Place){0};
    Function function = code->functions[before - 1];
    if (hmgeti(code->decoded, function.start) < 0) {
        ScannedFunction found = comparisons_scan(comparisons->decoder, &code->file, function);
        hmput(code->decoded, function.start, found);
    }
    return (Place){code, address, hmget(code->decoded, function.start)};
}

static Place locate(const Comparisons *comparisons, uint32_t edge)
{
    array_each (code, comparisons->codes)
        if (edge - code->segment.first_edge < code->segment.edge_count)
            return locate_in(comparisons, code, edge - code->segment.first_edge);
    return (Place){0};
}

bool comparisons_pick(Comparisons *comparisons, uint32_t edge, ComparedKind kind, Rng *rng,
                      int64_t *constant)
{
    Place place = locate(comparisons, edge);
    const Constant *all = place.function.constants[kind];
    if (!all)
        return false;
    size_t middle = count_until(all, arrlenu(all), sizeof *all, place.address);
    size_t reach = (size_t)2 << rng_below(rng, NEIGHBOURHOOD_BITS);
    size_t first = middle - MIN(middle, reach);
    *constant = all[first + rng_below(rng, MIN(middle + reach, arrlenu(all)) - first)].value;
    return true;
}

static int compare_offsets(const void *left, const void *right)
{
    int64_t a = ((const CompareSite *)left)->tracepoint.offset;
    int64_t b = ((const CompareSite *)right)->tracepoint.offset;
    return (a > b) - (a < b);
}

CompareSite *comparisons_near(Comparisons *comparisons, const uint32_t *edges, size_t count)
{
    const Code *code = NULL;
    CompareSite *sites = NULL;
    struct {
        int64_t key;
    } *taken = NULL;
    for (size_t i = 0; i < count && arrlen(sites) + 2 * SITES_BESIDE <= TRACEPOINTS_MAX; i++) {
        Place place = locate(comparisons, edges[i]);
        const CompareSite *all = place.function.sites;
        if (!all || place.code->segment.kind != SEGMENT_COUNTERS || (code && place.code != code))
            continue;
        code = place.code;
        size_t middle = count_until(all, arrlenu(all), sizeof *all, place.address);
        size_t end = MIN(middle + SITES_BESIDE, arrlenu(all));
        for (size_t at = middle - MIN(middle, SITES_BESIDE); at < end; at++) {
            CompareSite site = all[at];
            site.tracepoint.edge = code->segment.first_edge;
            site.tracepoint.offset -= (int64_t)code->segment.address;
            if (hmgeti(taken, site.tracepoint.offset) >= 0)
                continue;
            hmputs(taken, (typeof(*taken)){site.tracepoint.offset});
            arrput(sites, site);
        }
    }
    hmfree(taken);
    if (sites)
        qsort(sites, arrlenu(sites), sizeof *sites, compare_offsets);
    return sites;
}
