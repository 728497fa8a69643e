#include "worker/corpus/focus.h"

#include <ctype.h>
#include <math.h>

#include "common/hash.h"
#include "common/strlist.h"
#include "proto/changed_lines.h"
#include "worker/corpus/focus_pattern.h"

enum {
    LEADS_MAX = 8,
    /* Edges are numbered in the order of the code, so those with near numbers are neighbours: in
     * the same function, or in the callers that follow it. */
    NEIGHBOURS = 128,
    HALVING_DISTANCE = 16,
    HALF_LIFE_PROGRAMS = 200,
    GUESS_PROGRAMS = 200, /* that a method gets because of its name alone */
    GUESSED_SIZE_MIN = 3,
    REFRESH_PICKS = 256,
    REFRESHED_AIMS_A_PICK = 16,
};

/* Of all mutants. The others find new types and values, and other ways in. */
static const double ASKED_SHARE = 0.9;
static const double UNREACHED_SHARE = 0.5;
static const double RECENT_SHARE = 0.25;
/* Of those that are aimed, where there are edges as well. */
static const double ASKED_METHOD_SHARE = 0.5;
static const double GUESSED_METHOD_SHARE = 0.25;
/* Of all guesses together, against the methods that are asked for. */
static const double GUESSED_WEIGHT_MAX = 0.5;
/* Against an edge that is not reached. A bug may still need other values there. */
static const double REACHED_WEIGHT = 0.1;
/* The rest of a function, against its lines that are named. */
static const double SURROUNDING_IMPORTANCE = 0.1;

/* An edge in or near the focus, or a method. */
struct Aim {
    uint32_t edge;
    double importance; /* 0 for a neighbour, and for a method that is only a guess */
    Attribute *method;
    Lead *leads;       /* growable: a sample of those that reach it */
    uint32_t programs; /* of which that is a sample */
    double spent;
};

typedef struct {
    Aim **aims;
    double *totals; /* running sums of their weights */
} Aims;

struct Focus {
    Model *model;
    Rng rng;
    bool is_asked, has_asked_method, is_reached;
    size_t picks_left;

    Aims edges;    /* in order */
    Aim **by_edge; /* growable */
    Aims methods;
    struct {
        Attribute *key;
        Aim *value;
    } * by_method;

    FocusPattern *patterns;
    /* What tells of a method that it may lead to the focus: */
    char **subjects; /* names of files, and patterns, one of which holds the name of its owner */
    struct {
        uint64_t key;
    } * endings; /* of the names of functions, one of which is its own */
};

/* What is worked out once, from the edge table. */
typedef struct {
    EdgeLines lines;
    double *importance; /* by edge */
    struct {
        uint64_t key;
        double value;
    } * surroundings; /* by function */
} Survey;

static uint64_t function_key(const EdgePlace *place)
{
    return hash_string(hash_string(0, place->file), place->function);
}

static void survey_add(Survey *survey, const FocusPattern *pattern, double importance)
{
    AUTO_ARRAY uint32_t *edges = NULL;
    focus_pattern_find_edges(pattern, &survey->lines, &edges);
    array_each (edge, edges) {
        survey->importance[*edge] = MAX(survey->importance[*edge], importance);
        uint64_t key = function_key(&survey->lines.places[*edge]);
        double around = fmax(hmget(survey->surroundings, key), SURROUNDING_IMPORTANCE * importance);
        hmput(survey->surroundings, key, around);
    }
}

static void add_subject(Focus *focus, const char *name)
{
    if (!strlist_contain(focus->subjects, name))
        strlist_add(&focus->subjects, "%s", name);
}

/* "mrb_ary_sort_bang" may be `sort_bang`, `sort` or `sort!`. */
static void add_endings(Focus *focus, const char *function)
{
    for (const char *start = function; start; start = strchr(start, '_')) {
        start += *start == '_';
        Text rest = text_of(start), word = {start, strcspn(start, "_")};
        hmputs(focus->endings, (typeof(*focus->endings)){hash_text(rest)});
        if (start > function)
            hmputs(focus->endings, (typeof(*focus->endings)){hash_text(word)});
    }
}

static void add_edges(Focus *focus, Survey *survey)
{
    size_t count = arrlenu(survey->lines.places), covered = 0;
    arrsetlen(focus->by_edge, count);
    const char *file = "";
    for (size_t edge = 0; edge < count; edge++)
        focus->by_edge[edge] = NULL;
    for (size_t edge = 0; edge < count; edge++) {
        const EdgePlace *place = &survey->lines.places[edge];
        double around = hmget(survey->surroundings, function_key(place));
        if (around == 0)
            continue;
        covered = MAX(covered, edge - MIN(edge, NEIGHBOURS));
        for (; covered < MIN(edge + NEIGHBOURS + 1, count); covered++) {
            Aim *aim = focus->by_edge[covered] = allocate(sizeof *aim);
            aim->edge = (uint32_t)covered;
            arrput(focus->edges.aims, aim);
        }
        focus->by_edge[edge]->importance = MAX(survey->importance[edge], around);
        add_endings(focus, place->function);
        if (place->line > 0 && strcmp(file, place->file) != 0)
            add_subject(focus, basename(file = place->file));
    }
}

