/* Lists the constant strings that the interpreter compares others with: names of modes, encodings
 * and options. Its calls of these four functions come here on their way to libc. */
#include "worker/driver/runtime.h"

#if DRIVER_FAST
#include <dlfcn.h>
#include <string.h>
#include <strings.h>

enum { STRING_SIZE_MAX = 32, LIST_SIZE = 16 * 1024 };

static bool is_logging;
static char list[LIST_SIZE];
static size_t list_size;

void cmplog_begin(void)
{
    is_logging = true;
    list_size = 0;
}

void cmplog_report(Reply *reply)
{
    is_logging = false;
    replies_direct(&reply->comparisons);
    driver_reply(list, list_size);
}

static bool is_constant(const char *string)
{
    return modules_hold((uintptr_t)string);
}

static void append(const char *string, size_t size)
{
    memcpy(list + list_size, string, size);
    list_size += size;
    list[list_size++] = '\0';
}

static void note(const char *left, const char *right, size_t size)
{
    if (is_constant(left) == is_constant(right))
        return;
    const char *constant = is_constant(left) ? left : right;
    const char *other = is_constant(left) ? right : left;
    size_t constant_size = strnlen(constant, size <= STRING_SIZE_MAX ? size : STRING_SIZE_MAX + 1);
    size_t other_size = strnlen(other, size <= STRING_SIZE_MAX ? size : STRING_SIZE_MAX);
    if (constant_size == 0 || constant_size > STRING_SIZE_MAX || other_size == 0 ||
        list_size + constant_size + other_size + 2 > LIST_SIZE)
        return;
    append(constant, constant_size);
    append(other, other_size);
}

#define FORWARD(name, size, ...)                                                                   \
    FIND_REAL(name);                                                                               \
    if (is_logging)                                                                                \
        note(left, right, size);                                                                   \
    return real(__VA_ARGS__)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
INTERPOSED int strcmp(const char *left, const char *right)
{
    FORWARD(strcmp, SIZE_MAX, left, right);
}

INTERPOSED int strcasecmp(const char *left, const char *right)
{
    FORWARD(strcasecmp, SIZE_MAX, left, right);
}

INTERPOSED int strncmp(const char *left, const char *right, size_t size)
{
    FORWARD(strncmp, size, left, right, size);
}

INTERPOSED int memcmp(const void *left, const void *right, size_t size)
{
    FORWARD(memcmp, size, left, right, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Looks each one up before the snapshot, which would forget it after every script. */
__attribute__((constructor)) static void find_real_functions(void)
{
    int (*volatile whole[])(const char *, const char *) = {strcmp, strcasecmp};
    typeof(strncmp) *volatile bounded = strncmp;
    typeof(memcmp) *volatile bytes = memcmp;
    whole[0]("", ""), whole[1]("", ""), bounded("", "", 0), bytes("", "", 0);
}
#endif
