/* An interpreter with a few fixed scripts, which share a restore. Any query yields its process and
 * how many pages it has mapped. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker/driver/driver.h"

enum { SIZE = 64, MAPPING_SIZE = 5000, MANY_MAPPINGS = 100, SCRIPTS_A_RESTORE = 8 };
/* Too large for a page of its own, so that a use after its free is left to the heap check. */
enum { UNPROTECTED_SIZE = 3000 };

static char *volatile variable, *volatile stale;

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): these are the bugs to be found. */
static char *freed_memory(void)
{
    char *volatile memory = malloc(UNPROTECTED_SIZE);
    free(memory);
    return memory;
}

static void forget(void)
{
    if (stale)
        stale[0]--;
    free(variable);
    variable = stale = NULL;
}

static void *map(void)
{
    return mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool run(const char *script, size_t size)
{
    (void)size;
    variable = calloc(1, SIZE);
    if (strcmp(script, "copy freed memory") == 0)
        memcpy(variable, freed_memory(), SIZE);
    if (strcmp(script, "exit") == 0)
        _exit(EXIT_FAILURE);
    if (strcmp(script, "keep a stale pointer") == 0)
        stale = freed_memory();
    if (strcmp(script, "map and grow") == 0)
        return mremap(map(), MAPPING_SIZE, MAPPING_SIZE * 20UL, MREMAP_MAYMOVE) != MAP_FAILED;
    for (int i = 0; strcmp(script, "map many") == 0 && i < MANY_MAPPINGS; i++)
        if (map() == MAP_FAILED)
            return false;
    return true;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static bool ask(const char *query, size_t size)
{
    (void)query, (void)size;
    char pages[SIZE] = "", answer[SIZE];
    int file = open("/proc/self/statm", O_RDONLY);
    bool ok = read(file, pages, sizeof pages - 1) > 0;
    int length = snprintf(answer, sizeof answer, "%d %ld", getpid(), strtol(pages, NULL, 10));
    driver_reply(answer, (size_t)length);
    return ok;
}

/* Stands for a fork server that cannot do its work: it ends once a script has ended its child. */
static void end_server(int signal)
{
    (void)signal;
    _exit(EXIT_FAILURE);
}

static void break_server(void)
{
    if (getenv("BREAKS_SERVER"))
        signal(SIGCHLD, end_server);
}

int main(void)
{
    pthread_atfork(break_server, NULL, NULL);
    driver_serve(&(Interpreter){run, run, ask, forget, .scripts_per_rewind = SCRIPTS_A_RESTORE});
}