static void find_edges(Focus *focus, const Build *build, const ChangedLine *changes)
{
    Survey survey = {0};
    edge_lines_read(&survey.lines, build->folder);
    survey.importance = allocate((arrlenu(survey.lines.places) + 1) * sizeof *survey.importance);
    array_each (pattern, focus->patterns)
        survey_add(&survey, pattern, 1);
    array_each (change, changes)
        if (change->anchor > 0)
            survey_add(
                &survey,
                &(FocusPattern){change->file, .first = change->anchor, .last = change->anchor},
                1.0 / MAX(change->days, 1));
    add_edges(focus, &survey);
    hmfree(survey.surroundings);
    free(survey.importance);
    edge_lines_free(&survey.lines);
}

Focus *focus_new(const Build *build, Model *model, char **patterns)
{
    ChangedLine *changes =
        !patterns && model_uses(model, FEATURE_RECENT) ? changed_lines_read(build->folder) : NULL;
    if (!patterns && !changes)
        return NULL;
    Focus *focus = allocate(sizeof *focus);
    *focus = (Focus){model, .is_asked = patterns};
    array_each (text, patterns) {
        arrput(focus->patterns, focus_pattern_read(*text));
        if (arrlast(focus->patterns).method && strchr(arrlast(focus->patterns).method, '.'))
            add_subject(focus, *text);
    }
    find_edges(focus, build, changes);
    changed_lines_free(changes);
    return focus;
}

static void aims_free(Aims *aims)
{
    array_each (aim, aims->aims) {
        arrfree((*aim)->leads);
        free(*aim);
    }
    arrfree(aims->aims);
    arrfree(aims->totals);
}

void focus_free(Focus *focus)
{
    if (!focus)
        return;
    aims_free(&focus->edges);
    aims_free(&focus->methods);
    array_each (pattern, focus->patterns)
        focus_pattern_free(pattern);
    arrfree(focus->patterns);
    arrfree(focus->by_edge);
    hmfree(focus->by_method);
    hmfree(focus->endings);
    strings_free(focus->subjects);
    free(focus);
}

static bool is_subject(const Focus *focus, const char *name)
{
    AUTO_FREE char *word = text_copy(name_last_word(name));
    array_each (subject, focus->subjects)
        if (strlen(word) >= GUESSED_SIZE_MIN && strcasestr(*subject, word))
            return true;
    return false;
}

/* Until the focus is reached, names are all there is to go by. */
static bool may_lead_there(Focus *focus, const char *type, const Attribute *attribute)
{
    const AttributeKey *key = &attribute->key;
    Text name = name_last_word(key->name);
    while (name.size > 0 && ispunct((unsigned char)name.bytes[name.size - 1]))
        name.size--;
    return (name.size >= GUESSED_SIZE_MIN && hmgeti(focus->endings, hash_text(name)) >= 0) ||
           is_subject(focus, attribute->opcode == OP_CONSTRUCTOR ? type
                             : attribute->has_receiver           ? key->owner
                                                                 : key->name);
}

static Aim *add_method(Focus *focus, Attribute *attribute)
{
    Aim *aim = hmget(focus->by_method, attribute);
    if (aim)
        return aim;
    aim = allocate(sizeof *aim);
    aim->method = attribute;
    hmput(focus->by_method, attribute, aim);
    arrput(focus->methods.aims, aim);
    return aim;
}

void focus_add_type(Focus *focus, TypeId type)
{
    if (!focus)
        return;
    const Type *described = &focus->model->types[type];
    array_each (attribute, described->choices.attributes) {
        bool is_asked = false;
        array_each (pattern, focus->patterns)
            is_asked |= focus_pattern_fits_method(pattern, described->name, *attribute);
        if (is_asked)
            add_method(focus, *attribute)->importance = 1;
        else if (may_lead_there(focus, described->name, *attribute))
            add_method(focus, *attribute);
        focus->has_asked_method |= is_asked;
    }
}

/* A program that raises is no parent, so its call serves only where there is no other lead. */
static void offer_lead(Focus *focus, Aim *aim, CorpusAddition added)
{
    if (!aim || (!added.entry && (aim->leads || !added.last_call)))
        return;
    Lead lead = {added.entry, added.last_call, aim};
    size_t slot = rng_below(&focus->rng, ++aim->programs);
    if (arrlen(aim->leads) < LEADS_MAX)
        arrput(aim->leads, lead);
    else if (slot < LEADS_MAX)
        aim->leads[slot] = lead;
    focus->is_reached |= aim->importance > 0;
}

