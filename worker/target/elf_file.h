/* What a file's ELF headers say. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { ELF_FILE_NONE, ELF_FILE_STATIC, ELF_FILE_DYNAMIC, ELF_FILE_LIBRARY } ElfFileKind;

/* STATIC and DYNAMIC are executables. Objects and unreadable files are of no kind. */
ElfFileKind elf_file_kind(const char *path);
/* 0 if there is no such section. */
uint64_t elf_file_section_size(const char *path, const char *name);
/* Whether it imports or exports that name. */
bool elf_file_names_symbol(const char *path, const char *symbol);
/* These two paths are for the caller to free, or NULL. The second is what a debug file has in
 * common with others of its package. */
char *elf_file_loader(const char *path);
char *elf_file_shared_debug_file(const char *path);
