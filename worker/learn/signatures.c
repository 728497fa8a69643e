/* Learning a signature (Reflecta 4.2): when a call succeeds, the types of its receiver, its
 * arguments and its result are published for the signature map. */
#include "worker/learn/learn.h"

/* For one attribute: how many are taken unconditionally; how many at most; and how many more if
 * they come with new coverage. */
enum { FIRST_SIGNATURES = 24, SIGNATURES_MAX = 96, FORM_SIGNATURES_MAX = 256, COVERAGE_ROOM = 128 };

/* Whether its result, or one of its arguments, is one that no signature of the set has there. */
static bool has_new_part(const SignatureSet *set, const Signature *signature)
{
    enum { RESULT_BIT = SIGNATURE_ARGUMENTS_MAX };
    unsigned unseen = ((1U << signature->count) - 1) | 1U << RESULT_BIT;
    array_each (other, set->all) {
        unseen &= ~((unsigned)((*other)->result == signature->result) << RESULT_BIT);
        for (size_t i = 0; i < MIN(signature->count, (*other)->count); i++)
            if (argument_equals(&signature->arguments[i], &(*other)->arguments[i]))
                unseen &= ~(1U << i);
    }
    return unseen != 0;
}

/* A method that takes anything has endless signatures, so not all can be kept. */
static bool is_worth_keeping(const Attribute *attribute, const Signature *signature,
                             bool has_coverage)
{
    bool is_form = !attribute->has_receiver && attribute->opcode != OP_FUNCTION;
    size_t room = is_form ? FORM_SIGNATURES_MAX : SIGNATURES_MAX;
    size_t count = arrlenu(attribute->signatures.all);
    if (has_coverage)
        return count < room + COVERAGE_ROOM;
    return count < FIRST_SIGNATURES ||
           (count < room && has_new_part(&attribute->signatures, signature));
}

void learn_signature(FuzzState *state, Attribute *attribute, const Program *program, Variable at,
                     bool has_coverage)
{
    Signature signature;
    if (!model_uses(state->model, FEATURE_SIGNATURES) ||
        !signature_read(&signature, attribute->has_receiver, program, at))
        return;
    Signature *same = signatures_find(&attribute->signatures, &signature);
    if (same)
        same->result_varies |= same->result != signature.result;
    else if (is_worth_keeping(attribute, &signature, has_coverage))
        state_publish(state, signature_record(state->model, attribute, &signature));
}

/* Whether the call succeeded, and the program has the real type of its result, if it has one. */
static bool was_seen_to_succeed(const Testcase *testcase, const Call *call)
{
    if (opcode_is(call->attribute->opcode, HAS_VALUE) && call->is_top_level)
        return testcase_knows_type(testcase, call->at);
    /* A form that parses only in a closure is never seen to run, so the program has to vouch for
     * it. */
    return call->explores && testcase->run->outcome == OUTCOME_RETURNED &&
           (call->is_top_level || !(call->attribute->placements & PLACEMENT_TOP));
}

void learn_signature_of_call(FuzzState *state, const Testcase *testcase, const Call *call)
{
    if ((call->explores || call->signature) && was_seen_to_succeed(testcase, call))
        learn_signature(state, call->attribute, &testcase->mutant.program, call->at, false);
}
