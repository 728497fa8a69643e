/* The runtime that is linked into an interpreter. A target's driver.c starts its interpreter, then
 * calls driver_serve() with the few operations below, and the runtime does the rest: it talks to
 * the worker, keeps programs apart, times them and reads the coverage.
 *
 * In the fast binary the runtime replaces malloc, and after each script puts all memory back as it
 * was when driver_serve() had loaded the prelude. So the interpreter must have no thread by then,
 * and an operation may be abandoned half-way. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Source text is followed by a NUL. An operation that fails passes the error to driver_reply(), as
 * "Class: message", and if it can, the line of the script's outermost frame to driver_blame(). */
typedef struct {
    /* Runs the language's prelude, whose definitions must last. It should then collect all garbage:
     * to look for leaks, it is called between scripts with an empty source. */
    bool (*load)(const char *source, size_t size);
    /* Runs a script as the interpreter's own command would. */
    bool (*run)(const char *source, size_t size);
    /* Evaluates an expression that sees the prelude and the last script's variables, even if that
     * script failed, and passes the string that it yields to driver_reply(). */
    bool (*ask)(const char *source, size_t size);
    /* Drops the last script's variables. Called only when memory is not put back. */
    void (*forget)(void);
    /* Optional: tells the interpreter that it is now in a forked child. */
    void (*forked)(void);
    /* Optional: shuts the interpreter down, so that the sanitizer sees its finalizers. */
    void (*finish)(void);
    /* Optional: this many scripts of a batch run before memory is put back. It pays where a script
     * writes to hundreds of pages, as with reference counts. What is kept is confirmed alone. */
    unsigned scripts_per_rewind;
} Interpreter;

_Noreturn void driver_serve(const Interpreter *interpreter);

/* Appends to the reply of the operation under way. What is too long is cut off. */
void driver_reply(const char *bytes, size_t size);
void driver_blame(int line);
