/* One stage on a real interpreter, which a test teaches the few calls that it needs. */
#pragma once

#include "tests/unit/worker/fuzzer_fixture.h"
#include "worker/stage/stage.h"

enum { MILLISECONDS = 500, TURNS = 40 };

extern Planner planner;
extern const Stage *stage;
extern void *stage_state;

void open_target(const char *target);
/* In the place of any earlier one. */
void start_stage(const Stage *wanted);
void close_all(void);

/* Finishes the mutant with a call that must succeed. */
Attribute *teach(PendingCall call);
const char *script_of(const Program *program);

/* The rest is for Python. */
Variable start_with_list(void);
Attribute *teach_list(const char *name, bool has_argument);
/* Starts a mutant with a member of a module, or with the module itself, and reflects both. */
Variable start_with(const char *module, const char *name);
/* With no argument if `text` is NULL. */
Attribute *teach_constructor(const char *module, const char *name, Opcode opcode, const char *text);
