/* All ranges follow first parents. A side branch that forked before the bug does not crash either,
 * and over the whole graph its first commit would pass for the fix. */
#include "worker/bisect/bisect.h"

#include "common/containers.h"
#include "common/strlist.h"
#include "worker/target/repository.h"

enum {
    /* In one range. Git would try every commit of a stretch that does not build. */
    SKIPS_MAX = 20,
    STRIDE_FACTOR = 4,
    /* For a crash that may have come and gone between any two commits. */
    SAMPLES_MAX = 16,
};

#define UNDECIDED(bisect, ...)                                                                     \
    ((bisect)->state == BISECT_OPEN                                                                \
         ? (void)((bisect)->state = BISECT_UNDECIDED, fail(&(bisect)->reason, __VA_ARGS__))        \
         : (void)0)

/* NULL if the bisection has ended, or ends with this. */
static char **ask(Bisect *bisect, const char *const *words)
{
    if (bisect->state != BISECT_OPEN)
        return NULL;
    AUTO_FREE char *answer = repository_ask(bisect->origin, words, &bisect->reason);
    char **commits = NULL;
    strlist_split(&commits, answer, BLANKS);
    if (!answer)
        bisect->state = BISECT_FAILED;
    return commits;
}

Verdict bisect_judge(Bisect *bisect, const char *commit)
{
    if (bisect->state != BISECT_OPEN)
        return VERDICT_UNKNOWN;
    Verdict verdict = bisect->judge(bisect->context, commit);
    if (verdict == VERDICT_UNKNOWN)
        bisect->state = BISECT_BROKEN_OFF;
    if (verdict == VERDICT_SKIPPED && !strlist_contain(bisect->skipped, commit))
        strlist_add(&bisect->skipped, "%s", commit);
    return verdict;
}

bool bisect_is_ancestor(Bisect *bisect, const char *ancestor, const char *commit)
{
    AUTO_STRINGS char **beyond =
        ask(bisect, GIT_WORDS("rev-list", "-1", ancestor, "--not", commit));
    return !beyond && bisect->state == BISECT_OPEN;
}

/* NULL if they have none. */
static char *merge_base(const Bisect *bisect, const char *one, const char *other)
{
    Error none;
    return repository_ask(bisect->origin, GIT_WORDS("merge-base", one, other), &none);
}

static Verdict opposite(Verdict verdict)
{
    return verdict == VERDICT_CRASHES ? VERDICT_CLEAN : VERDICT_CRASHES;
}

/* Returns the commits after the last with the old verdict, up to the first with the new one, the
 * newest first. There are several only if some could not be judged. */
static char **halve(Bisect *bisect, const char *old_end, const char *new_end, Verdict new_verdict)
{
    AUTO_FREE char *old = string_copy(old_end), *new = string_copy(new_end);
    AUTO_STRINGS char **skips = NULL;
    for (;;) {
        char **range = ask(bisect, GIT_WORDS("rev-list", "--first-parent", new, "--not", old));
        size_t untried = 0;
        for (size_t i = 1; i < arrlenu(range); i++)
            untried += !strlist_contain(skips, range[i]);
        if (untried == 0 || arrlen(skips) >= SKIPS_MAX)
            return range;
        char *next = repository_bisect(bisect->origin, old, new, skips, &bisect->reason);
        if (!next || strcmp(next, new) == 0 || strlist_contain(skips, next) ||
            !strlist_contain(range, next)) {
            bisect->state = next ? BISECT_OPEN : BISECT_FAILED;
            free(next);
            return range;
        }
        strings_free(range);
        Verdict verdict = bisect_judge(bisect, next);
        if (verdict == VERDICT_SKIPPED) {
            arrput(skips, next);
            continue;
        }
        char **end = verdict == new_verdict ? &new : &old;
        free(*end);
        *end = next;
    }
}

/* Returns the one commit of the range if its first parent has the old verdict, or else NULL. Where
 * that is a merge, it looks for the commit in the merged branch. */
