/* The driver's end of the shared memory. A wild write may have changed any figure in Replies, so
 * each is bounded again before it is used. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

SharedMemory *driver_shared;
static Span *open_span;

void replies_open(void)
{
    driver_shared =
        mmap(NULL, sizeof(SharedMemory), PROT_READ | PROT_WRITE, MAP_SHARED, SHM_DESCRIPTOR, 0);
    if (driver_shared == MAP_FAILED)
        driver_die("run without a Specular worker");
    close(SHM_DESCRIPTOR);
    if (mprotect(driver_shared, offsetof(SharedMemory, replies), PROT_READ) != 0)
        driver_die("protect its requests");
    errno = EPROTO;
    if (driver_shared->requests.version != SHM_VERSION)
        driver_die("talk to this version of Specular");
}

Reply *replies_current(void)
{
    Replies *replies = &driver_shared->replies;
    return &replies->replies[replies->done % SHM_BATCH_MAX];
}

void replies_begin(void)
{
    *replies_current() = (Reply){0};
    driver_shared->replies.is_running = true;
}

void replies_direct(Span *span)
{
    open_span = span;
    *span = (Span){.start = driver_shared->replies.text_size};
}

void driver_reply(const char *bytes, size_t size)
{
    Replies *replies = &driver_shared->replies;
    experiment_spare();
    size_t used = replies->text_size;
    if (used >= SHM_TEXT_SIZE || open_span->size >= SHM_REPLY_MAX)
        return;
    if (size > SHM_TEXT_SIZE - used)
        size = SHM_TEXT_SIZE - used;
    if (size > SHM_REPLY_MAX - open_span->size)
        size = SHM_REPLY_MAX - open_span->size;
    memcpy(replies->text + used, bytes, size);
    replies->text_size += size;
    open_span->size += size;
}

void driver_blame(int line)
{
    Reply *reply = replies_current();
    if (open_span == &reply->error)
        reply->line = line;
}

void replies_end(void)
{
    driver_shared->replies.is_running = false;
    driver_shared->replies.done++;
}

void replies_hand_over(void)
{
    atomic_store(&driver_shared->replies.turn, TURN_WORKER);
    syscall(SYS_futex, &driver_shared->replies.turn, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void replies_await_turn(void)
{
    _Atomic uint32_t *turn = &driver_shared->replies.turn;
    for (uint32_t seen; (seen = atomic_load(turn)) != TURN_DRIVER;)
        syscall(SYS_futex, turn, FUTEX_WAIT, seen, NULL, NULL, 0);
}
