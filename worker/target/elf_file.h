/* What a file's ELF headers say. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { ELF_FILE_NONE, ELF_FILE_STATIC, ELF_FILE_DYNAMIC, ELF_FILE_LIBRARY } ElfFileKind;

/* STATIC and DYNAMIC are executables. Objects and unreadable files are of no kind. */
ElfFileKind elf_file_kind(const char *path);
/* 0 if there is no such section. */
uint64_t elf_file_section_size(const char *path, const char *name);
