/* An executable or a shared library, with its symbols and debug information. All addresses are as
 * the file has them. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

#define INSTALLED_DEBUG_FOLDER "/usr/lib/debug/.build-id"

typedef struct {
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
} ElfModule;

/* Returns false if it is no such file. With `seeks_debug_file`, a stripped one gets the symbols and
 * lines of its package's debug file, if that is installed. */
bool elf_module_open(ElfModule *file, const char *path, bool seeks_debug_file);
/* The same with the debug files of that folder, or with none if it is NULL. It borrows the name. */
bool elf_module_open_with(ElfModule *file, const char *path, const char *debug_folder);
void elf_module_close(ElfModule *file);
/* Where a folder would have the module's debug file, for the caller to free; or NULL. */
char *elf_module_debug_path(Dwfl_Module *module, const char *debug_folder);
/* NULL if there is none. */
Elf_Scn *elf_module_section(const ElfModule *file, const char *name, GElf_Shdr *header);
/* The bytes that are loaded at an address, or NULL if the file lacks any of them. */
const uint8_t *elf_module_bytes(const ElfModule *file, uint64_t address, uint64_t size);
