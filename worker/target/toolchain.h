/* The compiler and the other tools of a build. */
#pragma once

#include "worker/target/config.h"

#define COMPILER "clang"
/* Every function gets an entry in the debug information, which only profiling would ask for. */
#define DEBUG_FLAGS                                                                                \
    "-gdwarf-4 -gline-tables-only -fdebug-info-for-profiling -gdwarf-aranges "                     \
    "-fno-omit-frame-pointer"

/* The first line of the compiler's --version, for the caller to free. */
char *toolchain_version(const TargetConfig *target, Error *error);
/* The error names all the packages and programs that the target needs and this machine lacks. */
bool toolchain_check(const TargetConfig *target, Error *error);
