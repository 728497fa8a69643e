/* A build: what a target compiles to, as one self-contained folder with a hash of its content.
 *
 *     build.ini      what is read into the struct below
 *     hash           of all the rest
 *     fast           the driver with coverage, which alone defines edges
 *     sanitized      the driver with ASan and assertions
 *     stock          the interpreter's own command, with ASan and nothing of ours
 *     runtime/       files that the interpreter needs, if any
 *     language/      language.ini and the prelude; the target's dialect.ini, if it has one
 *     edges.tsv      a line for each edge in turn: file, line, function; "?" if unknown
 *
 * Without a driver, one binary named `interpreter` serves for all three, and edges.tsv is empty.
 * A Build is never changed once it is open, so threads may share it. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* What a target adds to its language. */
#define DIALECT_FILE "dialect.ini"

typedef enum { VARIANT_FAST, VARIANT_SANITIZED, VARIANT_STOCK, VARIANT_COUNT } VariantId;

/* How the fast and the sanitized binary take programs. */
typedef enum { PROTOCOL_DRIVER, PROTOCOL_REPRL, PROTOCOL_LINES } Protocol;

/* One way to start the interpreter. In the arguments and the environment, "{build}" stands for the
 * build's folder as the sandbox shows it. All arrays are growable ones, without a closing NULL. */
typedef struct {
    char *file;         /* in the build's folder */
    char **arguments;   /* for the stock binary, those that come before the script */
    char **environment; /* NAME=VALUE */
    bool is_packaged;   /* it may be a copy of a system's binary, which needs its package's data */
} Variant;

/* What a target's [crashes] section says. All are growable arrays. */
typedef struct {
    char **ignored_frames; /* fnmatch patterns of functions that never identify a crash */
    char **abort_frames;   /* the same, of functions whose purpose is to abort */
    char **fatal_messages; /* the same, of the whole line with which the interpreter gives up */
    char **needs;          /* how the sanitized binary sees more than the stock one */
} CrashRules;

typedef struct {
    char *folder;  /* absolute */
    char *hash;    /* hexadecimal */
    char *inputs;  /* the hash of all that it was made from, or NULL if it does not say */
    char *target;  /* "mruby" */
    char *version; /* "3.1.0" */
    char *language;
    char *extension; /* of scripts: "rb" */
    char *recipe;    /* how the stock binary was built, in a line for a bug report */
    char *command;   /* what its users call the stock binary */
    Protocol protocol;
    uint32_t edge_count; /* 0 if its files have no coverage, though a system's library may */
    Variant variants[VARIANT_COUNT];
    char **deny; /* fnmatch patterns of "Owner.name", or a global's "name" */
    CrashRules crash_rules;
} Build;

/* Opens the build in a folder of the cache or of a campaign. */
Build *build_open(const char *folder, Error *error);
void build_close(Build *build);

/* "fast", "sanitized" or "stock". */
const char *variant_name(VariantId variant);
/* Whether the variant can be run now. Once true it stays so. Any thread may ask. */
bool build_has_variant(const Build *build, VariantId variant);

/* Copies a build to a new folder, which appears whole or not at all. */
bool build_copy(const Build *build, const char *folder, Error *error);
/* Opens a folder only if it holds exactly the build of that hash. */
Build *build_open_verified(const char *folder, const char *hash, Error *error);
/* The same check, for one who does not need the build. */
bool build_is_sound(const char *folder, const char *hash, Error *error);
/* Records the hash of a folder that has just been filled, which makes it a build. */
bool build_seal(const char *folder, Error *error);
