#include "common/token.h"

#include "common/buffer.h"
#include "common/rng.h"

enum { TOKEN_BYTES = 24 };

char *token_new(void)
{
    uint8_t bytes[TOKEN_BYTES];
    random_bytes(bytes, sizeof bytes);
    Buffer token = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        buffer_printf(&token, "%02x", bytes[i]);
    return buffer_take(&token);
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
