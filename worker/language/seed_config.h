/* A language's seeds.ini: what the nodes of its grammar mean to the IR, how its tests are laid out,
 * and how to trace a run. docs/reference/seeds-ini.md has the format. It owns every string that it
 * returns. */
#pragma once

#include <stdint.h>

#include "common/config.h"
#include "common/text.h"
#include "worker/program/opcode.h"

/* A node of the syntax tree may have several roles. A hole is an operand of a template. */
typedef enum {
    ROLE_EXPRESSION = 1 << 0, /* becomes a hole */
    ROLE_NAME = 1 << 1,       /* the same, and reads a variable */
    ROLE_STRING = 1 << 2,     /* has no holes, and its lines keep their indentation */
    ROLE_BODY = 1 << 3,       /* its children are statements */
    ROLE_CLAUSE = 1 << 4,     /* a child of a body that is no statement */
    ROLE_SPELLED = 1 << 5,    /* is no hole, though its parts may be */
    ROLE_OPAQUE = 1 << 6,     /* is no hole, and has none */
    ROLE_SEALED = 1 << 7,     /* only its constants are holes: nothing else could be moved out */
    ROLE_BINDS = 1 << 8,      /* its names are live after the statement */
    ROLE_PARAMETERS = 1 << 9, /* its names are live in the body that follows */
    ROLE_DECLARES = 1 << 10,  /* names a function */
    ROLE_DEFINES = 1 << 11,   /* names something else that is no variable */
    ROLE_SCOPE = 1 << 12,     /* what its body binds stays there */
    ROLE_CLOSED = 1 << 13,    /* its body cannot reach the variables around it either */
    ROLE_CLASS = 1 << 14,     /* the functions that it declares are methods */
    ROLE_ARGUMENTS = 1 << 15,
    ROLE_DROPPED = 1 << 16, /* a comment */
    ROLE_TRAILER = 1 << 17, /* belongs to the statement before it */
} Role;

typedef struct {
    uint32_t roles;
    Opcode type; /* the literal whose type it has, or OPCODE_COUNT */
} NodeInfo;

typedef struct {
    Config config;
    struct {
        uint64_t key;
        NodeInfo value;
    } * node_infos;
} SeedConfig;

/* False only if the language surely has no seeds.ini. */
bool seed_config_exists(const char *language);
/* On failure there is nothing to free. */
bool seed_config_read(SeedConfig *seeds, const char *language, Error *error);
void seed_config_free(SeedConfig *seeds);

/* `field` may be NULL. */
NodeInfo seed_config_node_info(SeedConfig *seeds, const char *parent, const char *field,
                               const char *kind);

/* The first value of a key, or empty. */
Text seed_config_text(const SeedConfig *seeds, const char *section, const char *key);
/* Whether the key's values, between spaces, include the word. */
bool seed_config_lists(const SeedConfig *seeds, const char *section, const char *key, Text word);
/* Whether one of the key's values, as a shell pattern, matches the start of the text. */
bool seed_config_matches(const SeedConfig *seeds, const char *section, const char *key, Text text);
