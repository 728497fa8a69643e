/* A hill climb finds the methods that a call wants of a mock, from probes and from errors, and the
 * answers with which it gets further. */
#pragma once

#include "worker/stage/protocol/mock.h"

/* What a trial of a mock has shown. */
typedef struct {
    int calls;       /* of its methods, by the last call of the program */
    unsigned called; /* a bit for each method */
    bool returns;
    bool has_ended; /* it did not hang or crash */
    Text missing;   /* a method that an error has asked for */
} Headway;

Headway try_mock(Planner *planner, const Mock *mock);
/* 0 if the call wants nothing of the mock. */
int headway_score(Headway headway);
/* Returns false if it has the method, or no room. */
bool mock_add_method(Mock *mock, Text name, Rng *rng);
/* Mostly one that has been called, since the answers of the others make no difference. */
size_t mock_pick_method(const Mock *mock, unsigned called, Rng *rng);
/* A call may look for a method without raising, and only once it has found the others. This learns
 * such hooks, and returns the first that is new, if any. */
Text probe_beside(Planner *planner, const Mock *mock);
/* These two change the mock, whose headway so far they are given. */
Headway climb(Planner *planner, Mock *mock, Headway best);
/* The call may only have stored or prepared the mock. A later one counts if it calls it again. */
Headway find_follow_ups(Planner *planner, Mock *mock, Headway best);
bool may_take_mock(const Attribute *attribute, const Hook *hook);
/* Another parameter that may want the same methods. Its attribute is NULL if there is none. */
Use pick_taker(Planner *planner, const Mock *mock);
