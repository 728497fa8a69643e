#include "worker/target/comparisons.h"

#include <capstone/capstone.h>
#include <string.h>

#include "common/containers.h"
#include "common/files.h"
#include "worker/driver/preload/module_table.h"
#include "worker/target/pc_table.h"

enum {
    /* How many instructions may lie between the parts of one comparison or switch. */
    REACH = 4,
    CASES_MAX = 256,
    /* Smaller numbers are tried all the time anyway. */
    TRIVIAL_NUMBER_MAX = 8,
    NEIGHBOURHOOD_BITS = 6,
};

typedef struct {
    uint64_t address;
    int64_t value;
} Constant;

/* Those of one function, by ComparedKind, in order of address. */
typedef struct {
    Constant *of_kind[2];
} Constants;

/* A run of edges that lie in one file. All but the segment is read on first use. */
typedef struct {
    Segment segment;
    bool is_read;
    ElfModule file;
    Function *functions;
    uint64_t *addresses; /* by edge */
    struct {
        uint64_t key;
        Constants value;
    } * decoded;
} Code;

struct Comparisons {
    const Build *build;
    Code *codes;
    csh decoder; /* 0 if there is none */
};

/* An immediate that a later instruction may use, and how many instructions ago it was seen. */
typedef struct {
    int64_t value;
    size_t age;
    x86_reg holder;
} Recent;

typedef struct {
    const ElfModule *file;
    Function function;
    bool has_fixed_addresses;
    Constants found;
    Recent added;  /* to a register, as `x - low <= high - low` does */
    Recent loaded; /* since no comparison takes an immediate of 64 bits */
    Recent bound;  /* of the last comparison, which may guard a jump table */
    int64_t first_case;
    uint64_t tables[X86_REG_ENDING]; /* the address that each register was last given */
} Scan;

static x86_reg whole_register(x86_reg part)
{
    static const x86_reg named[][3] = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AL},  {X86_REG_RBX, X86_REG_EBX, X86_REG_BL},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CL},  {X86_REG_RDX, X86_REG_EDX, X86_REG_DL},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SIL}, {X86_REG_RDI, X86_REG_EDI, X86_REG_DIL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BPL},
    };
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (part == named[i][1] || part == named[i][2])
            return named[i][0];
    if (part >= X86_REG_R8D && part <= X86_REG_R15D)
        return X86_REG_R8 + (part - X86_REG_R8D);
    return part >= X86_REG_R8B && part <= X86_REG_R15B ? X86_REG_R8 + (part - X86_REG_R8B) : part;
}

static bool is_held_by(const Recent *recent, const cs_x86_op *operand)
{
    return recent->age < REACH && operand->type == X86_OP_REG &&
           whole_register(operand->reg) == whole_register(recent->holder);
}

static void add_constant(Scan *scan, uint64_t address, int64_t value)
{
    if (value >= ' ' && value <= '~')
        arrput(scan->found.of_kind[COMPARED_CHARACTER], ((Constant){address, value}));
    bool is_pointer = scan->has_fixed_addresses && elf_module_bytes(scan->file, (uint64_t)value, 1);
    if ((value > TRIVIAL_NUMBER_MAX || value < -TRIVIAL_NUMBER_MAX) && !is_pointer)
        arrput(scan->found.of_kind[COMPARED_NUMBER], ((Constant){address, value}));
}

static void read_comparison(Scan *scan, uint64_t address, const cs_x86_op *left,
                            const cs_x86_op *right)
{
    if (right->type != X86_OP_IMM) {
        if (is_held_by(&scan->loaded, left) || is_held_by(&scan->loaded, right))
            add_constant(scan, address, scan->loaded.value);
        return;
    }
    /* Capstone does not extend the sign of an immediate of 32 bits. */
    int64_t value = right->size == sizeof(int32_t) ? (int32_t)right->imm : right->imm;
    scan->first_case = is_held_by(&scan->added, left) ? -scan->added.value : 0;
    scan->bound = (Recent){value};
    add_constant(scan, address, (int64_t)((uint64_t)scan->first_case + (uint64_t)value));
    if (scan->first_case != 0)
        add_constant(scan, address, scan->first_case);
}

/* The target that most entries have is that of `default`. */
static void read_jump_table(Scan *scan, uint64_t address, uint64_t table, size_t entry_size)
{
    if (scan->bound.age > (size_t)2 * REACH || (uint64_t)scan->bound.value >= CASES_MAX)
        return;
    size_t count = (size_t)scan->bound.value + 1;
    const uint8_t *entries = elf_module_bytes(scan->file, table, count * entry_size);
    for (size_t i = 0; entries && i < count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < count; j++)
            alike += memcmp(entries + i * entry_size, entries + j * entry_size, entry_size) == 0;
        if (alike <= count / 3 + 1)
            add_constant(scan, address, scan->first_case + (int64_t)i);
    }
}

