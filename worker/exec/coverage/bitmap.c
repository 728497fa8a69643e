#include "worker/exec/coverage/bitmap.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/memory.h"
#include "common/rng.h"
#include "proto/records.h"

enum { MAP_SIZE = 2 * 1024 * 1024, BITS_OFFSET = sizeof(uint32_t), WORD_BITS = 64 };

int edge_map_create(char **name, Error *error)
{
    uint64_t unique;
    random_bytes(&unique, sizeof unique);
    *name = string_format("specular-%016" PRIx64, unique);
    int descriptor = shm_open(*name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (descriptor >= 0 && ftruncate(descriptor, MAP_SIZE) == 0)
        return descriptor;
    fail_errno(error, "cannot make shared memory for coverage in /dev/shm");
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

void edge_map_init(EdgeMap *map, int descriptor, uint32_t known)
{
    uint32_t count = 0;
    if (descriptor < 0 || pread(descriptor, &count, sizeof count, 0) != sizeof count)
        count = 0;
    map->count = MIN(count, known > 0 ? known : EDGES_MAX);
    map->words = map->count / WORD_BITS + 1;
    map->reached = allocate(map->words * sizeof(uint64_t));
    map->background = allocate(map->words * sizeof(uint64_t));
    map->asked = allocate(map->words * sizeof(uint64_t));
}

void edge_map_free(EdgeMap *map)
{
    free(map->reached);
    free(map->background);
    free(map->asked);
    *map = (EdgeMap){0};
}

void edge_map_clear(EdgeMap *map, int descriptor)
{
    size_t size = map->words * sizeof(uint64_t);
    memset(map->reached, 0, size);
    if (map->count > 0)
        TEMP_FAILURE_RETRY(pwrite(descriptor, map->reached, size, BITS_OFFSET));
}

void edge_map_read(EdgeMap *map, int descriptor)
{
    if (map->count == 0 ||
        pread(descriptor, map->reached, map->words * sizeof(uint64_t), BITS_OFFSET) < 0)
        return;
    map->reached[0] &= ~(uint64_t)1;
    map->reached[map->words - 1] &= UINT64_MAX >> (WORD_BITS - 1 - map->count % WORD_BITS);
    for (size_t i = 0; i < map->words; i++)
        map->reached[i] &= ~map->background[i];
}

void edge_map_note_background(EdgeMap *map)
{
    for (size_t i = 0; i < map->words; i++)
        map->background[i] |= map->reached[i];
}

static uint32_t lowest_edge(size_t word, uint64_t bits)
{
    return (uint32_t)(word * WORD_BITS + (size_t)__builtin_ctzll(bits) - 1);
}

bool edge_map_note_asked(EdgeMap *map, const Executor *executor)
{
    bool is_new = false;
    for (size_t i = 0; i < map->words; i++) {
        for (uint64_t bits = map->reached[i] & ~map->asked[i]; bits; bits &= bits - 1)
            is_new |= !executor_has_seen(executor, lowest_edge(i, bits));
        map->asked[i] |= map->reached[i];
    }
    return is_new;
}

/* No script reaches this many edges in a row: a wild write has hit the map. */
static bool is_damaged(const EdgeMap *map)
{
    enum { FULL_WORDS_MAX = 8 };
    size_t full = 0;
    for (size_t i = 0; i < map->words && full < FULL_WORDS_MAX; i++)
        full = (map->reached[i] | map->background[i]) == UINT64_MAX ? full + 1 : 0;
    return full == FULL_WORDS_MAX;
}

void edge_map_report(EdgeMap *map, const Executor *executor, Run *run)
{
    if (is_damaged(map)) {
        run_reset(run);
        run->outcome = OUTCOME_HEAP_DAMAGED;
        return;
    }
    for (size_t i = 0; i < map->words; i++) {
        map->asked[i] &= ~map->reached[i];
        for (uint64_t bits = map->reached[i]; bits; bits &= bits - 1) {
            arrput(run->feedback.edges, lowest_edge(i, bits));
            run->feedback.has_new_edge |= !executor_has_seen(executor, lowest_edge(i, bits));
        }
    }
    if (!run->feedback.has_new_edge && !(run->request.flags & RUN_EDGES))
        array_clear(run->feedback.edges);
}
