/* What goes inside closures, loops and conditions. The victim is what the call that runs the body
 * is working on, or NO_VARIABLE; a hostile author's bodies disturb it. */
#pragma once

#include "worker/generate/generator.h"

/* Writes the parameters, the statements and the end of the body that was just opened. */
void fill_body(Author *author, Variable opener, Variable victim);

/* In a language without closures, this is some other value. */
Variable make_closure(Author *author, Variable victim);

/* Begins the usual closure, or a control form whose operands are written, with its parameters. */
Variable open_usual_closure(Author *author);
void add_parameters(Author *author, Variable opener);
/* The result may be NO_VARIABLE. */
void close_body(Author *author, Variable result);

/* Changes the victim, closes it, or collects garbage. */
void disturb(Author *author, Variable victim);

/* An object whose method of this name calls the closure. */
Variable add_hook(Author *author, Text name, Variable closure);
