/* A breakpoint inside an instruction or in data would make false crashes. So a function counts only
 * if it decodes from its first byte to its last, and all its jumps land on instructions; and in it,
 * only what its entry leads to. Of any other, such as assembly with tables in it, only the entry is
 * a block. */
#include "worker/target/blocks.h"

#include <capstone/capstone.h>
#include <dwarf.h>
#include <string.h>

#include "common/containers.h"

enum { INT3 = 0xcc };

typedef enum { FLOW_ON, FLOW_PADDING, FLOW_BRANCH, FLOW_JUMP, FLOW_INDIRECT, FLOW_END } Flow;

typedef struct {
    uint64_t address;
    uint64_t target; /* of a branch or a jump; otherwise what may be a jump table, or 0 */
    Flow flow;
    bool is_reached;
} MachineInstruction;

typedef struct {
    const ElfModule *file;
    csh decoder;
    cs_insn *decoded;
    Function function;
    MachineInstruction *code; /* the function's */
    uint64_t *pending;        /* blocks of the function that are yet to be followed */
    uint64_t *blocks;
} BlockSearch;

static bool read_numbers(const ElfModule *file, uint64_t address, void *numbers, size_t size)
{
    const uint8_t *bytes = elf_module_bytes(file, address, size);
    return bytes && memcpy(numbers, bytes, size);
}

