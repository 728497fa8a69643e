/* A toy interpreter whose methods have bugs: `toy_interpreter METHOD NUMBER [METHOD NUMBER]...`.
 * The method `call` runs the rest of the script as a callback. */
/* NOLINTBEGIN: the bugs are its purpose. */
#undef NDEBUG
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METHOD(name) __attribute__((noinline)) static void name(long number)

static char **script;
static volatile char *volatile text;
static volatile char *volatile nowhere;
static volatile int sink;

static void toy_loop(void);

__attribute__((noinline)) static void toy_free(void)
{
    free((void *)text);
}

__attribute__((always_inline)) static inline char peek(long index)
{
    return text[index];
}

METHOD(get)
{
    sink = peek(number);
}

METHOD(set)
{
    text[number] = 1;
}

METHOD(copy)
{
    static char room[64];
    memcpy(room, (void *)text, number);
    sink = room[0];
}

/* A helper with a private part, and as many callers as a real one. */
__attribute__((noinline)) static void fill_string(char *string, long size)
{
    memcpy(string, (void *)text, size);
}

__attribute__((noinline)) static void new_string(long size)
{
    static char room[64];
    fill_string(room, size);
    sink = room[0];
}

#line 1 "methods.c"
#define USER(name, size)                                                                           \
    METHOD(name)                                                                                   \
    {                                                                                              \
        new_string(size);                                                                          \
        sink = __LINE__;                                                                           \
    }
USER(slice, number)
USER(first, number)
USER(second, 2)
USER(third, 3)
USER(fourth, 4)
USER(fifth, 5)
USER(sixth, 6)

METHOD(chop)
{
    if (number > 0)
        new_string(number);
    else
        sink = text[number];
    sink = 3;
}
#line 1 "toy_interpreter.c"

METHOD(clear)
{
    toy_free();
    sink = 1;
}

METHOD(shrink)
{
    toy_free();
    sink = 2;
}

METHOD(call)
{
    toy_loop();
}

METHOD(hold)
{
    toy_loop();
    if (number)
        get(0);
    else
        sink = text[1];
}

METHOD(null)
{
    sink = nowhere[number];
}

METHOD(check)
{
    assert(number != 1);
    assert(number < 2);
}

METHOD(add)
{
    sink = INT_MAX;
    sink = sink + (int)number;
}

METHOD(give_up)
{
    fprintf(stderr, "\033[31mtoy is broken\033[0m: object %ld in /home/user/toy/heap.c\n", number);
    if (number == 0)
        exit(1);
    abort();
}

METHOD(crash)
{
    if (number)
        abort();
    *nowhere = 0;
}

METHOD(allocate)
{
    text = malloc(1L << number);
    text[0] = 1;
}

static void pong(long number);

METHOD(ping)
{
    volatile char padding[number];
    padding[0] = 1;
    if (sink >= 0)
        pong(number);
    sink = padding[0];
}

METHOD(pong)
{
    sink = snprintf(NULL, 0, "%ld", number % 3 ? number : 0);
    ping(number);
    sink = 0;
}

METHOD(descend)
{
    if (sink >= 0)
        descend(number);
    sink = 1;
}

METHOD(again)
{
    script -= 2;
    toy_loop();
    sink = 1;
}

METHOD(repeat)
{
    script -= 2;
    toy_loop();
    sink = 2;
}

METHOD(quit)
{
    fprintf(stderr, "a.toy:1:2: runtime error: fatal assertion\n");
    exit((int)number);
}

#define ROW(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
static const struct {
    const char *name;
    void (*run)(long number);
} methods[] = {
    ROW(get),     ROW(set),    ROW(copy),   ROW(clear),   ROW(shrink), ROW(call),     ROW(hold),
    ROW(null),    ROW(check),  ROW(add),    ROW(give_up), ROW(crash),  ROW(allocate), ROW(ping),
    ROW(descend), ROW(again),  ROW(repeat), ROW(quit),    ROW(slice),  ROW(first),    ROW(second),
    ROW(third),   ROW(fourth), ROW(fifth),  ROW(sixth),   ROW(chop),
};

__attribute__((noinline)) static void toy_loop(void)
{
    /* As long as a real bytecode loop. */
    __asm__ volatile(".rept 16384\nnop\n.endr");
    while (*script) {
        const char *name = *script++;
        long number = strtol(*script++, NULL, 0);
        if (strcmp(name, "load") == 0)
            sink = nowhere[number];
        if (strcmp(name, "store") == 0)
            nowhere[number] = 1;
        for (size_t i = 0; i < sizeof methods / sizeof methods[0]; i++)
            if (strcmp(name, methods[i].name) == 0)
                methods[i].run(number);
    }
}

int main(int count, char **arguments)
{
    text = calloc(16, 1);
    script = arguments + 1;
    toy_loop();
    return 0;
}
/* NOLINTEND */
