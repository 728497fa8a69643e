/* Learns which methods native code calls back on its operands, and what they should return. */
#include "worker/learn/learn.h"

void learn_from_probe(FuzzState *state, const Testcase *testcase)
{
    const Probe *probe = &testcase->mutant.probe;
    for (Text names = text_of_buffer(&testcase->run->query_result); names.size > 0;) {
        Hint hint = {HINT_HOOK + probe->container, probe->position, text_split(&names, '\n')};
        state_publish_hint(state, probe->attribute, hint);
    }
}

void learn_from_hooks(FuzzState *state, const Testcase *testcase)
{
    const HookUse *use = &testcase->mutant.hook;
    const Run *run = testcase->run;
    Hook *hooks = use->attribute->constraints.hooks, *first = &hooks[use->indexes[0]];
    if (run->outcome == OUTCOME_RETURNED) {
        first->suffices |= use->count == 1;
        for (size_t i = 0; i < use->count; i++)
            hooks[use->indexes[i]].result = use->results[i];
        return;
    }
    /* The error may name another method that the call wants of the same object. */
    const Call *failed = testcase_failed_call(testcase);
    Match match;
    if (failed && failed->attribute == use->attribute && first->container == NO_CONTAINER &&
        language_classify(&state->language, text_of_buffer(&run->error), &match) == ERROR_HOOK &&
        !text_contains(text_of_buffer(&run->request.script), match.fields[FIELD_NAME]))
        state_publish_hint(state, use->attribute,
                           (Hint){HINT_HOOK, first->position, match.fields[FIELD_NAME]});
}
