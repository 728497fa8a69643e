/* The best mock for each parameter, of those that were hard to find or that one turn seldom gets
 * right. {0} is an archive. */
#pragma once

#include "worker/stage/protocol/climb.h"

typedef struct {
    Mock mock;
    int score;
    bool returns;
    unsigned turns; /* since it got better */
} Archived;

typedef struct {
    Archived *entries; /* growable */
} Archive;

void archive_add(Archive *archive, const Mock *mock, Headway headway, Rng *rng);
/* To climb on from, or for another call that wants one of its methods. Returns false if none is
 * worth a turn. */
bool archive_pick(Archive *archive, Planner *planner, Mock *mock);
