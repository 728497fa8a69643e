/* Finds the modules of the build's table in memory, and hands their counters to coverage.c, their
 * code to breakpoints.c and their guards to edge_guards.c. A module that only a script would load
 * is loaded here, so that it is part of the snapshot and has its edges from the start. */
#include "worker/driver/preload/preload.h"

#if DRIVER_FAST
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const Segment *segment;
    struct stat file;
    bool is_found;
    uintptr_t bias;
} Search;

static void path_in_build(const char *name, char path[PATH_MAX])
{
    Dl_info runtime;
    if (!dladdr(path_in_build, &runtime))
        driver_die("find its own file");
    int folder_size = (int)(strlen(runtime.dli_fname) - strlen("preload/fast.so"));
    snprintf(path, PATH_MAX, "%.*s%s", folder_size, runtime.dli_fname, name);
}

static const ModuleTable *map_table(void)
{
    char path[PATH_MAX];
    path_in_build(MODULE_TABLE_FILE, path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    const ModuleTable *table =
        mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    if (table == MAP_FAILED)
        driver_die("read " MODULE_TABLE_FILE);
    close(file);
    return table;
}

static bool has_build_id(const struct dl_phdr_info *module, const uint8_t *id)
{
    for (const ElfW(Phdr) *header = module->dlpi_phdr;
         header < module->dlpi_phdr + module->dlpi_phnum; header++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const char *at = (const char *)(module->dlpi_addr + header->p_vaddr);
        for (const char *end = at + header->p_memsz; header->p_type == PT_NOTE && at < end;) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            const char *value = (const char *)(note + 1) + roundup(note->n_namesz, 4);
            if (note->n_type == NT_GNU_BUILD_ID && strcmp((const char *)(note + 1), "GNU") == 0)
                return memcmp(value, id, MIN(note->n_descsz, BUILD_ID_SIZE)) == 0;
            at = value + roundup(note->n_descsz, 4);
        }
    }
    return false;
}

/* A packaged interpreter may load the system's copy of a module, and not the build's. */
static int match_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    Search *search = context;
    struct stat file;
    search->bias = module->dlpi_addr;
    search->is_found =
        has_build_id(module, search->segment->build_id) ||
        (stat(*module->dlpi_name ? module->dlpi_name : program_invocation_name, &file) == 0 &&
         file.st_dev == search->file.st_dev && file.st_ino == search->file.st_ino);
    return search->is_found;
}

/* NULL for a module that cannot be loaded, whose edges are then never reached. */
static uint8_t *find_segment(const Segment *segment)
{
    char path[PATH_MAX];
    path_in_build(segment->path, path);
    Search search = {segment};
    stat(path, &search.file);
    if (!dl_iterate_phdr(match_module, &search) && dlopen(path, RTLD_NOW))
        dl_iterate_phdr(match_module, &search);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return search.is_found ? (uint8_t *)(search.bias + segment->address) : NULL;
}

uint32_t edges_find(void)
{
    const ModuleTable *table = map_table();
    breakpoints_open(table);
    for (const Segment *segment = table->segments; segment < table->segments + table->segment_count;
         segment++) {
        uint8_t *memory = find_segment(segment);
        if (memory && segment->kind == SEGMENT_COUNTERS)
            coverage_add_counters(memory, segment->first_edge, segment->edge_count);
        else if (memory && segment->kind == SEGMENT_CODE)
            breakpoints_add_code(segment, memory);
        else if (memory)
            edge_guards_add((uint32_t *)memory, segment->size / sizeof(uint32_t));
    }
    return table->edge_count;
}
#endif
