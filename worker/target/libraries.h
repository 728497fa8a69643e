/* The shared libraries that an interpreter links with, and which of them are its own. */
#pragma once

#include <stdbool.h>

typedef struct {
    char *name; /* as the loader asks for it: "libz.so.1" */
    char *path; /* NULL if the loader does not find it */
    bool is_own;
} Library;

/* Adds to a growable array what the files need, directly or not. It runs none of their code. */
void libraries_add(Library **libraries, char **files, char **environment);
/* Marks those that are part of the interpreter, and not general ones such as zlib. */
void libraries_mark_own(Library *libraries, const char *executable);
void libraries_free(Library *libraries);

/* Whether it is the loader, or a library of C, C++ or a sanitizer. */
bool library_is_runtime(const char *name);
/* Whether it is where a system keeps its libraries. */
bool path_is_system_library(const char *path);
/* Whether one name starts with the other, versions aside: "tclsh8.6" and "tcl8". */
bool names_are_related(const char *one, const char *other);
