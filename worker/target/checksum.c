/* Apart from download.c, so that the node's binary needs no libcurl. */
#include <mbedtls/md.h>
#include <stdio.h>

#include "common/buffer.h"
#include "worker/target/download.h"

enum { SHA256_SIZE = 32, READ_STEP = 64 * 1024 };

static bool digest_file(FILE *file, unsigned char digest[SHA256_SIZE])
{
    mbedtls_md_context_t context;
    mbedtls_md_init(&context);
    mbedtls_md_setup(&context, mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), false);
    mbedtls_md_starts(&context);
    unsigned char bytes[READ_STEP];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file)) > 0;)
        mbedtls_md_update(&context, bytes, size);
    mbedtls_md_finish(&context, digest);
    mbedtls_md_free(&context);
    return !ferror(file);
}

char *file_sha256(const char *path, Error *error)
{
    unsigned char digest[SHA256_SIZE];
    Buffer text = {0};
    FILE *file = fopen(path, "rbe");
    if (file && digest_file(file, digest))
        for (size_t i = 0; i < sizeof digest; i++)
            buffer_printf(&text, "%02x", digest[i]);
    else
        fail_errno(error, "cannot read %s", path);
    if (file)
        fclose(file);
    return text.data;
}