/* .eh_frame_hdr, as every linker writes it, is three words and then a row for each function. */
static void read_index(const ElfModule *file, uint64_t index, Function **functions)
{
    struct {
        uint8_t version, frame_encoding, count_encoding, row_encoding;
        int32_t frames;
        uint32_t count;
    } header;
    struct {
        int32_t function, description;
    } row;
    struct {
        uint32_t length, common;
        int32_t function;
        uint32_t size;
    } description;
    if (!read_numbers(file, index, &header, sizeof header) ||
        header.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    for (uint32_t i = 0;
         i < header.count &&
         read_numbers(file, index + sizeof header + i * sizeof row, &row, sizeof row);
         i++) {
        uint64_t start = index + (uint64_t)row.function, at = index + (uint64_t)row.description;
        /* The two agree only if the description has the usual encoding. */
        if (read_numbers(file, at, &description, sizeof description) &&
            at + offsetof(typeof(description), function) + (uint64_t)description.function == start)
            arrput(*functions, ((Function){start, start + description.size}));
    }
}

/* It also orders instructions and functions, which begin with their addresses. */
static int by_address(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

Function *blocks_find_functions(const ElfModule *file)
{
    Function *functions = NULL;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            read_index(file, segment.p_vaddr, &functions);
    uint64_t described = 0;
    array_each (function, functions)
        described += function->end - function->start;
    GElf_Shdr text;
    if (elf_module_section(file, ".text", &text) && described >= text.sh_size / 2)
        return functions;

    for (int i = 0, count = dwfl_module_getsymtab(file->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        if (dwfl_module_getsym_info(file->module, i, &symbol, &start, NULL, NULL, NULL) &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
            arrput(functions, ((Function){start, start + symbol.st_size}));
    }
    if (functions)
        qsort(functions, arrlenu(functions), sizeof *functions, by_address);
    return functions;
}

/* The address in a memory operand, less any register but the instruction pointer. */
static uint64_t address_in(const cs_insn *decoded, const cs_x86_op *operand)
{
    uint64_t base = operand->mem.base == X86_REG_RIP ? decoded->address + decoded->size : 0;
    return operand->type == X86_OP_MEM ? base + (uint64_t)operand->mem.disp : 0;
}

static MachineInstruction classify(csh decoder, const cs_insn *decoded)
{
    uint64_t address = decoded->address;
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *last = &x86->operands[MAX(x86->op_count, 1) - 1];
    bool reads_by_rip = last->type == X86_OP_MEM && last->mem.base == X86_REG_RIP;
    if (decoded->id != X86_INS_CALL && cs_insn_group(decoder, decoded, CS_GRP_BRANCH_RELATIVE))
        return (MachineInstruction){address, (uint64_t)last->imm,
                                    decoded->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH};
    switch (decoded->id) {
    case X86_INS_JMP: /* By way of one fixed pointer, it is a tail call. */
        return reads_by_rip
                   ? (MachineInstruction){address, .flow = FLOW_END}
                   : (MachineInstruction){address, address_in(decoded, last), FLOW_INDIRECT};
    case X86_INS_LEA:
        return (MachineInstruction){address, reads_by_rip ? address_in(decoded, last) : 0};
    case X86_INS_NOP:
        return (MachineInstruction){address, .flow = FLOW_PADDING};
    case X86_INS_RET:
    case X86_INS_UD2:
    case X86_INS_HLT:
    case X86_INS_INT3:
        return (MachineInstruction){address, .flow = FLOW_END};
    default:
        return (MachineInstruction){address};
    }
}

static MachineInstruction *instruction_at(const BlockSearch *search, uint64_t address)
{
    return bsearch(&address, search->code, arrlenu(search->code), sizeof *search->code, by_address);
}

static bool is_direct(const MachineInstruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static bool decode(BlockSearch *search)
{
    Function function = search->function;
    size_t size = function.end - function.start;
    const uint8_t *bytes = elf_module_bytes(search->file, function.start, size);
    if (!bytes || size == 0)
        return false;
    array_clear(search->code);
    for (uint64_t at = function.start; size > 0;) {
        if (!cs_disasm_iter(search->decoder, &bytes, &size, &at, search->decoded))
            return false;
        arrput(search->code, classify(search->decoder, search->decoded));
    }
    array_each (instruction, search->code)
        if (is_direct(instruction) && instruction->target >= function.start &&
            instruction->target < function.end && !instruction_at(search, instruction->target))
            return false;
    return true;
}

/* Its entries are offsets from its start, or addresses if the jump itself names it. Nothing says
 * how many there are, but one too many can only split a block. */
static void add_jump_table(BlockSearch *search, uint64_t table, bool is_absolute)
{
    size_t size = is_absolute ? sizeof(uint64_t) : sizeof(int32_t);
    for (uint64_t at = table, entry = 0; read_numbers(search->file, at, &entry, size); at += size) {
        uint64_t target = is_absolute ? entry : table + (uint64_t)(int32_t)entry;
        if (!instruction_at(search, target))
            return;
        arrput(search->pending, target);
    }
}

/* The tables give the cases that the one before falls into. Any other case, like the label of a
 * computed goto, comes after an instruction that does not go on. */
static void add_indirect_targets(BlockSearch *search)
{
    bool follows_end = false;
    array_each (instruction, search->code) {
        if (instruction->target && !is_direct(instruction))
            add_jump_table(search, instruction->target, instruction->flow == FLOW_INDIRECT);
        if (instruction->flow == FLOW_PADDING)
            continue;
        if (follows_end)
            arrput(search->pending, instruction->address);
        follows_end = instruction->flow >= FLOW_JUMP;
    }
}

/* A target outside the function is a tail call, or unlikely code that the compiler moved away. */
static void follow_blocks(BlockSearch *search)
{
    const MachineInstruction *end = search->code + arrlen(search->code);
    bool has_indirect_targets = false;
    while (arrlen(search->pending) > 0) {
        uint64_t block = arrpop(search->pending);
        arrput(search->blocks, block);
        for (MachineInstruction *at = instruction_at(search, block);
             at && at < end && !at->is_reached; at++) {
            at->is_reached = true;
            if (is_direct(at))
                arrput(search->pending, at->target);
            if (at->flow == FLOW_BRANCH && at + 1 < end)
                arrput(search->blocks, at[1].address);
            if (at->flow == FLOW_INDIRECT && !has_indirect_targets)
                add_indirect_targets(search);
            has_indirect_targets |= at->flow == FLOW_INDIRECT;
            if (at->flow >= FLOW_JUMP)
                break;
        }
    }
}

/* Sorts them, and drops repeats, those outside all functions, and those that trap already. */
static void tidy_blocks(BlockSearch *search, const Function *functions)
{
    uint64_t *blocks = search->blocks;
    qsort(blocks, arrlenu(blocks), sizeof *blocks, by_address);
    size_t kept = 0, function = 0;
    array_each (block, blocks) {
        while (function + 1 < arrlenu(functions) && functions[function + 1].start <= *block)
            function++;
        if ((kept > 0 && blocks[kept - 1] == *block) || *block < functions[function].start ||
            *block >= functions[function].end)
            continue;
        const uint8_t *first_byte = elf_module_bytes(search->file, *block, 1);
        if (first_byte && *first_byte != INT3)
            blocks[kept++] = *block;
    }
    arrsetlen(search->blocks, kept);
}

uint64_t *blocks_find(const ElfModule *file, const Function *functions)
{
    BlockSearch search = {file};
    GElf_Ehdr header;
    if (!functions || !gelf_getehdr(file->elf, &header) || header.e_machine != EM_X86_64 ||
        cs_open(CS_ARCH_X86, CS_MODE_64, &search.decoder) != CS_ERR_OK)
        return NULL;
    cs_option(search.decoder, CS_OPT_DETAIL, CS_OPT_ON);
    search.decoded = cs_malloc(search.decoder);
    array_each (function, functions) {
        search.function = *function;
        if (decode(&search))
            arrput(search.pending, function->start);
        else
            arrput(search.blocks, function->start);
        follow_blocks(&search);
    }
    tidy_blocks(&search, functions);
    cs_free(search.decoded, 1);
    cs_close(&search.decoder);
    arrfree(search.code);
    arrfree(search.pending);
    return search.blocks;
}
