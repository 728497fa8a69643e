/* The compiler, its flags for each variant of an interpreter, and the other tools of a build. */
#pragma once

#include "worker/target/config.h"

#define COMPILER "clang"
/* Every function gets an entry in the debug information, which only profiling would ask for. */
#define DEBUG_FLAGS                                                                                \
    "-gdwarf-4 -gline-tables-only -fdebug-info-for-profiling -gdwarf-aranges "                     \
    "-fno-omit-frame-pointer"

typedef enum { RECIPE_FAST, RECIPE_SANITIZED, RECIPE_STOCK, RECIPE_REPRL } RecipeVariant;

typedef struct {
    const char *name;
    const char *flags;           /* for compiling the interpreter */
    const char *instrumentation; /* for both compiling and linking it */
    const char *product;         /* what the recipe must leave */
} RecipeFlags;

extern const RecipeFlags RECIPE_FLAGS[];

/* The first line of the compiler's --version, for the caller to free. */
char *toolchain_version(const TargetConfig *target, Error *error);
/* The error names all the packages and programs that the target needs and this machine lacks. */
bool toolchain_check(const TargetConfig *target, Error *error);
