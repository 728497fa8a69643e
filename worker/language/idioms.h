/* A language's [idioms]: the templates with which the stages of worker/stage/ put a program's parts
 * together. Unlike forms, each has a fixed meaning. docs/reference/idioms.md lists them. */
#pragma once

#include "common/config.h"
#include "worker/program/opcode.h"

typedef enum {
    IDIOM_COUNTER,
    IDIOM_COUNTDOWN,
    IDIOM_REPEAT,
    IDIOM_GUARD,
    IDIOM_RAISE,
    IDIOM_COLLECT,
    IDIOM_SEQUENCE,
    IDIOM_METHOD,
    IDIOM_STORAGE,
    IDIOM_ANSWER,
    IDIOM_WRITER,
    IDIOM_READER,
    IDIOM_FORWARD,
    IDIOM_OBJECT,
    IDIOM_COROUTINE,
    IDIOM_SUSPEND, /* this and the next belong to the coroutine before them */
    IDIOM_RESUME,
    IDIOM_SWITCH,
    IDIOM_CURRENT,
    IDIOM_INTERRUPT,
    IDIOM_INVOKE,
    IDIOM_NAMES,
    IDIOM_USE,
    IDIOM_BALLAST,
    IDIOM_COMPILE,
    IDIOM_MODULE,
    IDIOM_LINKAGE,
    IDIOM_IMPORT,
    IDIOM_KIND_COUNT,
} IdiomKind;

typedef struct {
    Opcode opcode;
    Text text;
    size_t coroutine; /* how many of those came before it */
} Idiom;

typedef struct {
    Idiom *of[IDIOM_KIND_COUNT]; /* growable arrays of alternatives */
} Idioms;

/* Borrows the template. */
bool idioms_add(Idioms *idioms, const char *key, Text template, Error *error);
void idioms_free(Idioms *idioms);
