/* A mock is an object written in the script that plays a stream, a file system, an iterator or the
 * like for one call. It is described by seeds, so that a search can change one part of the program
 * and have the rest written as before. */
#pragma once

#include "worker/stage/victims.h"

/* What a call may register the mock under. */
#define MOCK_PATH "/a"

enum { MOCK_METHODS_MAX = 8, MOCK_FOLLOW_UPS_MAX = 3, MOCK_TABLE_LENGTH = 8 };
enum { MOCK_FIRST_MARK = 1000000 };

typedef enum {
    ROLE_FREE,   /* its seed gives it any answer */
    ROLE_TABLE,  /* it looks its first argument up, which may be the number of a request */
    ROLE_WRITER, /* this and the next share the storage */
    ROLE_READER,
} Role;

typedef struct {
    Text name;
    uint64_t seed; /* of its answer */
    Role role;
} MockMethod;

/* A later call, which may use the mock again. */
typedef struct {
    uint64_t seed;
    Use taker; /* that is given the mock itself, if it has an attribute */
} FollowUp;

typedef struct {
    Attribute *attribute; /* that is given the mock */
    int position;
    bool has_types; /* else the other operands are guessed */
    Signature types;
    bool has_failed; /* the call has not succeeded with them */
    uint64_t seed;   /* of their values */
    Attribute *base; /* the constructor of the class that it inherits from, or NULL */
    size_t method_count;
    MockMethod methods[MOCK_METHODS_MAX];
    uint8_t table[MOCK_TABLE_LENGTH]; /* each stands for a usual answer */
    size_t follow_up_count;
    FollowUp follow_ups[MOCK_FOLLOW_UPS_MAX];
    bool is_probe; /* for the methods that it lacks */
} Mock;

typedef enum {
    FAULT_ANSWER, /* a value of any type, or a boundary number */
    FAULT_RAISE,
    FAULT_LENT,    /* changes an argument that it was lent */
    FAULT_OPERAND, /* disturbs another operand of the call */
    FAULT_REENTER, /* makes one of the calls that lead to the mock */
    FAULT_KEEP,    /* keeps an argument, and uses it after the call */
    FAULT_LOOK,    /* only keeps an argument, for a query */
    FAULT_COPY,    /* the same with a copy, since it may lie on the C stack */
} FaultKind;

/* One method misbehaves, once. */
typedef struct {
    FaultKind kind;
    size_t method;
    int call; /* of that method, from 1 */
    int lent; /* the index of an argument */
    TypeId lent_type;
} Fault;

/* Writes the planner's program, and returns an array; or NO_VARIABLE if the call cannot be written.
 * With a fault, that holds what was kept. Without, its first element runs down from zero as the
 * last call calls the mock, and each method that is called adds -(MOCK_FIRST_MARK + its index). */
Variable mock_write(Planner *planner, const Mock *mock, const Fault *fault);
