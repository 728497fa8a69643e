/* The ways to find a call that wants something of a mock. Each fills in the mock, and returns what
 * its first trial has shown; that scores 0 if none was found. */
#pragma once

#include "worker/stage/protocol/climb.h"

/* Constructors of the classes that leave methods to subclasses, as an abstract stream does. */
typedef Attribute **Bases;

/* From a hook that a probe has seen, or one of the language's `object` idioms. */
Headway find_plain_mock(Planner *planner, Mock *mock);
/* Tries pairs until a call asks a subclass for a method, or calls one that it overrides. */
Headway find_subclass(Bases *bases, Planner *planner, Mock *mock);
/* A call that has failed in a way of its own may want an object that only a script can make. The
 * sweep, which probes the calls that succeed, passes it over. */
Headway find_in_failures(Bases bases, Planner *planner, Mock *mock);

/* Makes the mock an argument of that call instead. Returns false if the use is {0}. */
bool give_to(Planner *planner, Mock *mock, Use use);
