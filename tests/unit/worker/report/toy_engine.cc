/* An engine in C++ that no target describes: `toy_engine METHOD NUMBER`. */
/* NOLINTBEGIN: the bugs are its purpose. */
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>

#define APART __attribute__((noinline))

static volatile int sink;
static volatile char *volatile nowhere;

/* None is declared to be without a return, and none has enough callers to pass for a helper. */
APART static void leave(int code)
{
    if (code == 0)
        exit(0);
    abort();
}

static void (*volatile handler)(int) = leave;

APART static void give_up(const char *condition)
{
    fprintf(stderr, "fatal: '%s' is false\n", condition);
    handler(sink + 1);
    for (;;)
        sink = 0;
}

APART static void stop()
{
    __builtin_trap();
}

#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition))

namespace toy
{
struct Array {
    APART static void get(long number)
    {
        sink = nowhere[number];
    }
    APART static void push(long number)
    {
        CHECK(number < 1);
        sink = 1;
    }
    APART static void pop(long number)
    {
        if (number)
            stop();
        sink = 2;
    }
    APART static void sort(long number)
    {
        if (number)
            __builtin_trap();
        sink = 3;
    }
    APART static void fill(long number)
    {
        sink = snprintf((char *)nowhere, number, "%ld", number);
        sink = 7;
    }
};

struct Map {
    APART static void get(long number)
    {
        sink = nowhere[number + 1];
    }
    APART static void put(long number)
    {
        CHECK(number < 1);
        sink = 4;
    }
    APART static void drop(long number)
    {
        if (number)
            stop();
        sink = 5;
    }
    APART static void keys(long number)
    {
        if (number)
            __builtin_trap();
        sink = 6;
    }
};
} // namespace toy

APART static void missing(long)
{
    fputs("one\n", stderr);
    abort();
}
APART static void absent(long)
{
    fputs("another\n", stderr);
    abort();
}

APART static void descend(long number)
{
    if (sink >= 0)
        descend(number);
    sink = 1;
}

APART static void add(long number)
{
    sink = INT_MAX;
    sink = sink + (int)number;
    exit(1);
}

APART static void *work(void *)
{
    toy::Array::get(0);
    return nullptr;
}

APART static void spawn(long)
{
    pthread_t thread;
    pthread_create(&thread, nullptr, work, nullptr);
    pthread_join(thread, nullptr);
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static const struct {
    const char *name;
    void (*run)(long number);
} methods[] = {
    {"index", toy::Array::get},
    {"push", toy::Array::push},
    {"pop", toy::Array::pop},
    {"sort", toy::Array::sort},
    {"fill", toy::Array::fill},
    {"find", toy::Map::get},
    {"put", toy::Map::put},
    {"drop", toy::Map::drop},
    {"keys", toy::Map::keys},
    {"missing", missing},
    {"absent", absent},
    {"descend", descend},
    {"add", add},
    {"spawn", spawn},
};

APART static void dispatch(const char *name, long number)
{
    for (const auto &method : methods)
        if (strcmp(name, method.name) == 0)
            method.run(number);
    sink = 0;
}

int main(int count, char **words)
{
    if (count > 3)
        signal(SIGSEGV, raise_again);
    dispatch(words[1], strtol(words[2], nullptr, 0));
    return 0;
}
/* NOLINTEND */
