/* A site is a place where a call runs the script's code, together with an operand that the script
 * can change from there. */
#pragma once

#include "worker/stage/victims.h"

typedef enum {
    PLACE_HOOK,     /* a method of an operand */
    PLACE_ELEMENT,  /* a method of what an operand holds */
    PLACE_CLOSURE,  /* a block or a function among the arguments */
    PLACE_SEQUENCE, /* an operand that the call iterates over */
    PLACE_BODY,     /* of a loop */
    PLACE_RESULT,   /* between the call and the use of its result, which may be a view */
} PlaceKind;

typedef struct {
    Attribute *attribute;
    PlaceKind kind;
    int position; /* of the operand that calls back */
    Text hook;    /* its name; empty for a probe */
    int victim;   /* a position */
    TypeId victim_type;
    /* Each hook lies in an array of its own, which the call is half through when it is freed. */
    bool is_nested;
} Site;

/* These two study the types of the attribute's operands, and return growable arrays. A probe is a
 * site whose hook is not known yet, and whose victim is the operand that the probe replaces. */
Site *sites_list_probes(Planner *planner, Attribute *attribute);
Site *sites_list(Planner *planner, Attribute *attribute);
/* False for the many sites that seldom show a bug, which can wait for the others. */
bool site_is_promising(const Planner *planner, const Site *site);
/* Such as "hook 1 to_int, victim -1 String", for the caller to free. */
char *site_name(const Model *model, const Site *site);

/* Runs the call with a probe, and publishes the hooks that it invokes. */
void site_probe(Planner *planner, const Site *site);
/* Looks for operands with which the call reaches the site, and if it can, returns afterwards.
 * `edges` gets those of its run. */
bool site_find_harness(Planner *planner, const Site *site, Harness *harness, uint32_t **edges);
