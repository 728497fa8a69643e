/* What the parts of the runtime share.
 *
 *     server.c    forks a runner, and another whenever it ends
 *     runner.c    runs batches of scripts, and times them
 *     answers.c   writes into the channel
 *     output.c    keeps the end of standard error
 *     tidy.c      undoes what a script did to files and descriptors
 *     coverage.c  finds new edges
 *     compare.c   notes what strings are compared with   } the fast
 *     heap.c      malloc, with cheap checks              } binary
 *     contexts.c  sees frees from new call stacks       }
 *     snapshot.c  puts memory back after each script     } only
 *     mappings.c  unmaps what a script has mapped        }
 *     trap.c      sees a script's system calls and faults }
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

/* Snapshots rest on the kernel's syscall user dispatch, which only x86 has had for long. */
#if DRIVER_FAST && defined(__x86_64__)
#define DRIVER_SNAPSHOTS 1
#else
#define DRIVER_SNAPSHOTS 0
#endif

#define TICK_SIGNAL (SIGRTMAX - 1)

typedef struct {
    char *start;
    char *end;
} Range;

/* Says on standard error what could not be done, and exits. */
_Noreturn void driver_die(const char *doing);
/* Zeroed memory that no snapshot covers. */
void *driver_map(size_t size);

extern SharedMemory *driver_channel;

void replies_open(void);
/* The reply that is being made. */
Reply *replies_current(void);
void replies_begin(void);
/* Until the next call, driver_reply() appends to this span. */
void replies_direct(Span *span);
void replies_end(void);
void replies_hand_over(void);
void replies_await_turn(void);

_Noreturn void batch_run(const Interpreter *interpreter);
/* These end the script under way. */
void batch_tick(int signal);
_Noreturn void batch_time_out(void);
_Noreturn void batch_fault(int signal, uint64_t site);

/* In the runner: what it has written so far is no part of a later crash. */
bool output_separate(void);
/* In the server: reads until the runner ends, and returns the last of what it wrote. */
Range output_follow(int pipe);

/* Before the first fork, since runners share the flags of their descriptors with the server. */
void cleanup_open(void);
void cleanup_begin(void);
bool cleanup_is_lasting_descriptor(long descriptor);
/* Returns false if something could not be put right. */
bool cleanup_run(void);
bool cleanup_folder(void);

uint32_t coverage_edge_count(void);
Range coverage_counters(void);
void coverage_clear(void);
void coverage_report(Reply *reply, bool always_list);

void cmplog_listen(void);
void cmplog_report(Reply *reply);

/* From now on freed memory is poisoned, not reused, and there are limits. Returns the part of the
 * heap that is still unused. */
Range heap_watch(size_t allocation_max, size_t memory_max);
/* For a script that follows another with no rewind between. Only its own chunks are checked. */
void heap_watch_next(void);
/* Before the first script, and after a rewind. Scripts' pages are not put back, so a large chunk
 * may hold an earlier script's poison, and interpreters copy uninitialized bytes about, such as the
 * payload of a nil. */
void heap_renew_poison(uint32_t rewinds);
/* Whether scripts have left most of the room that they were given. */
bool heap_has_room(void);
/* 0, or a rough identity of the first sign of a bad write or a bad free. */
uint64_t heap_damage(void);

/* Before the first fork, so that the counts outlast a runner. */
void free_sites_open(const void *stack_top);
void free_sites_begin(void);
void free_sites_note_free(void);
/* Returns the reply's `free_site_rarity`. */
uint32_t free_sites_end(void);

typedef struct Snapshot Snapshot;
/* Covers all private, writable memory but the stack, `holes` and what driver_map() gave. */
Snapshot *snapshot_take(const Range *holes, size_t hole_count);
/* The state to go back to is that at this call. */
void snapshot_arm(Snapshot *snapshot);
/* Returns true if the fault was only the first write to a page, which may now be tried again. */
bool snapshot_note_write(Snapshot *snapshot, const void *address);
void snapshot_restore(Snapshot *snapshot);
/* Makes all memory writable again. It cannot be restored after that. */
void snapshot_abandon(Snapshot *snapshot);

void mappings_open(void);
/* Of a system call that maps memory, or that acts on a range of it. */
bool mappings_can_undo(long number, const long *arguments);
/* Of any that was made. */
void mappings_note(long number, const long *arguments, long result);
void mappings_undo(void);

typedef enum {
    KERNEL_UNTOUCHED,
    KERNEL_UNTIDY,  /* cleanup_run() and trap_rewind() will do */
    KERNEL_CHANGED, /* only a new process is clean */
} KernelState;

/* Takes the snapshot and sets the traps. Returns false where the kernel cannot. */
bool trap_start(Range unused_heap);
void trap_enter_script(void);
KernelState trap_leave_script(void);
/* Before jumping out of a fault's handler, which has blocked signals. */
void trap_end_fault(void);
bool trap_can_rewind(void);
void trap_rewind(void);
/* Whether the time since the last call went, in part, into saving pages. */
bool trap_was_saving(void);
/* A system call that is never trapped, and that returns -errno. */
long trap_syscall(long number, long a, long b, long c, long d, long e, long f);
