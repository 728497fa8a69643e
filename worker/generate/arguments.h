/* Guesses at arguments that an attribute may accept, within what its declaration and its errors
 * have shown. */
#pragma once

#include "worker/generate/generator.h"

/* Fills in the arguments of a shape that has its receiver. `known` is a signature to stray from, or
 * NULL. */
void explore_arguments(Generator *generator, const Attribute *attribute, const Signature *known,
                       Signature *shape);
