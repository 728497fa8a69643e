/* The compiler, its flags for each variant of an interpreter, and the other tools of a build. */
#pragma once

#include "worker/target/config.h"

#define COMPILER "clang"
/* Every function gets an entry in the debug information, which only profiling would ask for. */
#define DEBUG_FLAGS                                                                                \
    "-gdwarf-4 -gline-tables-only -fdebug-info-for-profiling -gdwarf-aranges "                     \
    "-fno-omit-frame-pointer"

typedef enum { VARIANT_FAST, VARIANT_SANITIZED, VARIANT_STOCK, VARIANT_REPRL } VariantKind;

typedef struct {
    const char *name;
    const char *flags;           /* for compiling the interpreter */
    const char *instrumentation; /* for both compiling and linking it */
    const char *product;         /* what the recipe must leave */
} Variant;

extern const Variant VARIANTS[];

/* The first line of the compiler's --version, for the caller to free. */
char *toolchain_version(const Definition *target, Error *error);
/* The error names all the packages and programs that the target needs and this machine lacks. */
bool toolchain_check(const Definition *target, Error *error);
