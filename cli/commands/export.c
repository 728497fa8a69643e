#include <inttypes.h>
#include <mbedtls/base64.h>

#include "cli/api_client.h"
#include "cli/output/format.h"
#include "common/files.h"
#include "common/memory.h"
#include "master/api/exports.h"

typedef struct {
    const Arguments *arguments;
    const json_t *campaign;
    const char *what, *folder;
    uint64_t written;
} Export;

static bool append(const char *path, const void *bytes, size_t size, Error *error)
{
    FILE *stream = fopen(path, "abe");
    bool written = stream && fwrite(bytes, 1, size, stream) == size;
    return (stream && fclose(stream) == 0 && written) || fail_errno(error, "cannot write %s", path);
}

static bool write_file(Export *export, const json_t *file, Error *error)
{
    const char *name = member_text(file, "name");
    const char *encoded = member_text(file, "base64");
    if (!*name || *name == '.' || strchr(name, '/'))
        return fail(error, "the master sent a file named '%s'", name);
    size_t size = strlen(encoded);
    AUTO_FREE unsigned char *bytes = allocate(size + 1);
    AUTO_FREE char *path = string_format("%s/%s", export->folder, name);
    bool decoded =
        mbedtls_base64_decode(bytes, size, &size, (const unsigned char *)encoded, size) == 0;
    bool continues = json_is_true(json_object_get(file, "continues"));
    bool ok =
        (decoded || fail(error, "the master sent '%s' garbled", name)) &&
        (continues ? append(path, bytes, size, error) : file_write(path, bytes, size, 0644, error));
    export->written += ok && !continues;
    return ok;
}

/* Moves `*after` on to the next page, or to 0 if there is none. */
static bool write_page(Export *export, uint64_t *after, Error *error)
{
    AUTO_FREE char *part = string_format("export/%s", export->what);
    json_t *query = json_pack("{so}", "after", json_sprintf("%" PRIu64, *after));
    json_auto_t *page = read_part(export->arguments, export->campaign, part, query, error);
    const json_t *files = json_object_get(page, "files");
    bool ok = page && folder_make(export->folder, error);
    for (size_t i = 0; ok && i < json_array_size(files); i++)
        ok = write_file(export, json_array_get(files, i), error);
    uint64_t next = member_count(page, "next");
    *after = next != *after ? next : 0;
    return ok;
}

static ExitStatus export_files(const Arguments *arguments, Error *error)
{
    Export export = {arguments, .what = arguments->operands[0], .folder = arguments->operands[1]};
    if (!exporter_named(export.what)) {
        fail(error, "cannot export '%s'; choose corpus, crashes or knowledge", export.what);
        return EXIT_USAGE;
    }
    if (!*export.folder) {
        fail(error, "the folder's name is empty");
        return EXIT_USAGE;
    }
    json_auto_t *campaign = NULL;
    ExitStatus status = read_one_campaign(arguments, &campaign, error);
    if (status != EXIT_DONE)
        return status;
    export.campaign = campaign;
    uint64_t after = 0;
    do {
        if (!write_page(&export, &after, error))
            return EXIT_FAILED;
    } while (after > 0);
    printf("Wrote %s to %s.\n", format_amount(export.written, "file", "files").text, export.folder);
    return EXIT_DONE;
}

const Command EXPORT_COMMAND = {
    .name = "export",
    .operands = "corpus|crashes|knowledge FOLDER",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Write the corpus or the crashes as scripts, or the knowledge as JSON",
    .details = "Scripts run on the stock interpreter, and are named SECONDS-ID.EXT by the second\n"
               "of the find. They may call anything, so run them only in a sandbox.\n",
    .example = "specular export crashes found",
    .flags = FLAGS(READER_FLAGS),
    .run = export_files,
};
