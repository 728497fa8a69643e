/* The fork server's child, in which scripts run, many to a process. With a snapshot (snapshot.c) it
 * restores the same state after each one, or each few. Without, it is in persistent mode: the
 * interpreter stays warm, and the child exits before that gets too stale.
 *
 * Time is counted in ticks that arrive. A process that waits for a busy core gets one tick for all
 * that it missed, so a loaded machine does not turn slow scripts into hangs. */
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

enum { WARM_SCRIPTS_MAX = 256, FINISH_TICKS = 2000, TRIAL_TICKS = 2000 };
/* A JIT may compile at any time, which is no fault of the script's. */
enum { JIT_TICKS_MIN = 10 };
/* Fuzzing's time limits allow for ASan, and guard pages are this much slower again. */
enum { GUARD_PAGES_SLOWDOWN = 4 };
/* Less may be allocated only while fuzzing, when nobody reads the stacks of a report. */
enum { FUZZING_ALLOCATION_MAX = 64 * 1024 * 1024 };

typedef struct {
    const Interpreter *interpreter;
    bool has_snapshot;
    bool had_threads; /* before any script */
    uint32_t restores;
    uint32_t age;
    int timer; /* the kernel's id */
    volatile bool is_ticking;
    long resident_kib_max;
    volatile sig_atomic_t ticks_left; /* 0 while no script runs */
    long waits;                       /* at the last tick but one */
    jmp_buf stopped;
} Child;

static Child *child;

uint64_t driver_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t now_microseconds(void)
{
    return driver_nanoseconds() / 1000;
}

/* Without the traps, or a program would seem the slower the more it had found. */
static uint32_t script_microseconds(uint64_t start_time)
{
    uint64_t time = now_microseconds() - start_time;
    uint64_t trapped = DRIVER_BREAKPOINTS ? breakpoints_nanoseconds() / 1000 : 0;
    return (uint32_t)(time - MIN(time, trapped));
}

/* ASan's malloc prevails over ours. */
static bool has_own_heap(void)
{
    return DRIVER_FAST && !driver_has_asan();
}

static long resident_kib(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss : 0;
}

static _Noreturn void end_with(ReplyKind kind)
{
    if (DRIVER_SNAPSHOTS && child->has_snapshot)
        syscalls_leave_script();
    replies_current()->kind = kind;
    _exit(EXIT_SUCCESS);
}

