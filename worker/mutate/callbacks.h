/* Native code holds a pointer, calls back into the script, and the script changes the object under
 * it. A probe finds out which methods a call invokes on its operands; later calls pass an object
 * whose method of that name disturbs another operand, and returns something plausible. */
#pragma once

#include "worker/generate/generator.h"

bool can_hook(const Generator *generator);
/* A rare attribute of any type, or now and then a form. */
Attribute *pick_any_attribute(Generator *generator);
/* Where a hook would go to take this operand's place. */
Holding holding_for(const Generator *generator, Variable operand);
