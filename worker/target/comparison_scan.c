#include "worker/target/comparison_scan.h"

#include <string.h>
#include <sys/param.h>

#include "common/containers.h"

enum {
    /* How many instructions may lie between the parts of one comparison or switch. */
    REACH = 4,
    /* Smaller numbers are tried all the time anyway. */
    TRIVIAL_NUMBER_MAX = 8,
};

/* An immediate that a later instruction may use, and how many instructions ago it was seen. */
typedef struct {
    int64_t value;
    size_t age;
    x86_reg holder;
} Recent;

typedef struct {
    const ElfModule *file;
    bool has_fixed_addresses;
    ScannedFunction found;
    Recent added;  /* to a register, as `x - low <= high - low` does */
    Recent loaded; /* since no comparison takes an immediate of 64 bits */
    Recent bound;  /* of the last comparison, which may guard a jump table */
    int64_t first_case;
    uint64_t tables[X86_REG_ENDING]; /* the address that each register was last given */
} Scan;

/* NO_REGISTER if it is not the low part of a general one. */
static uint8_t number_of(x86_reg part)
{
#define PARTS(whole, double_word, word, byte)                                                      \
    {                                                                                              \
        X86_REG_##whole, X86_REG_##double_word, X86_REG_##word, X86_REG_##byte                     \
    }
#define NUMBERED(whole) PARTS(whole, whole##D, whole##W, whole##B)
    static const x86_reg registers[][4] = {
        NUMBERED(R8),
        NUMBERED(R9),
        NUMBERED(R10),
        NUMBERED(R11),
        NUMBERED(R12),
        NUMBERED(R13),
        NUMBERED(R14),
        NUMBERED(R15),
        PARTS(RDI, EDI, DI, DIL),
        PARTS(RSI, ESI, SI, SIL),
        PARTS(RBP, EBP, BP, BPL),
        PARTS(RBX, EBX, BX, BL),
        PARTS(RDX, EDX, DX, DL),
        PARTS(RAX, EAX, AX, AL),
        PARTS(RCX, ECX, CX, CL),
        PARTS(RSP, ESP, SP, SPL),
        PARTS(RIP, RIP, RIP, RIP),
    };
    for (size_t number = 0; number < COUNT_OF(registers); number++)
        for (size_t i = 0; i < COUNT_OF(registers[number]); i++)
            if (part == registers[number][i])
                return (uint8_t)number;
    return NO_REGISTER;
}

static bool is_held_by(const Recent *recent, const cs_x86_op *operand)
{
    return recent->age < REACH && operand->type == X86_OP_REG &&
           number_of(operand->reg) == number_of(recent->holder);
}

static void add_constant(Scan *scan, uint64_t address, int64_t value)
{
    if (value >= ' ' && value <= '~')
        arrput(scan->found.constants[COMPARED_CHARACTER], ((Constant){address, value}));
    bool is_pointer = scan->has_fixed_addresses && elf_module_bytes(scan->file, (uint64_t)value, 1);
    if ((value > TRIVIAL_NUMBER_MAX || value < -TRIVIAL_NUMBER_MAX) && !is_pointer)
        arrput(scan->found.constants[COMPARED_NUMBER], ((Constant){address, value}));
}

/* Returns false if the runtime could not read it. */
static bool describe_operand(const cs_x86_op *operand, TracedOperand *traced)
{
    const x86_op_mem *memory = &operand->mem;
    if (operand->type == X86_OP_IMM)
        *traced = (TracedOperand){operand->imm, NO_REGISTER, NO_REGISTER};
    else if (operand->type == X86_OP_REG)
        *traced = (TracedOperand){0, number_of(operand->reg), NO_REGISTER};
    else
        *traced = (TracedOperand){memory->disp, number_of(memory->base), number_of(memory->index),
                                  (uint8_t)memory->scale, true};
    return operand->type == X86_OP_MEM ? memory->segment == X86_REG_INVALID
                                       : operand->type == X86_OP_IMM || traced->base != NO_REGISTER;
}

static void add_site(Scan *scan, const cs_insn *decoded)
{
    const cs_x86_op *operands = decoded->detail->x86.operands;
    Tracepoint point = {(int64_t)decoded->address, 0, (uint8_t)decoded->size, operands->size};
    if (decoded->detail->x86.addr_size == sizeof(uint64_t) &&
        describe_operand(&operands[0], &point.operands[0]) &&
        describe_operand(&operands[1], &point.operands[1]))
        arrput(scan->found.sites, (CompareSite){point});
}

static void read_comparison(Scan *scan, const cs_insn *decoded)
{
    const cs_x86_op *left = decoded->detail->x86.operands, *right = left + 1;
    uint64_t address = decoded->address;
    add_site(scan, decoded);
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
        if (alike > count / 3 + 1)
            continue;
        add_constant(scan, address, scan->first_case + (int64_t)i);
        if (scan->found.sites)
            setbit(arrlast(scan->found.sites).cases, i);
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
        read_comparison(scan, decoded);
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

ScannedFunction comparisons_scan(csh decoder, const ElfModule *file, Function function)
{
    GElf_Ehdr header;
    size_t size = function.end - function.start;
    const uint8_t *bytes = elf_module_bytes(file, function.start, size);
    if (!bytes || !gelf_getehdr(file->elf, &header) || header.e_machine != EM_X86_64)
        return (ScannedFunction){0};
    const Recent none = {.age = CASES_MAX};
    Scan scan = {file, header.e_type == ET_EXEC, .added = none, none, none};
    cs_insn *decoded = cs_malloc(decoder);
    for (uint64_t at = function.start; cs_disasm_iter(decoder, &bytes, &size, &at, decoded);)
        read_instruction(&scan, decoded);
    cs_free(decoded, 1);
    return scan.found;
}

void scanned_function_free(ScannedFunction *scanned)
{
    arrfree(scanned->constants[COMPARED_NUMBER]);
    arrfree(scanned->constants[COMPARED_CHARACTER]);
    arrfree(scanned->sites);
}
