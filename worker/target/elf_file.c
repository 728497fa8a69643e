#include "worker/target/elf_file.h"

#include <string.h>

#include "common/memory.h"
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

bool elf_file_names_symbol(const char *path, const char *symbol)
{
    ElfModule file;
    const Elf_Data *names =
        elf_module_open(&file, path, false)
            ? elf_getdata(elf_module_section(&file, ".dynstr", &(GElf_Shdr){0}), NULL)
            : NULL;
    bool has =
        names && names->d_buf && memmem(names->d_buf, names->d_size, symbol, strlen(symbol) + 1);
    elf_module_close(&file);
    return has;
}

static char *first_string_in(const char *path, const char *section)
{
    ElfModule file;
    const Elf_Data *data =
        elf_module_open(&file, path, false)
            ? elf_getdata(elf_module_section(&file, section, &(GElf_Shdr){0}), NULL)
            : NULL;
    char *string = data && data->d_buf
                       ? string_copy_part(data->d_buf, strnlen(data->d_buf, data->d_size))
                       : NULL;
    elf_module_close(&file);
    return string;
}

char *elf_file_loader(const char *path)
{
    return first_string_in(path, ".interp");
}

char *elf_file_shared_debug_file(const char *path)
{
    AUTO_FREE char *link = first_string_in(path, ".gnu_debugaltlink");
    AUTO_FREE char *real = realpath(path, NULL);
    if (!link || !real)
        return NULL;
    return string_format("%.*s%s", link[0] == '/' ? 0 : (int)(basename(real) - real), real, link);
}
