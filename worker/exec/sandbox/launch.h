/* How the init is started, as a method of isolation fills it in. Private to the sandbox. */
#pragma once

#include <sys/types.h>

#include "worker/exec/sandbox/init/protocol.h"
#include "worker/exec/sandbox/sandbox.h"

typedef struct {
    char **command;     /* a growable array: what comes before the init, and then all of it */
    const char *folder; /* the build's, as the interpreter sees it */
    char *script_path;  /* the same, or NULL */
    int script;         /* the init's descriptors, or -1 */
    int ruleset;
    InitArgs args;
} Launch;

typedef struct {
    pid_t process;
    int socket;
    int errors;   /* a file in memory: its standard error */
    char *folder; /* the temporary one that it is to remove, or "" */
    bool is_lost;
} Init;

/* A method of isolation. Whether it fails or not, what it leaves in the launch is the caller's. */
typedef bool Isolation(Launch *launch, const SandboxOptions *options, Error *error);

Isolation isolate_with_bubblewrap, isolate_with_old_bubblewrap;
Isolation isolate_with_landlock, isolate_with_broker;

typedef struct {
    const char *name;
    Isolation *isolate;
    Confinement confinement;
    Interception interception;
} Method;

/* The strongest that works here. If none does, the error says how to get one. */
const Method *method_choose(Error *error);
/* Without a binary, the init only tries the method. */
bool method_start(const Method *method, const SandboxOptions *options, Init *init, Error *error);

typedef struct {
    char *path;
    PathAccess access;
} PathRule;

/* For a method without namespaces: makes the temporary folder and the script in it, and adds to a
 * growable array all that the interpreter may use outside /proc. Not every path need exist. */
bool path_rules_make(PathRule **rules, Launch *launch, const SandboxOptions *options, Error *error);
void path_rules_free(PathRule *rules);

/* What an interpreter may read besides its build, for strings_free(). Not all of it need exist. */
char **mounts_system_paths(const Variant *binary);
/* The devices that it may read and write, up to a NULL. */
extern const char *const mounts_devices[];
#define SHARED_MEMORY_FOLDER "/dev/shm"

/* Fills in the filters, for the confinement and the interception that `args` has. */
bool filter_copy(InitArgs *args, bool serves_forks, Error *error);

/* Returns once the interpreter has been executed. */
bool init_start(Init *init, Launch *launch, const SandboxOptions *options, Error *error);
/* Waits for the end of an init that only tries its method. */
bool init_await_trial(Init *init, Error *error);
/* Returns false if there is no report in time. An init that vanishes counts as a SIGKILL. */
bool init_receive(const Init *init, int milliseconds, InitReport *report);
void init_request(const Init *init, InitRequest request);
/* Returns false if it sends no report for some seconds, as when it is stopped or frozen. */
bool init_ping(Init *init, InitReport *report);
/* Returns once nothing is left of the sandbox, or all of it has been sent SIGKILL. */
void init_stop(Init *init);
