#include "common/token.h"

#include "common/buffer.h"
#include "common/encoding.h"
#include "common/memory.h"
#include "common/rng.h"
#include "common/strlist.h"

enum { TOKEN_BYTES = 24, TOKEN_FILE_SIZE_MAX = 1024 };

char *token_new(void)
{
    uint8_t bytes[TOKEN_BYTES];
    random_bytes(bytes, sizeof bytes);
    Buffer token = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        buffer_printf(&token, "%02x", bytes[i]);
    return buffer_take(&token);
}

char *token_read(const char *path, Error *error)
{
    AUTO_BUFFER Buffer text = {0};
    if (!encoding_read_file(path, TOKEN_FILE_SIZE_MAX, &text, error))
        return NULL;
    const char *start = buffer_string(&text) + strspn(buffer_string(&text), BLANKS);
    return string_copy_part(start, strcspn(start, BLANKS));
}

bool token_matches(const char *token, const void *given, size_t size)
{
    if (size != strlen(token))
        return false;
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= (uint8_t)token[i] ^ ((const uint8_t *)given)[i];
    return difference == 0;
}
