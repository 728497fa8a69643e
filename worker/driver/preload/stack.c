/* Stacks by .eh_frame, since a packaged binary has no frame pointers. No unwinding allocates. */
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include "worker/driver/preload/preload.h"

enum { PRINTED_FRAMES_MAX = 256 };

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

static void print_frame(size_t number, uintptr_t address)
{
    Place place = {address};
    if (dl_iterate_phdr(find_module, &place))
        report_print("    #%zu 0x%" PRIxPTR " (%s+0x%" PRIxPTR ")\n", number, address, place.module,
                     place.offset);
}

typedef struct {
    uintptr_t *frames; /* NULL to print each at once, since the next may be past saving */
    size_t count, count_max;
    bool is_in_handler;
} Walk;

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *context)
{
    Walk *walk = context;
    int was_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (address == 0)
        return _URC_END_OF_STACK;
    walk->is_in_handler &= !was_interrupted;
    bool is_own = (uintptr_t)__ehdr_start <= address && address < (uintptr_t)etext;
    if (walk->is_in_handler || (is_own && !was_interrupted))
        return _URC_NO_REASON;
    address -= !was_interrupted; /* A return address is just past its call. */
    if (walk->frames)
        walk->frames[walk->count] = address;
    else
        print_frame(walk->count, address);
    return ++walk->count < walk->count_max ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void stack_record(uintptr_t *frames, size_t count)
{
    Walk walk = {frames, .count_max = count};
    _Unwind_Backtrace(visit, &walk);
    if (walk.count < count)
        frames[walk.count] = 0;
}

void stack_print(const uintptr_t *frames, size_t count)
{
    for (size_t i = 0; i < count && frames[i]; i++)
        print_frame(i, frames[i]);
}

void stack_print_current(bool is_in_handler)
{
    _Unwind_Backtrace(visit, &(Walk){.count_max = PRINTED_FRAMES_MAX, is_in_handler});
}

/* For the main thread, libc reads /proc/self/maps, and some parsers ask once for each script. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
INTERPOSED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    FIND_REAL(pthread_getattr_np);
    static pthread_t main_thread;
    static void *bottom;
    static size_t size;
    if (size > 0 && pthread_equal(thread, main_thread)) {
        pthread_attr_init(attributes);
        pthread_attr_setguardsize(attributes, 0);
        return pthread_attr_setstack(attributes, bottom, size);
    }
    int failure = real(thread, attributes);
    if (!failure && size == 0 && pthread_equal(thread, pthread_self()) && gettid() == getpid()) {
        main_thread = thread;
        pthread_attr_getstack(attributes, &bottom, &size);
    }
    return failure;
}
