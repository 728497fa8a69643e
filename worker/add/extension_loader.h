/* How an interpreter is made to load an extension module, from its language's [extension]. */
#pragma once

#include "common/error.h"

/* The lists hold templates, in which {name} is already filled in. */
typedef struct {
    char *file; /* the module's, without its folder */
    char **environment;
    char **arguments;
} ExtensionLoader;

/* For the module in the installation in `folder`. Without one, the loader stays empty. Free the
 * loader even after a failure. */
bool extension_loader_read(ExtensionLoader *loader, const char *language, const char *folder,
                           Error *error);
void extension_loader_free(ExtensionLoader *loader);

/* A string list of the templates, filled in for a module in this folder. */
char **extension_loader_fill(const ExtensionLoader *loader, char **templates, const char *folder);
