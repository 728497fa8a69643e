#include "worker/job_slots.h"

void turns_init(Turns *turns, unsigned jobs)
{
    *turns = (Turns){.admitted = jobs};
    pthread_mutex_init(&turns->lock, NULL);
    pthread_cond_init(&turns->changed, NULL);
}

void turns_free(Turns *turns)
{
    pthread_cond_destroy(&turns->changed);
    pthread_mutex_destroy(&turns->lock);
}

void turns_take(Turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    uint64_t ticket = turns->tickets++;
    while (ticket >= turns->admitted)
        pthread_cond_wait(&turns->changed, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

static void admit(Turns *turns, uint64_t count)
{
    pthread_mutex_lock(&turns->lock);
    turns->admitted += count;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}

void turns_give(Turns *turns)
{
    admit(turns, 1);
}

bool turns_are_awaited(Turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    bool awaited = turns->tickets > turns->admitted;
    pthread_mutex_unlock(&turns->lock);
    return awaited;
}

void turns_end(Turns *turns)
{
    admit(turns, UINT32_MAX);
}
