/* Reduces a script by its syntax tree: it drops statements and arguments, and puts a part of an
 * expression or of a statement in the place of the whole. */
#pragma once

#include "worker/language/parser.h"
#include "worker/triage/triage.h"

/* A Reducer, whose context is an open Parser. It reduces by lines too. */
void reduce_by_syntax(Inquest *inquest, void *parser);
