/* All that is added to a stock interpreter to count its edges: the two functions that clang's
 * trace-pc-guard calls. */
#include "edge_marks.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static Marks *marks;

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-non-const-parameter): clang calls these. */
void __sanitizer_cov_trace_pc_guard_init(uint32_t *start, uint32_t *end);
void __sanitizer_cov_trace_pc_guard(uint32_t *guard);

/* Programs that run while the interpreter is being built have no such file, and count nothing. */
static Marks *map_marks(void)
{
    struct stat file;
    if (fstat(MARKS_DESCRIPTOR, &file) != 0 || file.st_size != sizeof(Marks))
        return NULL;
    Marks *mapped =
        mmap(NULL, sizeof(Marks), PROT_READ | PROT_WRITE, MAP_SHARED, MARKS_DESCRIPTOR, 0);
    close(MARKS_DESCRIPTOR);
    return mapped == MAP_FAILED ? NULL : mapped;
}

void __sanitizer_cov_trace_pc_guard_init(uint32_t *start, uint32_t *end)
{
    if (!marks)
        marks = map_marks();
    for (; marks && start < end && *start == 0 && marks->count < MARKS_MAX; start++)
        *start = ++marks->count;
}

void __sanitizer_cov_trace_pc_guard(uint32_t *guard)
{
    if (*guard != 0)
        marks->reached[*guard - 1] = 1;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-non-const-parameter) */
