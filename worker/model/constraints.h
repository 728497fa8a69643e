/* What is known of an attribute besides its signatures: from its declaration, from its errors, and
 * from experiments on it. Every list here is bounded. */
#pragma once

#include "worker/model/knowledge.h"

typedef enum {
    HINT_EXPECTS, /* the name of a type */
    HINT_ARITY,   /* "MIN MAX" */
    HINT_BLOCK,
    HINT_KEYWORD, /* its name */
    HINT_STRING,
    HINT_CHANGES, /* the type of the value that the call changed */
    HINT_HOOK,    /* its name; this and the next two are in the order of Holding */
    HINT_ELEMENT_HOOK,
    HINT_KEY_HOOK,
    HINT_KIND_COUNT,
} HintKind;

typedef struct {
    HintKind kind;
    int position;
    Text value;
} Hint;

/* Returns true if the hint was new and there was room for it. */
bool hints_add(Knowledge *known, Attribute *attribute, Hint hint);
Record hint_record(const Attribute *attribute, Hint hint);
void hints_add_record(Knowledge *known, const HintRecord *record);

/* Takes in a parameter as reflection gives it. */
void hints_declare(Knowledge *known, Attribute *attribute, int position, Text declaration);
/* The range is widened to cover the signatures, since an error may come from deeper down. */
void hints_set_arity(Attribute *attribute, int min, int max);
void hints_allow_arity(Attribute *attribute, int arity);

void parameter_refuse(Parameter *parameter, TypeId type);
bool parameter_refuses(const Parameter *parameter, TypeId type);
bool type_is_mutated_by(const Type *type, Use use);
