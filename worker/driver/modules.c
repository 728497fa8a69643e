/* What is mapped, and where the interpreter's code and constants are: in its executable, and in any
 * library but the system's own and ours. */
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

enum { SEGMENTS_MAX = 1024 };

static const char *const SYSTEM_LIBRARIES[] = {
    "linux-vdso.so*", "ld-linux*", "libc.so*", "libm.so*", "libgcc_s.so*", "libstdc++.so*",
};

static Range segments[SEGMENTS_MAX];
static size_t segment_count;

bool maps_read(char *text, size_t size)
{
    int descriptor = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    size_t used = 0;
    for (ssize_t got; (got = read(descriptor, text + used, size - 1 - used)) > 0;)
        used += (size_t)got;
    close(descriptor);
    text[used] = '\0';
    return used > 0 && used < size - 1;
}

Range maps_take_range(char **line)
{
    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    Range range = {(char *)strtoul(*line, line, 16)};
    range.end = (char *)strtoul(*line + 1, line, 16);
    /* NOLINTEND(performance-no-int-to-ptr) */
    return range;
}

static bool is_foreign(const struct dl_phdr_info *module, Range segment)
{
    for (size_t i = 0; i < sizeof SYSTEM_LIBRARIES / sizeof *SYSTEM_LIBRARIES; i++)
        if (fnmatch(SYSTEM_LIBRARIES[i], basename(module->dlpi_name), 0) == 0)
            return true;
    return *module->dlpi_name && segment.start <= (char *)segments &&
           (char *)segments < segment.end;
}

static int add_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size, (void)context;
    uintptr_t start = UINTPTR_MAX, end = 0, read_only_end = 0;
    for (const ElfW(Phdr) *header = module->dlpi_phdr;
         header < module->dlpi_phdr + module->dlpi_phnum; header++) {
        if (header->p_type != PT_LOAD)
            continue;
        start = MIN(start, module->dlpi_addr + header->p_vaddr);
        end = MAX(end, module->dlpi_addr + header->p_vaddr + header->p_memsz);
        read_only_end = header->p_flags & PF_W ? read_only_end : end;
    }
    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    if (segment_count < SEGMENTS_MAX && !is_foreign(module, (Range){(char *)start, (char *)end}))
        segments[segment_count++] = (Range){(char *)start, (char *)read_only_end};
    /* NOLINTEND(performance-no-int-to-ptr) */
    return 0;
}

void modules_find(void)
{
    dl_iterate_phdr(add_module, NULL);
}

bool modules_hold(uintptr_t address)
{
    for (size_t i = 0; i < segment_count; i++)
        if ((uintptr_t)segments[i].start <= address && address < (uintptr_t)segments[i].end)
            return true;
    return false;
}
