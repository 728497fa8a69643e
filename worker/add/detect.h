/* Finds out what an unknown interpreter is by running probes, always in the sandbox. The probes are
 * data: each language's detect.ini, and the [recognize] section of each known target. */
#pragma once

#include "worker/target/config.h"

typedef struct {
    char *language;
    TargetConfig known; /* the target of the same implementation; its name is NULL if none */
    char **arguments;   /* those of that target's arguments which this version takes */
    char *version;      /* NULL if the interpreter does not tell */
} Detection;

/* `folder` holds an installation (target/installation.h), which `command` starts. The detection
 * is empty but for its language, if that is known. Free the detection even after a failure. */
bool detect_interpreter(Detection *detection, const char *folder, const Variant *command,
                        Error *error);
void detection_free(Detection *detection);

/* Adds the patterns of what a language, or with NULL any, needs no copy of in a prefix. */
void detect_leave_out(char ***patterns, const char *language);
