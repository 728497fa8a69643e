/* The contents of strings, which are made in the generator's text. The parameter that a string is
 * for may be NULL. */
#pragma once

#include "worker/generate/generator.h"

void write_string(Generator *generator, const Parameter *parameter);
/* Mostly a name that the interpreter knows. */
void write_name(Generator *generator, const Parameter *parameter);
/* A program of the corpus, as source code. */
void write_source(Generator *generator);
/* Changes the text a few times over. */
void mutate_string(Generator *generator, const Parameter *parameter);
