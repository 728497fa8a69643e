/* The driver's end of the channel. A wild write may have changed any figure in Answers, so each is
 * bounded again before it is used. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

Channel *driver_channel;
static Span *open_span;

void answers_open(void)
{
    driver_channel =
        mmap(NULL, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, CHANNEL_DESCRIPTOR, 0);
    if (driver_channel == MAP_FAILED)
        driver_die("run without a Specular worker");
    close(CHANNEL_DESCRIPTOR);
    if (mprotect(driver_channel, offsetof(Channel, answers), PROT_READ) != 0)
        driver_die("protect its orders");
    errno = EPROTO;
    if (driver_channel->orders.version != CHANNEL_VERSION)
        driver_die("talk to this version of Specular");
}

Reply *answers_current(void)
{
    Answers *answers = &driver_channel->answers;
    return &answers->replies[answers->done % CHANNEL_BATCH_MAX];
}

void answers_begin(void)
{
    *answers_current() = (Reply){0};
    driver_channel->answers.is_running = true;
}

void answers_direct(Span *span)
{
    open_span = span;
    *span = (Span){.start = driver_channel->answers.text_size};
}

void driver_reply(const char *bytes, size_t size)
{
    Answers *answers = &driver_channel->answers;
    size_t used = answers->text_size;
    if (used >= CHANNEL_TEXT_SIZE || open_span->size >= CHANNEL_REPLY_MAX)
        return;
    if (size > CHANNEL_TEXT_SIZE - used)
        size = CHANNEL_TEXT_SIZE - used;
    if (size > CHANNEL_REPLY_MAX - open_span->size)
        size = CHANNEL_REPLY_MAX - open_span->size;
    memcpy(answers->text + used, bytes, size);
    answers->text_size += size;
    open_span->size += size;
}

void driver_blame(int line)
{
    Reply *reply = answers_current();
    if (open_span == &reply->error)
        reply->line = line;
}

void answers_end(void)
{
    driver_channel->answers.is_running = false;
    driver_channel->answers.done++;
}

void answers_hand_over(void)
{
    atomic_store(&driver_channel->answers.turn, TURN_WORKER);
    syscall(SYS_futex, &driver_channel->answers.turn, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void answers_await_turn(void)
{
    _Atomic uint32_t *turn = &driver_channel->answers.turn;
    for (uint32_t seen; (seen = atomic_load(turn)) != TURN_DRIVER;)
        syscall(SYS_futex, turn, FUTEX_WAIT, seen, NULL, NULL, 0);
}