/* How often this thread has waited. While system calls are trapped, syscalls.c sees that. */
static long count_waits(void)
{
    struct rusage usage;
    if (DRIVER_SNAPSHOTS && child->has_snapshot && syscalls_kernel_state() != KERNEL_CHANGED)
        return 0;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

void child_time_out(bool was_blocked)
{
    child->ticks_left = 0;
    replies_current()->code = was_blocked;
    if (DRIVER_SNAPSHOTS && child->has_snapshot && syscalls_kernel_state() != KERNEL_CHANGED)
        _longjmp(child->stopped, REPLY_TIMED_OUT);
    end_with(REPLY_TIMED_OUT);
}

void child_fault(int signal, uint64_t site)
{
    if (!driver_shared->replies.is_running)
        _exit(EXIT_FAILURE);
    replies_current()->code = signal;
    replies_current()->site = site;
    child->ticks_left = 0;
    if (DRIVER_SNAPSHOTS && child->has_snapshot && syscalls_leave_script() == KERNEL_UNTOUCHED) {
        syscalls_end_fault();
        _longjmp(child->stopped, REPLY_SIGNALLED);
    }
    end_with(REPLY_SIGNALLED);
}

/* A tracer holds the process up at each tick, maybe until the next is due. So a traced one sets its
 * timer for one tick at a time, once it runs again. */
static void set_ticking(bool on)
{
    struct timespec period = {.tv_nsec = on ? TICK_MICROSECONDS * 1000L : 0};
    struct itimerspec times = {driver_is_traced ? (struct timespec){0} : period, period};
    child->is_ticking = on;
    if (DRIVER_SNAPSHOTS)
        syscalls_bypass(SYS_timer_settime, child->timer, 0, (long)&times, 0, 0, 0);
    else
        syscall(SYS_timer_settime, child->timer, 0, &times, NULL);
}

void child_tick(int signal)
{
    (void)signal;
    if (driver_is_traced && child->is_ticking)
        set_ticking(true);
    /* The time limit must not cut a report short. */
    if (child->ticks_left == 0 || (driver_has_asan() && __asan_report_present()) ||
        (DRIVER_PRELOADED && faults_is_reporting()))
        return;
    if (!has_own_heap() && resident_kib() > child->resident_kib_max)
        end_with(REPLY_OUT_OF_MEMORY);
    bool was_busy = DRIVER_BREAKPOINTS && breakpoints_were_busy();
    if ((DRIVER_SNAPSHOTS && child->has_snapshot && snapshot_was_saving()) || was_busy)
        return;
    if (--child->ticks_left == 1)
        child->waits = count_waits();
    else if (child->ticks_left == 0)
        child_time_out(count_waits() > child->waits + driver_is_traced); /* its stop is a wait */
}

static bool is_fuzzing(void)
{
    return driver_shared->requests.allocation_max <= FUZZING_ALLOCATION_MAX;
}

static void set_time_limit(const Request *request)
{
    bool has_jit = DRIVER_SNAPSHOTS && child->has_snapshot && snapshot_has_generated_code();
    bool is_guarded = DRIVER_GUARD_PAGES && !driver_has_asan() && is_fuzzing();
    uint32_t ticks = request->ticks * (is_guarded ? GUARD_PAGES_SLOWDOWN : 1);
    child->ticks_left = (sig_atomic_t)MAX(ticks, has_jit ? JIT_TICKS_MIN : 0);
}

static void forbid_new_processes(void)
{
    const Requests *requests = &driver_shared->requests;
    struct sock_fprog program = {(unsigned short)requests->filter_length,
                                 (struct sock_filter *)requests->filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        driver_die("forbid new processes");
}

static void start(const Interpreter *interpreter, bool takes_snapshot)
{
    const Requests *requests = &driver_shared->requests;
    forbid_new_processes();
    if (interpreter->forked)
        interpreter->forked();
    child = driver_map(sizeof *child);
    child->interpreter = interpreter;
    child->had_threads = DRIVER_PRELOADED && !__libc_single_threaded;
    child->resident_kib_max = resident_kib() + requests->memory_max / 1024;

    /* A tick that found the stack full would become a fault that ASan takes for a wild access. */
    struct sigaction action = {.sa_handler = child_tick,
                               .sa_flags = SA_RESTART | (has_own_heap() ? 0 : SA_ONSTACK)};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TICK_SIGNAL};
    if (sigaction(TICK_SIGNAL, &action, NULL) != 0 ||
        syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &child->timer) != 0)
        driver_die("make a timer");
    cleanup_begin();
    experiment_start();
    if (DRIVER_FAST) {
        Range unused_heap = heap_watch(requests->allocation_max, requests->memory_max);
        heap_renew_poison(0);
        child->has_snapshot = DRIVER_SNAPSHOTS && takes_snapshot && syscalls_intercept(unused_heap);
    }
    if (DRIVER_GUARD_PAGES)
        guard_watch(requests->allocation_max, !is_fuzzing());
    if (DRIVER_PRELOADED && takes_snapshot && !child->has_snapshot)
        driver_shared->replies.reset = RESET_FORK;
}

/* If the next script shares this one's restore, the caller checks the heap instead. */
static ReplyKind run_script(const Request *request, Reply *reply, bool checks_heap)
{
    const Interpreter *interpreter = child->interpreter;
    const char *text = driver_shared->requests.text;
    bool lists_comparisons = DRIVER_FAST && (request->flags & REQUEST_COMPARISONS);

    coverage_clear(request->flags);
    replies_direct(&reply->error);
    if (lists_comparisons)
        cmplog_begin();
    if (DRIVER_FAST)
        free_sites_begin();
    uint64_t start_time = now_microseconds();
    bool returned = experiment_run(interpreter, text + request->script.start, request->script.size);
    reply->microseconds = script_microseconds(start_time);
    if (DRIVER_FAST)
        reply->free_site_rarity = free_sites_end();
    if (lists_comparisons)
        cmplog_report(reply);
    if (request->flags & REQUEST_FAULT)
        *(volatile char *)driver_shared->requests.text = '\0'; /* which is read-only */

    if (DRIVER_FAST && checks_heap && (reply->site = heap_damage()) != 0)
        return REPLY_HEAP_DAMAGED;
    if (DRIVER_GUARD_PAGES)
        guard_check();
    coverage_report(reply, request->flags);
    if (request->query.size > 0) {
        set_time_limit(request); /* it is no part of the script's time */
        replies_direct(&reply->answer);
        if (!interpreter->ask(text + request->query.start, request->query.size)) {
            if (returned)
                reply->error = reply->answer;
            reply->answer.size = 0;
        }
    }
    return returned ? REPLY_RETURNED : REPLY_RAISED;
}

/* A batch starts from the snapshot unless it is tolerant, so a run on its own sees no trace of
 * another. */
static bool next_may_share(const Request *request)
{
    const Requests *requests = &driver_shared->requests;
    unsigned most =
        DRIVER_PRELOADED ? reset_scripts_per_restore() : child->interpreter->scripts_per_rewind;
    bool is_last = request + 1 == requests->requests + requests->count;
    return child->age < most && (is_last ? request->flags & REQUEST_TOLERANT
                                         : !(request[1].flags & (REQUEST_FRESH | REQUEST_ALONE)));
}

