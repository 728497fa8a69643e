/* A proposed change: a checkout, the commit from which it branched, and how the two differ. Nothing
 * is built until it is asked for, and the checkout is only read. */
#pragma once

#include "common/buffer.h"
#include "proto/changed_lines.h"
#include "worker/target/build.h"
#include "worker/target/target.h"

typedef struct {
    const char *target;
    char *base_commit; /* the merge base */
    Custom head_source, base_source;
    char *tree; /* a copy of the checkout */
    Buffer diff;
    char **files; /* that differ; growable */

    char **references; /* the folders of the builds of --against; the caller may set it */
    Build *head;
    ChangedLine *lines; /* of the head's source */
    Build *base;
    Variants base_variants;
    bool has_tried_base;
} Change;

/* Free the change even after a failure. */
bool change_read(Change *change, const char *target, const char *checkout, const char *base,
                 Error *error);
void change_free(Change *change);

/* Sets `matters` unless the interpreter is sure to be the same on both sides. Then `head` has all
 * its variants, and `lines` are known. Fails if the checkout does not build. */
bool change_build(Change *change, bool *matters, Error *error);
/* With all its variants. NULL, after a warning, if the base does not build. */
const Build *change_base(Change *change);
