/* What the parts of the runtime share.
 *
 *     forkserver.c  forks a child, and another whenever that ends
 *     child.c       runs batches of scripts, and times them
 *     reply.c       writes results into the shared memory
 *     cleanup.c     undoes what a script did to files and descriptors
 *     coverage.c    finds new edges
 *     modules.c     knows which code is the interpreter's
 *     stack.c       unwinds and prints stacks
 *     experiment.c  does to a script what an oracle asks, by way of these two:
 *     sites.c       lists allocations, fills them and refuses them
 *     leaks.c       finds those that a script leaves behind
 *
 * and in the fast binary only:
 *
 *     snapshot.c    takes the snapshot, and restores it after each script
 *     mappings.c    undoes what a script did to the address space
 *     syscalls.c    intercepts a script's system calls and faults
 *     malloc.c      malloc, with cheap checks
 *     free_sites.c  sees frees from new call stacks
 *     isolation.c   gives chunks pages of their own, to protect once they are freed
 *     cmplog.c      notes what strings are compared with
 *     tracepoints.c does the same for integers
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "worker/driver/driver.h"
#include "worker/driver/shm.h"

#ifndef DRIVER_FAST
#define DRIVER_FAST 0
#endif

/* Whether this is the library in preload/, and not linked with a driver. */
#ifndef DRIVER_PRELOADED
#define DRIVER_PRELOADED 0
#endif
/* Whether the linker sends the interpreter's calls of malloc here first. */
#ifndef DRIVER_WRAPS_MALLOC
#define DRIVER_WRAPS_MALLOC 0
#endif
#define DRIVER_BREAKPOINTS (DRIVER_PRELOADED && DRIVER_FAST)
#define DRIVER_GUARD_PAGES (DRIVER_PRELOADED && !DRIVER_FAST)

/* Snapshots rest on the kernel's syscall user dispatch, which only x86 has had for long. */
#if DRIVER_FAST && defined(__x86_64__)
#define DRIVER_SNAPSHOTS 1
enum { PAGE_SIZE = 4096 };
#else
#define DRIVER_SNAPSHOTS 0
#endif

#define TICK_SIGNAL (SIGRTMAX - 1)