void focus_add_program(Focus *focus, CorpusAddition added, const uint32_t *edges)
{
    if (!focus)
        return;
    array_each (edge, edges)
        if (*edge < arrlenu(focus->by_edge))
            offer_lead(focus, focus->by_edge[*edge], added);
    offer_lead(focus, hmget(focus->by_method, added.last_call), added);
}

/* Each edge that is not reached adds to the pull of the nearest one that is, on one side. */
static void add_pulls(Aim **aims, double *pulls, bool looks_back)
{
    size_t count = arrlenu(aims), reached = count;
    for (size_t step = 0; step < count; step++) {
        size_t i = looks_back ? step : count - 1 - step;
        if (aims[i]->leads) {
            reached = i;
        } else if (reached < count) {
            double distance = fabs((double)aims[i]->edge - aims[reached]->edge);
            double nearness = HALVING_DISTANCE / (HALVING_DISTANCE + distance);
            pulls[reached] += aims[i]->importance * nearness * nearness;
        }
    }
}

static double freshness(const Aim *aim)
{
    return HALF_LIFE_PROGRAMS / (HALF_LIFE_PROGRAMS + aim->spent);
}

static void weigh_edges(Aims *edges)
{
    AUTO_FREE double *pulls = allocate((arrlenu(edges->aims) + 1) * sizeof *pulls);
    add_pulls(edges->aims, pulls, true);
    add_pulls(edges->aims, pulls, false);
    double total = 0;
    array_clear(edges->totals);
    for (size_t i = 0; i < arrlenu(edges->aims); i++) {
        const Aim *aim = edges->aims[i];
        /* An edge that many programs reach says little of what leads there. */
        if (aim->leads)
            total += sqrt((pulls[i] + REACHED_WEIGHT * aim->importance) / aim->programs) *
                     freshness(aim);
        arrput(edges->totals, total);
    }
}

static double method_weight(const Aim *aim)
{
    bool is_given_up = aim->importance == 0 && aim->spent >= GUESS_PROGRAMS;
    return is_given_up ? 0 : (1 + aim->programs) * freshness(aim);
}

/* An owner may have hundreds of methods to guess at, which must not crowd out those asked for. */
static void weigh_methods(Aims *methods)
{
    double asked = 0, guessed = 0, total = 0;
    array_each (aim, methods->aims) {
        if ((*aim)->importance > 0)
            asked += method_weight(*aim);
        else
            guessed += method_weight(*aim);
    }
    double allowed = GUESSED_WEIGHT_MAX * asked;
    double guess_scale = asked > 0 && guessed > allowed ? allowed / guessed : 1;
    array_clear(methods->totals);
    array_each (aim, methods->aims) {
        total += method_weight(*aim) * ((*aim)->importance > 0 ? 1 : guess_scale);
        arrput(methods->totals, total);
    }
}

static bool has_weight(const Aims *aims)
{
    return arrlen(aims->totals) > 0 && arrlast(aims->totals) > 0;
}

/* No direct call of it may ever be kept, if an indirect one has had its edges first. */
static bool has_called_asked_method(const Focus *focus)
{
    array_each (aim, focus->methods.aims)
        if ((*aim)->importance > 0 && (*aim)->method->signatures.all)
            return true;
    return false;
}

Lead focus_pick(Focus *focus, Rng *rng)
{
    if (!focus)
        return (Lead){0};
    double share = !focus->is_asked    ? RECENT_SHARE
                   : focus->is_reached ? ASKED_SHARE
                                       : UNREACHED_SHARE;
    if (!rng_chance(rng, share))
        return (Lead){0};
    if (focus->picks_left-- == 0) {
        focus->is_reached |= has_called_asked_method(focus);
        weigh_edges(&focus->edges);
        weigh_methods(&focus->methods);
        focus->picks_left = MAX(REFRESH_PICKS, arrlenu(focus->edges.aims) / REFRESHED_AIMS_A_PICK);
    }
    bool is_method =
        has_weight(&focus->methods) &&
        (!has_weight(&focus->edges) ||
         rng_chance(rng, focus->has_asked_method ? ASKED_METHOD_SHARE : GUESSED_METHOD_SHARE));
    const Aims *aims = is_method ? &focus->methods : &focus->edges;
    if (!has_weight(aims))
        return (Lead){0};
    Aim *aim = aims->aims[rng_weighted(rng, aims->totals, arrlenu(aims->totals))];
    return aim->leads ? rng_pick(rng, aim->leads) : (Lead){NULL, aim->method, aim};
}

void focus_charge(Lead lead, double programs)
{
    if (lead.aim)
        lead.aim->spent += programs;
}
