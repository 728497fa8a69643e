#include "worker/stage/fingerprints.h"

#include "common/hash.h"
#include "proto/changed_lines.h"
#include "worker/target/edge_lines.h"

typedef struct {
    uint64_t key; /* of its file and name */
    uint32_t first_line, last_line;
    uint64_t sum; /* of the hashes of its lines */
} Function;

static uint64_t key_of(const EdgePlace *place)
{
    return hash_string(hash_string(0, place->file), place->function);
}

/* A file's edges are in order of line. Inlining repeats a line, and each counts once. */
static void add_file(Function **functions, const EdgeLines *lines, const uint32_t *edges)
{
    array_each (edge, edges) {
        const EdgePlace *place = &lines->places[*edge];
        Function first = {key_of(place), place->line};
        if (hmgeti(*functions, first.key) < 0)
            hmputs(*functions, first);
        Function *function = hmgetp(*functions, first.key);
        uint32_t offset = place->line - function->first_line;
        if (place->line != function->last_line)
            function->sum += hash_bytes(&offset, sizeof offset);
        function->last_line = place->line;
    }
}

static void add_changes(Function **functions, EdgeLines *lines, const char *folder)
{
    ChangedLine *changes = changed_lines_read(folder);
    array_each (change, changes) {
        const uint32_t *edges = edge_lines_of(lines, change->file);
        size_t count = edges && change->anchor ? edge_lines_until(lines, edges, change->anchor) : 0;
        if (count > 0)
            hmgetp(*functions, key_of(&lines->places[edges[count - 1]]))->sum +=
                hash_string(change->kind, change->text);
    }
    changed_lines_free(changes);
}

void fingerprints_read(Fingerprints *fingerprints, const Build *build)
{
    *fingerprints = (Fingerprints){.of_build = (uint32_t)hash_string(0, build->hash)};
    EdgeLines lines;
    Function *functions = NULL;
    edge_lines_read(&lines, build->folder);
    for (ptrdiff_t i = 0; i < shlen(lines.files); i++)
        add_file(&functions, &lines, lines.files[i].value);
    add_changes(&functions, &lines, build->folder);
    hmputs(fingerprints->all, (typeof(*fingerprints->all)){fingerprints->of_build});
    array_each (place, lines.places) {
        const Function *function = functions ? hmgetp_null(functions, key_of(place)) : NULL;
        uint32_t fingerprint =
            function ? (uint32_t)(function->key + function->sum) : fingerprints->of_build;
        arrput(fingerprints->of_edges, fingerprint);
        hmputs(fingerprints->all, (typeof(*fingerprints->all)){fingerprint});
    }
    hmfree(functions);
    edge_lines_free(&lines);
}

void fingerprints_free(Fingerprints *fingerprints)
{
    arrfree(fingerprints->of_edges);
    hmfree(fingerprints->all);
}

static int compare_numbers(const void *left, const void *right)
{
    uint64_t one = *(const uint64_t *)left, other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

uint32_t *fingerprints_of_run(const Fingerprints *fingerprints, const Corpus *corpus,
                              const uint32_t *edges)
{
    AUTO_ARRAY uint64_t *by_rarity = NULL;
    array_each (edge, edges)
        if (*edge < arrlenu(fingerprints->of_edges) &&
            fingerprints->of_edges[*edge] != fingerprints->of_build)
            arrput(by_rarity, (uint64_t)corpus_programs_reaching(corpus, *edge) << 32 |
                                  fingerprints->of_edges[*edge]);
    if (!by_rarity)
        arrput(by_rarity, fingerprints->of_build);
    qsort(by_rarity, arrlenu(by_rarity), sizeof *by_rarity, compare_numbers);
    uint32_t *functions = NULL;
    for (size_t i = 0; i < arrlenu(by_rarity) && arrlen(functions) < SWEEP_FUNCTIONS_MAX; i++)
        if (!array_contains(functions, (uint32_t)by_rarity[i]))
            arrput(functions, (uint32_t)by_rarity[i]);
    return functions;
}

bool fingerprints_have(Fingerprints *fingerprints, const uint32_t *functions)
{
    array_each (function, functions)
        if (hmgeti(fingerprints->all, *function) < 0)
            return false;
    return true;
}