static char *confirm(Bisect *bisect, char **range, Verdict new_verdict)
{
    if (arrlen(range) != 1)
        return NULL;
    AUTO_STRINGS char **family = ask(bisect, GIT_WORDS("rev-list", "-1", "--parents", range[0]));
    if (arrlen(family) < 2 || bisect_judge(bisect, family[1]) != opposite(new_verdict))
        return NULL;
    for (size_t i = 2; i < arrlenu(family); i++) {
        AUTO_FREE char *base = merge_base(bisect, family[1], family[i]);
        if (!base || bisect_judge(bisect, family[i]) != new_verdict ||
            bisect_judge(bisect, base) != opposite(new_verdict))
            continue;
        AUTO_STRINGS char **side = halve(bisect, base, family[i], new_verdict);
        char *commit = confirm(bisect, side, new_verdict);
        if (commit)
            return commit;
    }
    return string_copy(range[0]);
}

static void narrow(Bisect *bisect, const char *old, const char *new, Verdict new_verdict)
{
    AUTO_STRINGS char **range = halve(bisect, old, new, new_verdict);
    AUTO_FREE char *commit = confirm(bisect, range, new_verdict);
    if (bisect->state != BISECT_OPEN)
        return;
    if (commit) {
        bisect->commit = string_copy(commit);
        bisect->state = BISECT_FOUND;
    } else if (arrlen(range) > 1) {
        strlist_extend(&bisect->candidates, range);
        UNDECIDED(bisect,
                  "it is one of the %td commits from %.12s to %.12s; those before the last could "
                  "not be built or judged",
                  arrlen(range), arrlast(range), range[0]);
    } else {
        UNDECIDED(bisect, "it is between %.12s and %.12s, whose branches disagree", old, new);
    }
}

/* A look back along first parents for the other verdict than that of the last commit. */
typedef struct {
    Bisect *bisect;
    Verdict wanted;
    char **chain;      /* the oldest first */
    Verdict *verdicts; /* of each, as far as they are known */
    ptrdiff_t found;   /* or -1 */
} LookBack;

static LookBack look_back_from(Bisect *bisect, const char *commit, Verdict wanted)
{
    char **chain = ask(bisect, GIT_WORDS("rev-list", "--first-parent", "--reverse", commit));
    size_t count = arrlenu(chain);
    Verdict *verdicts = allocate((count + 1) * sizeof *verdicts);
    for (size_t i = 0; i < count; i++)
        verdicts[i] = i + 1 == count ? opposite(wanted) : VERDICT_UNKNOWN;
    return (LookBack){bisect, wanted, chain, verdicts, -1};
}

static bool is_looking(const LookBack *look)
{
    return look->chain && look->found < 0 && look->bisect->state == BISECT_OPEN;
}

static Verdict probe(LookBack *look, ptrdiff_t place)
{
    look->verdicts[place] = bisect_judge(look->bisect, look->chain[place]);
    if (look->verdicts[place] == look->wanted)
        look->found = place;
    return look->verdicts[place];
}

/* The oldest place after this one that is known to have the last commit's verdict. */
static ptrdiff_t next_alike(const LookBack *look, ptrdiff_t place)
{
    do
        place++;
    while (look->verdicts[place] != opposite(look->wanted));
    return place;
}

/* Ever longer strides end at round places, so that searches from different commits share builds.
 * Where they lead into commits that are too old to build, it looks for the oldest that does. */
static void gallop(LookBack *look)
{
    ptrdiff_t place = arrlen(look->chain) - 1;
    for (ptrdiff_t stride = 1; is_looking(look) && place > 0; stride *= STRIDE_FACTOR) {
        place = (place - 1) / stride * stride;
        probe(look, place);
    }
    if (!is_looking(look) || look->verdicts[0] != VERDICT_SKIPPED)
        return;
    ptrdiff_t broken = 0, built = next_alike(look, 0);
    while (is_looking(look) && built - broken > 1) {
        place = (broken + built) / 2;
        *(probe(look, place) == VERDICT_SKIPPED ? &broken : &built) = place;
    }
}

