/* Lists the constant strings that the interpreter compares others with: names of modes, encodings
 * and options. The executable's calls of these four functions come here on their way to libc. */
#include "worker/driver/runtime.h"

#if DRIVER_FAST
#include <dlfcn.h>
#include <string.h>
#include <strings.h>

enum { CONSTANT_SIZE_MAX = 32, LIST_SIZE = 4096 };

/* The linker puts code and constants from the first of these up to the second. */
extern const char __executable_start[], __data_start[]; /* NOLINT(bugprone-reserved-identifier) */

static bool is_listening;
static char list[LIST_SIZE];
static size_t list_size;

void compare_listen(void)
{
    is_listening = true;
    list_size = 0;
}

void compare_report(Reply *reply)
{
    is_listening = false;
    answers_direct(&reply->comparisons);
    driver_reply(list, list_size);
}

static bool is_constant(const char *string)
{
    return string >= __executable_start && string < __data_start;
}

static void note(const char *left, const char *right, size_t size)
{
    if (is_constant(left) == is_constant(right))
        return;
    const char *constant = is_constant(left) ? left : right;
    size = strnlen(constant, size <= CONSTANT_SIZE_MAX ? size : CONSTANT_SIZE_MAX + 1);
    if (size == 0 || size > CONSTANT_SIZE_MAX || list_size + size >= LIST_SIZE)
        return;
    memcpy(list + list_size, constant, size);
    list_size += size;
    list[list_size++] = '\0';
}

#define FORWARD(name, size, ...)                                                                   \
    static typeof(name) *real;                                                                     \
    if (!real)                                                                                     \
        real = dlsym(RTLD_NEXT, #name);                                                            \
    if (is_listening)                                                                              \
        note(left, right, size);                                                                   \
    return real(__VA_ARGS__)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int strcmp(const char *left, const char *right)
{
    FORWARD(strcmp, SIZE_MAX, left, right);
}

int strcasecmp(const char *left, const char *right)
{
    FORWARD(strcasecmp, SIZE_MAX, left, right);
}

int strncmp(const char *left, const char *right, size_t size)
{
    FORWARD(strncmp, size, left, right, size);
}

int memcmp(const void *left, const void *right, size_t size)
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
