#include "worker/job_slots.h"

void job_slots_init(JobSlots *slots, unsigned jobs)
{
    *slots = (JobSlots){.admitted = jobs};
    pthread_mutex_init(&slots->lock, NULL);
    pthread_cond_init(&slots->changed, NULL);
}

void job_slots_free(JobSlots *slots)
{
    pthread_cond_destroy(&slots->changed);
    pthread_mutex_destroy(&slots->lock);
}

void job_slots_take(JobSlots *slots)
{
    pthread_mutex_lock(&slots->lock);
    uint64_t ticket = slots->tickets++;
    while (ticket >= slots->admitted)
        pthread_cond_wait(&slots->changed, &slots->lock);
    pthread_mutex_unlock(&slots->lock);
}

static void admit(JobSlots *slots, uint64_t count)
{
    pthread_mutex_lock(&slots->lock);
    slots->admitted += count;
    pthread_cond_broadcast(&slots->changed);
    pthread_mutex_unlock(&slots->lock);
}

void job_slots_give(JobSlots *slots)
{
    admit(slots, 1);
}

bool job_slots_are_awaited(JobSlots *slots)
{
    pthread_mutex_lock(&slots->lock);
    bool awaited = slots->tickets > slots->admitted;
    pthread_mutex_unlock(&slots->lock);
    return awaited;
}

void job_slots_end(JobSlots *slots)
{
    admit(slots, UINT32_MAX);
}