static void read_instruction(Scan *scan, const cs_insn *decoded)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *first = x86->operands, *last = &x86->operands[MAX(x86->op_count, 1) - 1];
    bool has_immediate = first->type == X86_OP_REG && last->type == X86_OP_IMM;
    bool is_indexed = last->type == X86_OP_MEM && last->mem.index != X86_REG_INVALID;
    int64_t immediate = last->size == 1 ? (int8_t)last->imm : (int32_t)last->imm;
    scan->added.age++, scan->loaded.age++, scan->bound.age++;
    if (decoded->id == X86_INS_CMP)
        read_comparison(scan, decoded->address, first, last);
    else if (decoded->id == X86_INS_MOVABS && has_immediate)
        scan->loaded = (Recent){last->imm, 0, first->reg};
    else if ((decoded->id == X86_INS_ADD || decoded->id == X86_INS_SUB) && has_immediate)
        scan->added = (Recent){decoded->id == X86_INS_ADD ? immediate : -immediate, 0, first->reg};
    else if (decoded->id == X86_INS_LEA && last->mem.base == X86_REG_RIP)
        scan->tables[first->reg] = decoded->address + decoded->size + (uint64_t)last->mem.disp;
    else if (decoded->id == X86_INS_LEA && !is_indexed)
        scan->added = (Recent){last->mem.disp, 0, first->reg};
    else if (decoded->id == X86_INS_MOVSXD && is_indexed && last->mem.scale == sizeof(int32_t))
        read_jump_table(scan, decoded->address, scan->tables[last->mem.base], sizeof(int32_t));
    else if (decoded->id == X86_INS_JMP && is_indexed && last->mem.base == X86_REG_INVALID)
        read_jump_table(scan, decoded->address, (uint64_t)last->mem.disp, sizeof(uint64_t));
}

static Constants read_function(csh decoder, const ElfModule *file, Function function)
{
    GElf_Ehdr header;
    size_t size = function.end - function.start;
    const uint8_t *bytes = elf_module_bytes(file, function.start, size);
    if (!bytes || !gelf_getehdr(file->elf, &header) || header.e_machine != EM_X86_64)
        return (Constants){0};
    const Recent none = {.age = CASES_MAX};
    Scan scan = {file, function, header.e_type == ET_EXEC, .added = none, none, none};
    cs_insn *decoded = cs_malloc(decoder);
    for (uint64_t at = function.start; cs_disasm_iter(decoder, &bytes, &size, &at, decoded);)
        read_instruction(&scan, decoded);
    cs_free(decoded, 1);
    return scan.found;
}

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
        for (ptrdiff_t i = 0; i < hmlen(code->decoded); i++) {
            arrfree(code->decoded[i].value.of_kind[COMPARED_NUMBER]);
            arrfree(code->decoded[i].value.of_kind[COMPARED_CHARACTER]);
        }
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
    if (code->segment.kind == SEGMENT_COUNTERS)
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

static Constants constants_around(const Comparisons *comparisons, Code *code, uint64_t address)
{
    size_t before =
        count_until(code->functions, arrlenu(code->functions), sizeof(Function), address);
    if (before == 0 || address >= code->functions[before - 1].end)
        return (Constants){0};
    Function function = code->functions[before - 1];
    if (hmgeti(code->decoded, function.start) < 0) {
        Constants found = read_function(comparisons->decoder, &code->file, function);
        hmput(code->decoded, function.start, found);
    }
    return hmget(code->decoded, function.start);
}

bool comparisons_pick(Comparisons *comparisons, uint32_t edge, ComparedKind kind, Rng *rng,
                      int64_t *constant)
{
    array_each (code, comparisons->codes) {
        uint32_t index = edge - code->segment.first_edge;
        if (index >= code->segment.edge_count)
            continue;
        if (!code->is_read)
            read_code(comparisons->build, code);
        uint64_t address = index < arrlenu(code->addresses) ? code->addresses[index] : 0;
        const Constant *all = constants_around(comparisons, code, address).of_kind[kind];
        if (!all)
            return false;
        size_t middle = count_until(all, arrlenu(all), sizeof *all, address);
        size_t reach = (size_t)2 << rng_below(rng, NEIGHBOURHOOD_BITS);
        size_t first = middle - MIN(middle, reach);
        *constant = all[first + rng_below(rng, MIN(middle + reach, arrlenu(all)) - first)].value;
        return true;
    }
    return false;
}
