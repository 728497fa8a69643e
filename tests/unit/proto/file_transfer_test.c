#include <criterion/criterion.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/text.h"
#include "proto/messages.h"

static char folder[] = "/tmp/specular-chunk-XXXXXX";
static Error error;

static void enter(void)
{
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    cr_assert(folder_make("from/inner", &error) && folder_make("to", &error));
}

static void leave(void)
{
    folder_remove(folder, &error);
}

TestSuite(chunk, .init = enter, .fini = leave);

Test(chunk, carries_large_files_programs_and_links)
{
    Buffer large = {0}, copy = {0};
    for (int i = 0; large.size < 2 * (size_t)CHUNK_SIZE_FULL; i++)
        buffer_printf(&large, "%d ", i);
    cr_assert(file_write("from/inner/large", large.data, large.size, 0755, &error));
    cr_assert(file_write("from/empty", "", 0, 0644, &error));
    cr_assert_eq(symlink("inner/large", "from/link"), 0);
    char **paths = NULL;
    cr_assert(chunk_list("from", "", &paths, &error));
    ChunkPlace place = {0};
    for (bool more = true; more;) {
        Message message = {MESSAGE_CHUNK, .chunk = {0}};
        cr_assert(chunk_read(&message.chunk, "from", paths, place, &error));
        cr_assert(chunk_write(&message.chunk, "to", &error), "%s", error.message);
        place = message.chunk.next;
        more = message.chunk.more;
        message_free(&message);
    }
    cr_assert(file_read("to/link", large.size, &copy, &error));
    cr_assert(text_equals(text_of_buffer(&large), text_of_buffer(&copy)));
    cr_assert(access("to/inner/large", X_OK) == 0 && file_exists("to/empty"));
    strings_free(paths);
    buffer_free(&large);
    buffer_free(&copy);
}

Test(chunk, writes_nothing_outside_its_folder)
{
    cr_assert(symlink("../from", "to/out") == 0 && symlink("../from/stray", "to/stray") == 0);
    char *absolute = string_format("%s/from/stray", folder);
    char *paths[] = {"../from/stray", "out/stray", "stray", absolute, ""};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Chunk chunk = {0};
        arrput(chunk.pieces, ((Piece){paths[i], PIECE_FILE}));
        cr_expect_not(chunk_write(&chunk, "to", &error), "%s", paths[i]);
        arrfree(chunk.pieces);
    }
    cr_assert_not(file_exists("from/stray"));
    free(absolute);
}
