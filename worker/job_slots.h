/* A fixed number of jobs, which more threads than that hold in turn, first come first served. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t tickets;  /* handed out so far */
    uint64_t admitted; /* the tickets below this may run */
} JobSlots;

void job_slots_init(JobSlots *slots, unsigned jobs);
void job_slots_free(JobSlots *slots);

/* Waits for a job. */
void job_slots_take(JobSlots *slots);
void job_slots_give(JobSlots *slots);
bool job_slots_are_awaited(JobSlots *slots);
/* From now on nobody waits. */
void job_slots_end(JobSlots *slots);
