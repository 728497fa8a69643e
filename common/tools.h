/* Where the compiler and other programs come from. On a system whose own packages will not do,
 * deploy/quickstart makes a conda environment, and names it in the meson option `tools`. */
#pragma once

#ifdef TOOLS_PREFIX
#define TOOLS_ON_PATH TOOLS_PREFIX "/bin:"
#else
#define TOOLS_PREFIX ""
#define TOOLS_ON_PATH ""
#endif
