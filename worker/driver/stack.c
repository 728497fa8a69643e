/* Stacks by frame pointers, and by .eh_frame for a packaged binary, which has none. No unwinding
 * allocates. */
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <unwind.h>

#include "worker/driver/runtime.h"

enum { PRINTED_FRAMES_MAX = 256, STACK_SIZE_MAX = 64 * 1024 * 1024 };

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's, for the bounds of this library. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char etext[] __attribute__((visibility("hidden")));

typedef struct {
    uintptr_t address;
    const char *module;
    uintptr_t offset;
} Place;

static int find_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    Place *place = context;
    place->module = *module->dlpi_name ? module->dlpi_name : program_invocation_name;
    place->offset = place->address - module->dlpi_addr;
    for (const ElfW(Phdr) *header = module->dlpi_phdr;
         header < module->dlpi_phdr + module->dlpi_phnum; header++)
        if (header->p_type == PT_LOAD && place->offset - header->p_vaddr < header->p_memsz)
            return true;
    return false;
}

bool stack_is_in_module(uintptr_t address)
{
    return dl_iterate_phdr(find_module, &(Place){address});
}

static void print_frame(Printer *print, size_t number, uintptr_t address)
{
    Place place = {address};
    if (dl_iterate_phdr(find_module, &place))
        print("    #%zu 0x%" PRIxPTR " (%s+0x%" PRIxPTR ")\n", number, address, place.module,
              place.offset);
}

typedef struct {
    uintptr_t *frames; /* NULL to print each at once, since the next may be past saving */
    size_t count, count_max;
    bool is_in_handler;
    Printer *print;
} Walk;

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *context)
{
    Walk *walk = context;
    int was_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (address == 0)
        return _URC_END_OF_STACK;
    walk->is_in_handler &= !was_interrupted;
    bool is_own =
        DRIVER_PRELOADED && (uintptr_t)__ehdr_start <= address && address < (uintptr_t)etext;
    if (walk->is_in_handler || (is_own && !was_interrupted))
        return _URC_NO_REASON;
    address -= !was_interrupted; /* A return address is just past its call. */
    if (walk->frames)
        walk->frames[walk->count] = address;
    else
        print_frame(walk->print, walk->count, address);
    return ++walk->count < walk->count_max ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void stack_record(uintptr_t *frames, size_t count)
{
    Walk walk = {frames, .count_max = count};
    _Unwind_Backtrace(visit, &walk);
    if (walk.count < count)
        frames[walk.count] = 0;
}

/* Another stack than the scripts' has no end that is known, so it is not followed. */
size_t stack_walk(uintptr_t *frames, size_t count)
{
    size_t depth = 0;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    for (bool goes_on = (uintptr_t)driver_stack_top - frame <= STACK_SIZE_MAX;
         goes_on && depth < count;) {
        const uintptr_t *saved = (const uintptr_t *)frame; /* NOLINT(performance-no-int-to-ptr) */
        frames[depth++] = saved[1] - 1;
        goes_on = saved[0] > frame && saved[0] <= (uintptr_t)driver_stack_top - 2 * sizeof frame &&
                  saved[0] % sizeof frame == 0;
        frame = saved[0];
    }
    if (depth < count)
        frames[depth] = 0;
    return depth;
}

void stack_of_allocation(uintptr_t *frames, size_t count)
{
    if (DRIVER_PRELOADED)
        stack_record(frames, count);
    else
        stack_walk(frames, count);
}

uint64_t stack_hash(const uintptr_t *frames, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count && frames[i]; i++)
        hash = (hash + frames[i]) * 0x9e3779b97f4a7c15;
    return hash;
}

void stack_print(Printer *print, const uintptr_t *frames, size_t count)
{
    for (size_t i = 0; i < count && frames[i]; i++)
        print_frame(print, i, frames[i]);
}

void stack_print_current(Printer *print, bool is_in_handler)
{
    _Unwind_Backtrace(visit, &(Walk){.count_max = PRINTED_FRAMES_MAX, is_in_handler, print});
}
