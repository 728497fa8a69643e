/* Tries a language's rewrites on a script, until none is left that passes. */
#include "common/hash.h"
#include "worker/minimize/minimizer.h"

enum { ATTEMPTS_MAX = 400, LINE_COLUMNS = 100 };

typedef struct {
    uint64_t key;
} Hash;

typedef struct {
    Minimizer *minimizer;
    Buffer candidate;
    Hash *scripts; /* that have passed: two rewrites may undo each other */
    Hash *refused; /* a rewrite at some lines, which an edit elsewhere seldom helps to pass */
    size_t attempts;
} RewriteSearch;

static size_t longest_line(Text script)
{
    size_t longest = 0;
    while (script.size > 0) {
        size_t size = text_split(&script, '\n').size;
        longest = MAX(longest, size);
    }
    return longest;
}

static uint64_t hash_of_attempt(const Rewrite *rewrite, size_t choice, Text script, CodeSpan match)
{
    size_t start = code_line_start(script, match.start);
    Text after = text_after(script, match.end);
    Text lines = {script.bytes + start, match.end - start + text_split(&after, '\n').size};
    uint64_t parts[] = {(uintptr_t)rewrite, choice, match.start - start, hash_text(lines)};
    return hash_bytes(parts, sizeof parts);
}

static bool try_at(RewriteSearch *search, const Rewrite *rewrite, CodeSpan match)
{
    Text script = text_of_buffer(&search->minimizer->script);
    for (size_t choice = 0; choice < rewrite->choice_count; choice++) {
        Hash attempt = {hash_of_attempt(rewrite, choice, script, match)};
        if (hmgeti(search->refused, attempt.key) >= 0 ||
            !rewrite_apply(rewrite, script, match, choice, &search->candidate))
            continue;
        Text candidate = text_of_buffer(&search->candidate);
        Hash hash = {hash_text(candidate)};
        if (candidate.size == 0 || hmgeti(search->scripts, hash.key) >= 0 ||
            longest_line(candidate) > MAX(longest_line(script), LINE_COLUMNS))
            continue;
        search->attempts++;
        if (minimizer_try(search->minimizer, (Candidate){candidate})) {
            hmputs(search->scripts, hash);
            return true;
        }
        hmputs(search->refused, attempt);
    }
    return false;
}

static bool try_everywhere(RewriteSearch *search, const Rewrite *rewrite)
{
    const Minimizer *minimizer = search->minimizer;
    bool has_rewritten = false;
    CodeSpan match;
    for (size_t from = 0;
         search->attempts < ATTEMPTS_MAX && !minimizer->has_given_up &&
         rewrite_find(rewrite, text_of_buffer(&minimizer->script), from, &match);) {
        bool passes = try_at(search, rewrite, match);
        has_rewritten |= passes;
        from = match.start + !passes;
    }
    return has_rewritten;
}

void minimize_by_rewrites(Minimizer *minimizer, const Rewrite *rewrites)
{
    RewriteSearch search = {minimizer};
    hmputs(search.scripts, (Hash){hash_text(text_of_buffer(&minimizer->script))});
    for (bool has_rewritten = true; has_rewritten;) {
        has_rewritten = false;
        array_each (rewrite, rewrites)
            has_rewritten |= try_everywhere(&search, rewrite);
    }
    buffer_free(&search.candidate);
    hmfree(search.scripts);
    hmfree(search.refused);
}
