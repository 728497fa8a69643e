/* A hill climb finds the methods that a call wants of a mock, from probes and from errors, and the
 * answers with which it gets further. */
#pragma once

#include "worker/stage/mock.h"

/* What a trial of a mock has shown. */
typedef struct {
    int calls; /* of its methods, by the last call of the program */
    bool returns;
    bool has_ended; /* it did not hang or crash */
    Text missing;   /* a method that an error has asked for */
} Headway;

Headway try_mock(Planner *planner, const Mock *mock);
/* 0 if the call wants nothing of the mock. */
int headway_score(Headway progress);
/* Returns false if it has the method, or no room. */
bool mock_add_method(Mock *mock, Text name, Rng *rng);
/* These two change the mock, whose headway so far they are given. */
Headway climb(Planner *planner, Mock *mock, Headway best);
/* The call may only have stored or prepared the mock. A later one counts if it calls it again. */
Headway find_follow_ups(Planner *planner, Mock *mock, Headway best);
/* A parameter on which a probe has seen this method called. Its attribute is NULL if none is. */
Use pick_taker(Planner *planner, Text name, const Attribute *near);
