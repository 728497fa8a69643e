/* The symbols and debug information of one executable or library. */
#pragma once

#include <stdint.h>

#include "worker/report/frame.h"

typedef struct DebugInfo DebugInfo;

/* NULL if the file is missing or is no ELF file. The folder is as for elf_module_open_with(). */
DebugInfo *debug_info_open(const char *path, const char *debug_folder);
void debug_info_close(DebugInfo *info);

/* The frames at an address of the file, inlined ones first, for arrfree(). */
Frame *debug_info_frames(DebugInfo *info, uint64_t address, const char *module);
