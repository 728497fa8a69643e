/* Programs that hold another as source. Each function replaces the planner's program, and needs the
 * idioms that it names. */
#pragma once

#include "worker/stage/planner.h"

/* It goes through another mode of the compiler: `compile`. */
void compile_instead(Planner *planner);
/* It becomes one of a few modules that import each other, also in cycles: `module`, `import`, and
 * any `linkage`. */
void import_instead(Planner *planner);
