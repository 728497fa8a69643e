/* Coverage as Fuzzilli defined it: shared memory, named in SHM_ID, with a 32-bit count and then a
 * bit for each edge, from bit 1. It is read and cleared through its descriptor, since a mapping of
 * a file that the interpreter can shrink could kill the worker. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/rng.h"
#include "proto/records.h"
#include "worker/exec/coverage/coverage.h"

enum { FILE_SIZE = 2 * 1024 * 1024, BITS_OFFSET = sizeof(uint32_t), WORD_BITS = 64 };

typedef struct {
    Coverage coverage;
    uint32_t count_max;
    int file;
    uint64_t words[EDGES_MAX / WORD_BITS + 1];
} Bitmap;

static size_t word_count(const Coverage *coverage)
{
    return coverage->edge_count / WORD_BITS + 1;
}

static void close_file(Bitmap *bitmap)
{
    if (bitmap->file >= 0)
        close(bitmap->file);
    free(bitmap->coverage.shared_memory);
    free(bitmap->coverage.variable);
}

static bool attach(Coverage *coverage, Error *error)
{
    Bitmap *bitmap = (Bitmap *)coverage;
    close_file(bitmap);
    uint64_t unique;
    random_bytes(&unique, sizeof unique);
    coverage->shared_memory = string_format("specular-%016" PRIx64, unique);
    coverage->variable = string_format("SHM_ID=/%s", coverage->shared_memory);
    bitmap->file = shm_open(coverage->shared_memory, O_RDWR | O_CREAT | O_EXCL, 0600);
    return (bitmap->file >= 0 && ftruncate(bitmap->file, FILE_SIZE) == 0) ||
           fail_errno(error, "cannot make shared memory for coverage in /dev/shm");
}

static uint32_t started(Coverage *coverage)
{
    Bitmap *bitmap = (Bitmap *)coverage;
    /* It has been opened by now, and a worker that is killed must not leave it behind. */
    shm_unlink(coverage->shared_memory);
    uint32_t count;
    if (pread(bitmap->file, &count, sizeof count, 0) != sizeof count)
        return 0;
    return MIN(count, bitmap->count_max);
}

static void clear(Coverage *coverage)
{
    Bitmap *bitmap = (Bitmap *)coverage;
    size_t size = word_count(coverage) * sizeof *bitmap->words;
    memset(bitmap->words, 0, size);
    TEMP_FAILURE_RETRY(pwrite(bitmap->file, bitmap->words, size, BITS_OFFSET));
}

static bool read_edges(Coverage *coverage, size_t index, uint32_t **edges)
{
    (void)index;
    Bitmap *bitmap = (Bitmap *)coverage;
    size_t count = word_count(coverage);
    if (pread(bitmap->file, bitmap->words, count * sizeof *bitmap->words, BITS_OFFSET) < 0)
        return true;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t bits = bitmap->words[i]; bits; bits &= bits - 1) {
            size_t bit = i * WORD_BITS + (size_t)__builtin_ctzll(bits);
            if (bit > 0 && bit <= coverage->edge_count)
                arrput(*edges, (uint32_t)bit - 1);
        }
    }
    return true;
}

static void close_bitmap(Coverage *coverage)
{
    close_file((Bitmap *)coverage);
    free(coverage->unseen);
}

Coverage *coverage_from_bitmap(uint32_t known)
{
    static const CoverageSource source = {attach,     started,      clear,
                                          read_edges, close_bitmap, .is_per_process = true};
    Bitmap *bitmap = allocate(sizeof *bitmap);
    bitmap->coverage = (Coverage){&source, .unseen = allocate(EDGES_MAX)};
    bitmap->count_max = known > 0 ? known : EDGES_MAX;
    bitmap->file = -1;
    return &bitmap->coverage;
}
