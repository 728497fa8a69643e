#include "worker/minimize/minimizer.h"

#include "common/hash.h"

bool minimizer_try(Minimizer *minimizer, Candidate candidate)
{
    typeof(*minimizer->failed) hash = {hash_text(candidate.script)};
    if (minimizer->has_given_up || hmgeti(minimizer->failed, hash.key) >= 0)
        return false;
    TestResult result = minimizer->test(minimizer->context, candidate);
    minimizer->has_given_up = result == TEST_GIVES_UP;
    if (result != TEST_PASSES) {
        hmputs(minimizer->failed, hash);
        return false;
    }
    buffer_clear(&minimizer->script);
    buffer_add_text(&minimizer->script, candidate.script);
    return true;
}

void minimizer_free(Minimizer *minimizer)
{
    buffer_free(&minimizer->script);
    hmfree(minimizer->failed);
}
