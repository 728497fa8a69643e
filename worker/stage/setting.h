/* What goes around a piece of code, so that the compiler meets it in another state: the language's
 * closures and loops, which bring in generators, decorators and other compilers; hundreds of
 * constants or locals before it; another mode of the compiler, or a module. */
#pragma once

#include "worker/stage/planner.h"

enum { FRAMES_MAX = 3 };

typedef struct {
    size_t depth;
    Variable frames[FRAMES_MAX];
    bool has_ballast;
} Setting;

/* Starts the planner's program, in which the variables of [tokens] hold values of the corpus's
 * types. If the code has run before as it is, it gets a frame or ballast. */
Setting setting_open(Planner *planner, bool is_known_code);
/* Returns whether the code alone decides if the program parses. */
bool setting_close(Planner *planner, Setting *setting);
