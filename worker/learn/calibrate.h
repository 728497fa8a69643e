/* Fits a language to one interpreter of it, by trying a sample of each template and form. */
#pragma once

#include "worker/exec/runner.h"

/* Drops from the language what does not parse, and gives the model its forms and the types of its
 * literals. The runner and the model must be this language's. If `dropped` is not NULL, it gets a
 * growable array of what was dropped. Fails if too little is left to fuzz with. */
bool language_calibrate(Language *language, Runner *runner, Model *model, char ***dropped,
                        Error *error);
