/* Tells apart the programs that damage the fast binary's heap. Such a run has no stack, so it goes
 * by the calls that the damage takes: those that are left of a minimized program. */
#pragma once

#include "worker/program/program.h"

typedef struct {
    uint64_t fault_hash; /* the run's, which says what kind of damage it is */
    uint64_t *calls;     /* their hashes; growable */
    uint64_t key;        /* of both */
} Damage;

/* The key of a known damage of this kind whose calls the program all has, or 0. `damages` is a
 * growable array. */
uint64_t damage_find(const Damage *damages, const Program *program, uint64_t fault_hash);
/* Returns its key. */
uint64_t damage_add(Damage **damages, const Program *minimized, uint64_t fault_hash);
void damages_free(Damage **damages);
