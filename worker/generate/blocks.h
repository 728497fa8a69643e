/* What goes inside closures, loops and conditions. The victim is what the call that runs the body
 * is working on, or NO_VARIABLE; a hostile generator's bodies disturb it. */
#pragma once

#include "worker/generate/generator.h"

/* Writes the parameters, the statements and the end of the body that was just opened. */
void fill_body(Generator *generator, Variable opener, Variable target);

/* In a language without closures, this is some other value. */
Variable make_closure(Generator *generator, Variable target);

/* Begins the usual closure, or a control form whose operands are written, with its parameters. */
Variable open_usual_closure(Generator *generator);
void add_parameters(Generator *generator, Variable opener);
/* The result may be NO_VARIABLE. */
void close_body(Generator *generator, Variable result);

/* Changes the victim, closes it, or collects garbage. */
void mutate_target(Generator *generator, Variable target);

/* An object whose method of this name calls the closure. */
Variable add_hook(Generator *generator, Text name, Variable closure);
