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
} Turns;

void turns_init(Turns *turns, unsigned jobs);
void turns_free(Turns *turns);

/* Waits for a job. */
void turns_take(Turns *turns);
void turns_give(Turns *turns);
bool turns_are_awaited(Turns *turns);
/* From now on nobody waits. */
void turns_end(Turns *turns);