/* The middle of the stretch of untried commits that is widest for its age, or -1. */
static ptrdiff_t widest_gap(const LookBack *look)
{
    ptrdiff_t count = arrlen(look->chain), best = -1;
    double widest = 0;
    for (ptrdiff_t start = 0, end = 1; end < count; end++) {
        if (look->verdicts[end] == VERDICT_UNKNOWN)
            continue;
        double width = (double)(end - start - 1) / (double)(count - start);
        if (width > widest &&
            (look->verdicts[start] != VERDICT_SKIPPED || look->verdicts[end] != VERDICT_SKIPPED)) {
            widest = width;
            best = (start + end) / 2;
        }
        start = end;
    }
    return best;
}

static void narrow_what_was_found(LookBack *look)
{
    if (look->found >= 0)
        narrow(look->bisect, look->chain[look->found], look->chain[next_alike(look, look->found)],
               opposite(look->wanted));
}

static void look_back_free(LookBack *look)
{
    strings_free(look->chain);
    free(look->verdicts);
}

static void look_back_for_cause(Bisect *bisect, const char *crashing)
{
    LookBack look = look_back_from(bisect, crashing, VERDICT_CLEAN);
    gallop(&look);
    narrow_what_was_found(&look);
    if (is_looking(&look)) {
        ptrdiff_t oldest = next_alike(&look, -1);
        UNDECIDED(bisect, "it already crashes on %.12s, the oldest commit %s", look.chain[oldest],
                  oldest == 0 ? "in the history" : "that was found to build");
    }
    look_back_free(&look);
}

void bisect_cause(Bisect *bisect, const char *crashing, const char *guess)
{
    bisect->is_fix = false;
    AUTO_FREE char *base = guess ? merge_base(bisect, guess, crashing) : NULL;
    Verdict verdict = base ? bisect_judge(bisect, base) : VERDICT_UNKNOWN;
    if (verdict == VERDICT_CLEAN)
        narrow(bisect, base, crashing, VERDICT_CRASHES);
    else
        look_back_for_cause(bisect, verdict == VERDICT_CRASHES ? base : crashing);
}

void bisect_fix(Bisect *bisect, const char *crashing, const char *clean)
{
    bisect->is_fix = true;
    AUTO_FREE char *base = merge_base(bisect, crashing, clean);
    Verdict verdict = base ? bisect_judge(bisect, base) : VERDICT_CLEAN;
    if (verdict == VERDICT_CRASHES)
        narrow(bisect, base, clean, VERDICT_CLEAN);
    else if (verdict == VERDICT_CLEAN)
        UNDECIDED(bisect, "it crashed on %.12s, which is not in the history of %.12s", crashing,
                  clean);
    else
        UNDECIDED(bisect, "it is between %.12s and %.12s, whose common ancestor cannot be judged",
                  crashing, clean);
}

void bisect_between(Bisect *bisect, const char *crashing, const char *clean)
{
    AUTO_FREE char *base = merge_base(bisect, crashing, clean);
    if (base && bisect_judge(bisect, base) == VERDICT_CRASHES)
        bisect_fix(bisect, crashing, clean);
    else
        bisect_cause(bisect, crashing, clean);
}

void bisect_earlier_fix(Bisect *bisect, const char *clean)
{
    bisect->is_fix = true;
    LookBack look = look_back_from(bisect, clean, VERDICT_CRASHES);
    gallop(&look);
    for (int left = SAMPLES_MAX; is_looking(&look) && left > 0 && widest_gap(&look) >= 0; left--)
        probe(&look, widest_gap(&look));
    narrow_what_was_found(&look);
    UNDECIDED(bisect, "it crashes on none of the commits that were tried; name one with --bad");
    look_back_free(&look);
}

void bisect_free(Bisect *bisect)
{
    free(bisect->commit);
    strings_free(bisect->candidates);
    strings_free(bisect->skipped);
}
