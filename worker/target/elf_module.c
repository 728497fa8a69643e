#include "worker/target/elf_module.h"

#include <fcntl.h>
#include <stdlib.h>

#include "common/buffer.h"

/* NOLINTBEGIN(readability-function-size): the parameters are libdw's. */
static int find_no_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base;
    (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

/* The standard search would ask debuginfod servers too. */
static int find_installed_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                               const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)data, (void)name, (void)base, (void)file;
    const unsigned char *id;
    int size = dwfl_module_build_id(module, &id, &(GElf_Addr){0});
    /* This asks for the file that several debug files share, which libdw then finds by itself. */
    if (size <= 0 || (link && checksum == 0))
        return -1;
    Buffer path = {0};
    buffer_add_string(&path, "/usr/lib/debug/.build-id/");
    for (int i = 0; i < size; i++)
        buffer_printf(&path, "%02x%s", id[i], i == 0 ? "/" : "");
    buffer_add_string(&path, ".debug");
    int descriptor = open(path.data, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        *found = buffer_take(&path);
    buffer_free(&path);
    return descriptor;
}
/* NOLINTEND(readability-function-size) */

bool elf_module_open(ElfModule *file, const char *path, bool seeks_debug_file)
{
    static const Dwfl_Callbacks alone = {.find_debuginfo = find_no_file,
                                         .section_address = dwfl_offline_section_address};
    static const Dwfl_Callbacks with_debug_file = {.find_debuginfo = find_installed_file,
                                                   .section_address = dwfl_offline_section_address};
    *file = (ElfModule){dwfl_begin(seeks_debug_file ? &with_debug_file : &alone)};
    file->module = file->session ? dwfl_report_elf(file->session, "", path, -1, 0, true) : NULL;
    if (file->module && dwfl_report_end(file->session, NULL, NULL) == 0)
        file->elf = dwfl_module_getelf(file->module, &(GElf_Addr){0});
    if (!file->elf)
        elf_module_close(file);
    return file->elf;
}

void elf_module_close(ElfModule *file)
{
    dwfl_end(file->session);
    *file = (ElfModule){0};
}

Elf_Scn *elf_module_section(const ElfModule *file, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *own =
            gelf_getshdr(section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;
        if (own && strcmp(own, name) == 0)
            return section;
    }
    return NULL;
}

const uint8_t *elf_module_bytes(const ElfModule *file, uint64_t address, uint64_t size)
{
    size_t file_size;
    const char *image = elf_rawfile(file->elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; image && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && size <= segment.p_filesz &&
            address - segment.p_vaddr <= segment.p_filesz - size && segment.p_offset <= file_size &&
            segment.p_filesz <= file_size - segment.p_offset)
            return (const uint8_t *)image + segment.p_offset + (address - segment.p_vaddr);
    return NULL;
}
