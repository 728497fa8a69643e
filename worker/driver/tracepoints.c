/* Reports the operands of chosen comparisons, as Redqueen does. For one script, a breakpoint takes
 * the place of each, and its handler does what the instruction would have done. So tracing needs no
 * build of its own, and costs other scripts nothing. */
#include "worker/driver/runtime.h"

#if DRIVER_SNAPSHOTS
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { INT3 = 0xcc, CARRY = 1 << 0, ZERO = 1 << 6, SIGN = 1 << 7, OVERFLOW = 1 << 11 };

typedef struct {
    size_t count;
    uint8_t *origin; /* of their offsets */
    Tracepoint points[TRACEPOINTS_MAX];
    uint8_t first_bytes[TRACEPOINTS_MAX];
    uint8_t hits[TRACEPOINTS_MAX];
} Planted;

static Planted *planted;

void tracepoints_open(void)
{
    planted = driver_map(sizeof *planted);
}

static uint8_t *code_of(size_t index)
{
    return planted->origin + planted->points[index].offset;
}

static bool protect_code(int access)
{
    long start = (long)code_of(0) / PAGE_SIZE * PAGE_SIZE;
    return syscalls_bypass(SYS_mprotect, start, (long)code_of(planted->count - 1) + 1 - start,
                           PROT_READ | PROT_EXEC | access, 0, 0, 0) == 0;
}

void tracepoints_plant(Span list)
{
    size_t count = MIN(list.size / sizeof(Tracepoint), TRACEPOINTS_MAX);
    if (count == 0)
        return;
    memcpy(planted->points, driver_shared->requests.text + list.start, count * sizeof(Tracepoint));
    planted->origin = coverage_counter(planted->points->edge);
    planted->count = count;
    if (!planted->origin || !protect_code(PROT_WRITE))
        planted->count = 0;
    for (size_t i = 0; i < planted->count; i++) {
        planted->first_bytes[i] = *code_of(i);
        planted->hits[i] = 0;
        *code_of(i) = INT3;
    }
}

bool tracepoints_lift(void)
{
    if (planted->count == 0)
        return false;
    for (size_t i = 0; i < planted->count; i++)
        *code_of(i) = planted->first_bytes[i];
    protect_code(0);
    planted->count = 0;
    return true;
}

/* In the top bytes of a word, where the flags come out the same for any size. */
static int64_t read_operand(const TracedOperand *operand, size_t size, const greg_t *registers)
{
    uint64_t value = (uint64_t)operand->number;
    if (operand->base != NO_REGISTER)
        value += (uint64_t)registers[operand->base];
    if (operand->index != NO_REGISTER)
        value += (uint64_t)registers[operand->index] * operand->scale;
    if (operand->is_memory)
        memcpy(&value, (const void *)value, size); /* NOLINT(performance-no-int-to-ptr) */
    return (int64_t)(value << (sizeof value - size) * NBBY);
}

static greg_t flags_of(int64_t left, int64_t right)
{
    int64_t difference;
    bool overflows = __builtin_sub_overflow(left, right, &difference);
    return ((uint64_t)left < (uint64_t)right ? CARRY : 0) | (difference == 0 ? ZERO : 0) |
           (difference < 0 ? SIGN : 0) | (overflows ? OVERFLOW : 0);
}

static int compare_offset(const void *offset, const void *point)
{
    int64_t wanted = *(const int64_t *)offset, found = ((const Tracepoint *)point)->offset;
    return (wanted > found) - (wanted < found);
}

bool tracepoints_note_trap(void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    int64_t offset = registers[REG_RIP] - 1 - (greg_t)planted->origin;
    const Tracepoint *point =
        bsearch(&offset, planted->points, planted->count, sizeof *point, compare_offset);
    if (!point)
        return false;
    registers[REG_RIP] += point->length - 1;
    int64_t left = read_operand(&point->operands[0], point->size, registers);
    int64_t right = read_operand(&point->operands[1], point->size, registers);
    registers[REG_EFL] &= ~(CARRY | ZERO | SIGN | OVERFLOW);
    registers[REG_EFL] |= flags_of(left, right);

    size_t index = (size_t)(point - planted->points), unused = (sizeof left - point->size) * NBBY;
    TracepointHit hit = {index, {left >> unused, right >> unused}};
    experiment_report((const char *)&hit, sizeof hit);
    if (++planted->hits[index] == TRACEPOINT_HITS_MAX)
        *code_of(index) = planted->first_bytes[index];
    return true;
}
#endif
