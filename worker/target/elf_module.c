#include "worker/target/elf_module.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "common/buffer.h"
#include "common/memory.h"

char *elf_module_debug_path(Dwfl_Module *module, const char *debug_folder)
{
    const unsigned char *id;
    int size = dwfl_module_build_id(module, &id, &(GElf_Addr){0});
    if (size <= 0)
        return NULL;
    Buffer path = {0};
    buffer_printf(&path, "%s/", debug_folder);
    for (int i = 0; i < size; i++)
        buffer_printf(&path, "%02x%s", id[i], i == 0 ? "/" : "");
    buffer_add_string(&path, ".debug");
    return buffer_take(&path);
}

/* The standard search would ask debuginfod servers too. A link without a checksum asks for the file
 * that several debug files share; libdw finds an installed one by itself. */
/* NOLINTNEXTLINE(readability-function-size): the parameters are libdw's. */
static int find_debug_file(Dwfl_Module *module, void **folder, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)name, (void)base, (void)file;
    if (!*folder)
        return -1;
    char *path = link && checksum == 0 ? string_format("%s/%s", (char *)*folder, basename(link))
                                       : elf_module_debug_path(module, *folder);
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor >= 0)
        *found = path;
    else
        free(path);
    return descriptor;
}

bool elf_module_open(ElfModule *file, const char *path, bool seeks_debug_file)
{
    return elf_module_open_with(file, path, seeks_debug_file ? INSTALLED_DEBUG_FOLDER : NULL);
}

bool elf_module_open_with(ElfModule *file, const char *path, const char *debug_folder)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
    *file = (ElfModule){dwfl_begin(&callbacks)};
    file->module = file->session ? dwfl_report_elf(file->session, "", path, -1, 0, true) : NULL;
    void **data;
    if (dwfl_module_info(file->module, &data, NULL, NULL, NULL, NULL, NULL, NULL))
        *data = (void *)debug_folder;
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
