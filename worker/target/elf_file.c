#include "worker/target/elf_file.h"

#include <string.h>

#include "worker/target/elf_module.h"

ElfFileKind elf_file_kind(const char *path)
{
    ElfModule file;
    GElf_Ehdr header;
    ElfFileKind kind = ELF_FILE_NONE;
    if (elf_module_open(&file, path, false) && gelf_getehdr(file.elf, &header) &&
        header.e_type != ET_REL) {
        kind = header.e_type == ET_DYN && strstr(basename(path), ".so") ? ELF_FILE_LIBRARY
                                                                        : ELF_FILE_STATIC;
        GElf_Phdr segment;
        for (int i = 0; kind == ELF_FILE_STATIC && gelf_getphdr(file.elf, i, &segment); i++)
            if (segment.p_type == PT_INTERP)
                kind = ELF_FILE_DYNAMIC;
    }
    elf_module_close(&file);
    return kind;
}

uint64_t elf_file_section_size(const char *path, const char *name)
{
    ElfModule file;
    GElf_Shdr header;
    bool has = elf_module_open(&file, path, false) && elf_module_section(&file, name, &header);
    elf_module_close(&file);
    return has ? header.sh_size : 0;
}
