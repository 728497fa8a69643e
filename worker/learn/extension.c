/* Learns which attributes are those of the extension module under test. Only the module has
 * coverage, so a program with an edge has used it. But the program also makes calls for its
 * arguments, and the module's own are those whose name, or whose owner's, is in its binary. */
#include "worker/learn/learn.h"

/* The others of its owner may share its code, and so never have an edge of their own. */
static void claim(FuzzState *state, Attribute *attribute)
{
    static const Hint HINT = {HINT_EXTENSION, RECEIVER, {""}};
    const Model *model = state->model;
    state_publish_hint(state, attribute, HINT);
    /* Publishing may add attributes. */
    for (size_t i = 0; i < arrlenu(model->reflected.attributes); i++) {
        Attribute *other = model->reflected.attributes[i];
        if (strcmp(other->key.owner, attribute->key.owner) == 0 && other->is_named_in_extension)
            state_publish_hint(state, other, HINT);
    }
}

void learn_extension_names(FuzzState *state, const Program *program)
{
    for (Variable at = 0; at < program_length(program); at++) {
        Attribute *attribute = model_attribute_at(state->model, program, at);
        if (attribute && !attribute->is_extension &&
            strcmp(attribute->key.owner, SYNTAX_SCOPE) != 0 &&
            (attribute->is_named_in_extension ||
             model_extension_names(state->model, attribute->key.owner)))
            claim(state, attribute);
    }
}
