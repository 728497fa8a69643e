/* An executable or a shared library, with its symbols and debug information. All addresses are as
 * the file has them. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

typedef struct {
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
} ElfModule;

/* Returns false if it is no such file. With `seeks_debug_file`, a stripped one gets the symbols and
 * lines of its package's debug file, if that is installed. */
bool elf_module_open(ElfModule *file, const char *path, bool seeks_debug_file);
void elf_module_close(ElfModule *file);
/* NULL if there is none. */
Elf_Scn *elf_module_section(const ElfModule *file, const char *name, GElf_Shdr *header);
/* The bytes that are loaded at an address, or NULL if the file lacks any of them. */
const uint8_t *elf_module_bytes(const ElfModule *file, uint64_t address, uint64_t size);