/* Marks a function that takes the place of one of libc's. */
#define INTERPOSED __attribute__((visibility("default")))
/* Declares `real` as that one. */
#define FIND_REAL(name)                                                                            \
    static typeof(name) *real;                                                                     \
    real = real ? real : (typeof(real))dlsym(RTLD_NEXT, #name)

/* NOLINTNEXTLINE(bugprone-reserved-identifier): ASan's, and NULL in a binary without that. */
__attribute__((weak, visibility("default"))) int __asan_report_present(void);

static inline bool driver_has_asan(void)
{
    return __asan_report_present != NULL;
}

typedef struct {
    char *start;
    char *end;
} Range;

static inline size_t range_size(Range range)
{
    return (size_t)(range.end - range.start);
}

static inline bool range_holds(Range range, const void *address)
{
    return range.start <= (const char *)address && (const char *)address < range.end;
}

/* Says on standard error what could not be done, and exits. */
_Noreturn void driver_die(const char *doing);
/* Zeroed memory that no snapshot covers. */
void *driver_map(size_t size);
uint64_t driver_nanoseconds(void);

extern SharedMemory *driver_shared;
/* Whether the sandbox's init intercepts calls with ptrace, so that every signal stops a child. */
extern bool driver_is_traced;

/* Of the stack on which scripts run, once that has been found from its own thread. */
extern char *driver_stack_top;
void driver_find_stack_top(void);

/* Reads /proc/self/maps as a string. Returns false if that does not fit. */
bool maps_read(char *text, size_t size);
/* Takes the addresses off the front of one of its lines, which leaves " rw-p ...". */
Range maps_take_range(char **line);

void modules_find(void);
/* Whether it is the address of the interpreter's own code, or of one of its constants. */
bool modules_hold(uintptr_t address);

typedef __attribute__((format(printf, 1, 2))) void Printer(const char *format, ...);

/* These fill in the callers, innermost first, and a 0 after them if there is room. The first is
 * quick, and stops early in code without frame pointers. */
size_t stack_walk(uintptr_t *frames, size_t count);
void stack_record(uintptr_t *frames, size_t count);
/* The quicker of the two that suits the binary. */
void stack_of_allocation(uintptr_t *frames, size_t count);
uint64_t stack_hash(const uintptr_t *frames, size_t count);
void stack_print(Printer *print, const uintptr_t *frames, size_t count);
/* In a signal's handler, it prints the stack that the signal interrupted. */
void stack_print_current(Printer *print, bool is_in_handler);
/* Whether the address is in any file that is loaded. Generated code is not. */
bool stack_is_in_module(uintptr_t address);

/* While this is false, a malloc need call none of the three below. */
extern bool experiment_is_on;
bool experiment_refuses(size_t size);
void experiment_note_allocation(void *memory, size_t size);
void experiment_note_free(const void *memory);
/* Before the first fork, and in each child. */
void experiment_open(void);
void experiment_start(void);
/* Runs the current request's script. */
bool experiment_run(const Interpreter *interpreter, const char *source, size_t size);
/* After an interpreter has shut down. */
void experiment_conclude(void);
/* The script has ended, so what is allocated now is for telling how. */
void experiment_spare(void);
/* These three are of the current request. Of several reports of a leak, the last counts. */
Observation *experiment_observation(void);
void experiment_report(const char *text, size_t size);
Printer experiment_print;

void sites_open(void);
void sites_begin(const Experiment *experiment);
/* A site's stack ends short of `caller`, so that it is the same in every kind of experiment. */
void sites_next_round(uintptr_t caller);
/* Before an allocation, and after it. */
bool sites_refuse(size_t size);
void sites_fill(void *memory, size_t size);

/* The first round fills caches, and the last lets go of what is kept until the next. */
enum { LEAK_ROUNDS = 4 };

void leaks_start(void);
void leaks_begin(void);
void leaks_note_allocation(const void *memory, size_t size);
void leaks_note_free(const void *memory);
/* After a collection. Returns false if a round so far has left nothing behind. */
bool leaks_end_round(void);
void leaks_report(void);
void leaks_report_unreachable(void);

void replies_open(void);
/* The reply that is being made. */
Reply *replies_current(void);
void replies_begin(void);
/* Until the next call, driver_reply() appends to this span. */
void replies_direct(Span *span);
void replies_end(void);
void replies_hand_over(void);
void replies_await_turn(void);

/* Forks a child, and another whenever that ends. Returns only in each child. */
void forkserver_run(void);

_Noreturn void child_serve(const Interpreter *interpreter);
/* Runs empty scripts, and exits. If all goes well, the current reply says that they returned. */
_Noreturn void child_try(const Interpreter *interpreter);
/* These end the script under way. */
void child_tick(int signal);
_Noreturn void child_time_out(bool was_blocked);
_Noreturn void child_fault(int signal, uint64_t site);

/* In the child: what it has written to standard error so far is no part of a later crash. */
bool output_separate(void);

/* Before the first fork, since children share the flags of their descriptors with the server. */
void cleanup_open(void);
void cleanup_begin(void);
bool cleanup_is_lasting_descriptor(long descriptor);
/* Returns false if something could not be put right. */
bool cleanup_run(void);
bool cleanup_folder(void);

enum { COUNTER_RANGES_MAX = 1024 };

/* Once the prelude is loaded. Returns how many edges there are. */
uint32_t coverage_open(void);
/* In the order of their edges. */
void coverage_add_counters(uint8_t *start, uint32_t first_edge, uint32_t count);
/* Fills in at most COUNTER_RANGES_MAX, and returns how many. */
size_t coverage_counters(Range *ranges);
/* NULL if the edge has none. */
uint8_t *coverage_counter(uint32_t edge);
/* Before and after a script, with the flags of its request. */
void coverage_clear(uint32_t flags);
void coverage_report(Reply *reply, uint32_t flags);

void cmplog_begin(void);
void cmplog_report(Reply *reply);

/* Before the snapshot. */
void tracepoints_open(void);
/* Before and after a script, with the Tracepoints of its request. */
void tracepoints_plant(Span list);
/* Returns whether there were any. */
bool tracepoints_lift(void);
/* Returns true if a SIGTRAP was one of theirs, and the thread may go on. */
bool tracepoints_note_trap(void *context);

/* From now on freed memory is poisoned, not reused, and there are limits. Returns the part of the
 * heap that is still unused. */
Range heap_watch(size_t allocation_max, size_t memory_max);
/* Until heap_watch_next(), a chunk that is freed gets the checks of one that heap_damage() finds
 * live. */
void heap_check_frees(void);
/* For a script that follows another with no restore between. Only its own chunks are checked. */
void heap_watch_next(void);
/* Before the first script, and after a restore. Scripts' pages are not put back, so a large chunk
 * may hold an earlier script's poison, and interpreters copy uninitialized bytes about, such as the
 * payload of a nil. */
void heap_renew_poison(uint32_t restores);
/* Whether scripts have left most of the room that they were given. */
bool heap_has_room(void);
/* 0, or a rough identity of the first sign of a bad write or a bad free. */
uint64_t heap_damage(void);

/* Takes its pages from the heap's top, which it moves on. */
Range isolation_open(char **top);
/* Room for a chunk of this size, header and all, on a page of its own. Or NULL. */
void *isolation_take(size_t size);
/* What was taken, in turn. */
void *isolation_at(size_t index);
size_t isolation_count(void);
bool isolation_holds(const void *address);
bool isolation_can_protect(const void *address);
/* Any use of the chunk's page then faults, until isolation_lift(). */
void isolation_protect(const void *address);
void isolation_lift(void);

/* Before the first fork, so that the counts outlast a child. */
void free_sites_open(void);
void free_sites_begin(void);
/* Returns whether the chunk's pages are worth protecting. `can_protect` is whether they can be. */
bool free_sites_note_free(bool can_protect);
/* Returns the reply's `free_site_rarity`. */
uint32_t free_sites_end(void);

/* Covers all private, writable memory but the stacks, `holes` and what driver_map() gave. */
bool snapshot_take(const Range *holes, size_t hole_count);
/* The state to restore is that at this call. */
void snapshot_arm(void);
void snapshot_restore(void);
/* Makes all memory writable again. It cannot be restored after that. */
void snapshot_abandon(void);
/* How the memory may be used besides writing, or 0 if the snapshot does not cover it. */
int snapshot_access(const void *address);
/* At the first write to a page that it covers, which may then be tried again. Returns false if it
 * can save no more pages. */
bool snapshot_note_write(const void *address);
/* Whether a JIT had been at work by the time that it was taken. */
bool snapshot_has_generated_code(void);
/* Whether the time since the last call went, in part, into saving pages. */
bool snapshot_was_saving(void);

void mappings_open(void);
/* Private memory without a file, as it is at the snapshot. */
void mappings_add_unwritable(Range range, int access);
/* After a call that maps new pages, and before one that changes how pages are mapped or only
 * discards their contents. They return false if mappings_undo() will not undo it. */
bool mappings_note_new(uintptr_t start, size_t size);
bool mappings_note_change(uintptr_t start, size_t size, bool keeps_access);
/* Where the noted range ends that holds the address, or NULL if none does. */
char *mappings_changed_end(const void *address);
void mappings_undo(void);

typedef enum {
    KERNEL_UNTOUCHED,
    KERNEL_DIRTY,   /* cleanup_run() and snapshot_restore() will do */
    KERNEL_CHANGED, /* only a new process is clean */
} KernelState;

/* Takes the snapshot and installs the handlers. Returns false where the kernel cannot. */
bool syscalls_intercept(Range unused_heap);
void syscalls_enter_script(void);
KernelState syscalls_leave_script(void);
KernelState syscalls_kernel_state(void);
/* Before jumping out of a fault's handler, which has blocked signals. */
void syscalls_end_fault(void);
/* A system call that is never intercepted, and that returns -errno. */
long syscalls_bypass(long number, long a, long b, long c, long d, long e, long f);

/* The rest is in preload/, and exists only if DRIVER_PRELOADED. */

/* Returns how many edges the build has. */
uint32_t edges_find(void);
void edge_guards_renew(void);

void breakpoints_begin(uint32_t flags);
/* Roughly what their traps have taken since then. */
uint64_t breakpoints_nanoseconds(void);
/* Returns whether the script reached a block that the worker has not seen. */
bool breakpoints_end(void);
/* Writes the edges that were hit in rising order, and returns how many. */
size_t breakpoints_list(uint32_t *edges);
/* Returns true if a SIGTRAP was one of ours, and the thread may go on. */
bool breakpoints_note_trap(void *context);
/* Whether the time since the last call went, in part, into breakpoints. */
bool breakpoints_were_busy(void);

/* In a binary with ASan, it catches only breakpoints. */
void faults_catch(void);
bool faults_is_reporting(void);

/* From now on all chunks are guarded. */
void guard_watch(size_t allocation_max, bool records_stacks);
/* Reports a write just outside a chunk that was made since the last call, and then exits. */
void guard_check(void);
/* Where it keeps the address of every chunk. */
Range guard_table(void);

/* Before the first fork. Exits if the interpreter must be started anew, for RESET_RESTART. */
void reset_choose(const Interpreter *interpreter);
void reset_note_script(bool has_polluted);
void reset_note_restore(uint64_t microseconds);
void reset_note_forget(uint64_t microseconds);
unsigned reset_scripts_per_restore(void);
