/* A build: what a target compiles to, as one self-contained folder.
 *
 *     build.ini      what is read into the struct below
 *     hash           the build's identity: the hash of all the rest but variants/
 *     fast           the driver with coverage, which alone defines edges
 *     sanitized      the driver with ASan and assertions
 *     stock          the interpreter's own command, with ASan and nothing of ours
 *     ubsan...       the optional variants, which are always deferred
 *     variants/NAME/ a deferred variant: its binary NAME, and that binary's own `hash`
 *     preload/       for the protocol `loop`, the runtime as a library: VARIANT.so
 *     runtime/       files that the interpreter needs, if any
 *     system/        the loader and the libraries that the binaries run on (system.h)
 *     language/      the language's files, merged with those it inherits and the dialect
 *     links          a list of its symbolic links (links.h)
 *     edges.tsv      a line for each edge in turn: file, line, function; "?" if unknown
 *     changes.tsv    if it is from git, the lines that changed lately (proto/changed_lines.h)
 *
 * Fuzzing needs only `fast`, so the other variants are usually deferred: build.ini records what
 * each must be compiled from, and its file is a link into variants/, where its folder appears
 * later, in one step. Without a driver, one binary named `interpreter` serves as every variant, and
 * edges.tsv is empty. A Build is never changed once it is open, so threads may share it. */
#pragma once

#include <stdint.h>

#include "common/error.h"
#include "worker/target/crash_rules.h"
#include "worker/target/variant.h"

/* What a target adds to its language. */
#define DIALECT_FILE "dialect.ini"
/* The file of every variant in a build without a driver. */
#define SOLE_BINARY "interpreter"

/* How the fast and the sanitized binary take programs. */
typedef enum { PROTOCOL_DRIVER, PROTOCOL_REPRL, PROTOCOL_LINES, PROTOCOL_LOOP } Protocol;

/* Whether our runtime is in the interpreter, linked or preloaded. */
static inline bool protocol_has_runtime(Protocol protocol)
{
    return protocol == PROTOCOL_DRIVER || protocol == PROTOCOL_LOOP;
}

/* One way to start the interpreter. In the arguments and the environment, "{build}" stands for the
 * build's folder as the sandbox shows it. All arrays are growable ones, without a closing NULL. */
typedef struct {
    char *file;          /* in the build's folder */
    char **arguments;    /* for the stock binary, those that come before the script */
    char **environment;  /* NAME=VALUE */
    bool is_packaged;    /* it may be a copy of a system's binary, which needs its package's data */
    char *inputs;        /* if it is deferred, the hash of all that it is made from; else NULL */
    bool has_own_system; /* it is from system_command(), and needs none of the node's libraries */
    char **own_flags;    /* with which its target has it compiled */
    char *note;          /* from its target, on how a maintainer gets the same; or NULL */
} Variant;

/* Lines as worker/target/instructions.h describes them. All are NULL for a ready binary. */
typedef struct {
    char **source; /* these get the source, and go into its folder */
    char **flags;  /* words, with which the stock variant is compiled besides ASan */
    char **build;
} Instructions;

typedef struct Build {
    char *folder;  /* absolute */
    char *hash;    /* hexadecimal */
    char *inputs;  /* the hash of all that it was made from, or NULL if it does not say */
    char *target;  /* "mruby" */
    char *version; /* "3.1.0" */
    char *commit;  /* of its source in git, in full; or NULL */
    char *language;
    char *extension; /* of scripts: "rb" */
    char *recipe;    /* how the stock binary was built, in a line for a bug report */
    char *command;   /* what its users call the stock binary */
    Protocol protocol;
    uint32_t edge_count; /* 0 if its files have no coverage, though a system's library may */
    Variant variants[VARIANT_COUNT];
    char **deny; /* fnmatch patterns of "Owner.name", or a global's "name" */
    CrashRules crash_rules;
    char **allocation_hook; /* the lines of [allocation] */
    char *allocation_link;  /* the flags that it is linked with, or NULL */
    Instructions instructions;
    /* Growable: the interpreters of --against, of which only the fast variant runs. They are no
     * part of the folder. Whoever opens the build adds them before it is shared. */
    struct Build **references;
} Build;

enum { REFERENCES_MAX = 8 };

/* Opens the build in a folder of the cache or of a campaign. */
Build *build_open(const char *folder, Error *error);
/* Its references too. */
void build_close(Build *build);
/* Opens the build in a folder as one more reference, unless it is in another language. */
bool build_add_reference(Build *build, const char *folder, Error *error);

/* Whether the variant can be run now. Once true it stays so. Any thread may ask. */
bool build_has_variant(const Build *build, VariantId variant);
/* Whether the variant is deferred, and has not arrived yet. */
bool build_awaits_variant(const Build *build, VariantId variant);
/* Whether it awaits none but optional ones. */
bool build_is_complete(const Build *build);

/* A ready binary has no ASan; its sanitized variant has the runtime's guard pages. */
static inline bool build_has_guard_pages(const Build *build)
{
    return build->protocol == PROTOCOL_LOOP && build->variants[VARIANT_SANITIZED].is_packaged;
}

/* Copies a build to a folder, which appears whole or not at all. If the folder holds that build
 * already, it gets the variants that it lacks. */
bool build_copy(const Build *build, const char *folder, Error *error);
/* Opens a folder only if it holds exactly the build of that hash, and no damaged variant. */
Build *build_open_verified(const char *folder, const char *hash, Error *error);
/* The same check, for one who does not need the build. */
bool build_is_sound(const char *folder, const char *hash, Error *error);
/* Links a folder that has just been filled to its deferred variants, and records its hash, which
 * makes it a build. */
bool build_seal(const char *folder, Error *error);

/* These three take a folder with the binary of a deferred variant. The first records its hash,
 * which covers its inputs too, so that it fits no build of another source. */
bool build_seal_variant(const Build *build, VariantId variant, const char *folder, Error *error);
bool build_verify_variant(const Build *build, VariantId variant, const char *folder, Error *error);
/* Verifies the folder and copies it into the build. Any number of processes may do so at once. */
bool build_add_variant(const Build *build, VariantId variant, const char *folder, Error *error);
