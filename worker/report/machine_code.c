#include "worker/report/machine_code.h"

#include <capstone/capstone.h>
#include <dwarf.h>
#include <string.h>

/* .eh_frame_hdr, as every linker writes it. The rows follow, in order of address. */
typedef struct {
    uint8_t version, frame_encoding, count_encoding, row_encoding;
    int32_t frames;
    uint32_t count;
} IndexHeader;

typedef struct {
    int32_t function, description; /* from the header's address */
} IndexRow;

static Extent search_index(const char *index, const GElf_Phdr *segment, uint64_t address)
{
    IndexHeader header;
    memcpy(&header, index, sizeof header);
    if (header.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (segment->p_filesz - sizeof header) / sizeof(IndexRow))
        return (Extent){0};
    Extent function = {0};
    for (uint32_t i = 0; i < header.count; i++) {
        IndexRow row;
        memcpy(&row, index + sizeof header + i * sizeof row, sizeof row);
        function = (Extent){function.end, segment->p_vaddr + (uint64_t)(int64_t)row.function};
        if (function.end > address)
            return i > 0 ? function : (Extent){0};
    }
    return (Extent){0};
}

Extent code_find_function(Dwfl_Module *module, uint64_t address)
{
    Elf *elf = dwfl_module_getelf(module, &(GElf_Addr){0});
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME || segment.p_filesz < sizeof(IndexHeader))
            continue;
        const Elf_Data *index =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        if (index)
            return search_index(index->d_buf, &segment, address);
    }
    return (Extent){0};
}

static const uint8_t *bytes_of(Dwfl_Module *module, Extent code)
{
    Dwarf_Addr offset = code.start;
    const Elf_Data *section =
        elf_getdata(dwfl_module_address_section(module, &offset, &(Dwarf_Addr){0}), NULL);
    if (!section || !section->d_buf || code.end <= code.start || offset > section->d_size ||
        code.end - code.start > section->d_size - offset)
        return NULL;
    return (const uint8_t *)section->d_buf + offset;
}

/* A jump through a register is a switch, unless the function has taken down its frame for a tail
 * call. */
static bool leaves(csh disassembler, bool is_x86, const cs_insn *instruction, Extent code)
{
    if (cs_insn_group(disassembler, instruction, CS_GRP_RET) ||
        (is_x86 && (instruction->id == X86_INS_POP || instruction->id == X86_INS_LEAVE)))
        return true;
    int constants = cs_op_count(disassembler, instruction, CS_OP_IMM);
    if (constants <= 0 || !cs_insn_group(disassembler, instruction, CS_GRP_JUMP) ||
        (!is_x86 && instruction->id == ARM64_INS_BL))
        return false;
    int last = cs_op_index(disassembler, instruction, CS_OP_IMM, (unsigned)constants);
    uint64_t target = (uint64_t)(is_x86 ? instruction->detail->x86.operands[last].imm
                                        : instruction->detail->arm64.operands[last].imm);
    return target < code.start || target >= code.end;
}

bool code_never_returns(Dwfl_Module *module, Extent code)
{
    GElf_Ehdr header;
    const uint8_t *bytes = bytes_of(module, code);
    if (!bytes || !gelf_getehdr(dwfl_module_getelf(module, &(GElf_Addr){0}), &header))
        return false;
    bool is_x86 = header.e_machine == EM_X86_64;
    csh disassembler;
    if ((!is_x86 && header.e_machine != EM_AARCH64) ||
        cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM,
                &disassembler) != CS_ERR_OK)
        return false;
    cs_option(disassembler, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *instruction = cs_malloc(disassembler);
    size_t size = code.end - code.start;
    uint64_t address = code.start;
    bool stays = true;
    while (stays && size > 0)
        stays = cs_disasm_iter(disassembler, &bytes, &size, &address, instruction) &&
                !leaves(disassembler, is_x86, instruction, code);
    cs_free(instruction, 1);
    cs_close(&disassembler);
    return stays;
}