static void restore(void)
{
    uint64_t start_time = DRIVER_PRELOADED ? now_microseconds() : 0;
    isolation_lift();
    snapshot_restore();
    if (DRIVER_PRELOADED)
        reset_note_restore(now_microseconds() - start_time);
    heap_renew_poison(++child->restores);
    child->age = 0;
}

/* Dropping the variables may write to freed memory too, so the heap is scanned after that. */
static ReplyKind run_script_and_forget(const Request *request, Reply *reply)
{
    ReplyKind kind = run_script(request, reply, false);
    heap_check_frees();
    uint64_t start_time = DRIVER_PRELOADED ? now_microseconds() : 0;
    child->interpreter->forget();
    if (DRIVER_PRELOADED)
        reset_note_forget(now_microseconds() - start_time);
    reply->site = heap_damage();
    heap_watch_next();
    return reply->site ? REPLY_HEAP_DAMAGED : kind;
}

/* Returns whether the process is still fit for another script. */
static bool serve_and_restore(const Request *request, Reply *reply)
{
    const Requests *requests = &driver_shared->requests;
    reply->age = child->age++;
    bool shares = next_may_share(request);
    tracepoints_plant(requests->tracepoints[request - requests->requests]);
    syscalls_enter_script();
    set_time_limit(request);
    switch (_setjmp(child->stopped)) {
    case REPLY_NONE:
        reply->kind =
            shares ? run_script_and_forget(request, reply) : run_script(request, reply, true);
        break;
    case REPLY_TIMED_OUT: /* A write that runs on through the heap looks like a hang. */
        reply->kind = (reply->site = heap_damage()) ? REPLY_HEAP_DAMAGED : REPLY_TIMED_OUT;
        break;
    default:
        reply->kind = REPLY_SIGNALLED;
    }
    child->ticks_left = 0;
    /* A wild write may have reached the code, and a fault in a trap leaves signals blocked. */
    bool is_suspect = tracepoints_lift() && reply->kind >= REPLY_HEAP_DAMAGED;

    KernelState kernel = syscalls_leave_script();
    if (DRIVER_PRELOADED)
        reset_note_script(kernel == KERNEL_CHANGED);
    if (is_suspect || kernel == KERNEL_CHANGED || (kernel == KERNEL_DIRTY && !cleanup_run()))
        return false;
    if (!shares || kernel != KERNEL_UNTOUCHED || reply->kind > REPLY_RAISED || !heap_has_room())
        restore();
    return true;
}

static bool serve_persistently(const Request *request, Reply *reply)
{
    const Interpreter *interpreter = child->interpreter;
    bool is_alone = request->flags & REQUEST_ALONE;
    reply->age = child->age++;
    set_time_limit(request);
    ReplyKind kind = run_script(request, reply, true);
    if (kind != REPLY_HEAP_DAMAGED) {
        interpreter->forget();
        child->ticks_left += is_alone ? FINISH_TICKS : 0;
        if (is_alone && interpreter->finish)
            interpreter->finish();
    }
    child->ticks_left = 0;
    if (is_alone)
        experiment_conclude();
    reply->kind = kind;
    return !is_alone && kind != REPLY_HEAP_DAMAGED && child->age < WARM_SCRIPTS_MAX &&
           (__libc_single_threaded || child->had_threads) && cleanup_run();
}

static void serve_batch(void)
{
    const Requests *requests = &driver_shared->requests;
    if (DRIVER_SNAPSHOTS && child->has_snapshot && child->age > 0 &&
        !(requests->requests->flags & REQUEST_TOLERANT))
        restore();
    for (uint32_t next; (next = driver_shared->replies.done) < requests->count;) {
        const Request *request = &requests->requests[next];
        if ((request->flags & (REQUEST_FRESH | REQUEST_ALONE)) && child->age > 0)
            _exit(EXIT_SUCCESS);
        replies_begin();
        bool is_fit = DRIVER_SNAPSHOTS && child->has_snapshot
                          ? serve_and_restore(request, replies_current())
                          : serve_persistently(request, replies_current());
        replies_end();
        if (!is_fit)
            _exit(EXIT_SUCCESS);
    }
}

/* A loop collects garbage after a load, for which an engine is likeliest to need its threads. */
void child_try(const Interpreter *interpreter)
{
    start(interpreter, false);
    replies_direct(&replies_current()->error);
    child->ticks_left = TRIAL_TICKS;
    set_ticking(true);
    bool works = interpreter->load("", 0) && interpreter->run("", 0);
    interpreter->forget();
    end_with(works ? REPLY_RETURNED : REPLY_RAISED);
}

void child_serve(const Interpreter *interpreter)
{
    start(interpreter, !DRIVER_PRELOADED || driver_shared->replies.reset == RESET_SNAPSHOT);
    for (;;) {
        replies_await_turn();
        set_ticking(true);
        serve_batch();
        set_ticking(false);
        replies_hand_over();
    }
}
