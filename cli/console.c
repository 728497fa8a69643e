#include "cli/console.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/log.h"

enum { LIVE_LINE_SIZE = 512, DEFAULT_COLUMNS = 80 };

static const char ERASE_LINE[] = "\r\033[K";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char live_line[LIVE_LINE_SIZE];

void print_harmless(const char *text, FILE *stream)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        /* UTF-8 has a second set of control characters, U+0080 to U+009F. */
        bool wide_control = byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0;
        bool control = (*byte < ' ' && *byte != '\n' && *byte != '\t') || *byte == 0x7f;
        fputc(control || wide_control ? '?' : *byte, stream);
        byte += wide_control;
    }
}

int console_columns(void)
{
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? size.ws_col : DEFAULT_COLUMNS;
}

static void draw_live_line(void)
{
    /* A line that wrapped could not be erased. */
    fprintf(stderr, "%.*s", console_columns() - 1, live_line);
    fflush(stderr);
}

static void print_log_line(LogLevel level, const char *line, void *context)
{
    (void)context;
    pthread_mutex_lock(&lock);
    if (*live_line)
        fputs(ERASE_LINE, stderr);
    if (level == LOG_WARNING)
        fputs("warning: ", stderr);
    print_harmless(line, stderr);
    fputc('\n', stderr);
    draw_live_line();
    pthread_mutex_unlock(&lock);
}

void console_open(void)
{
    static char pending[BUFSIZ];
    setvbuf(stderr, pending, _IOLBF, sizeof pending);
    log_set_sink(print_log_line, NULL);
}

bool console_is_live(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void console_show(const char *line)
{
    if (!console_is_live())
        return;
    pthread_mutex_lock(&lock);
    if (*live_line || *line)
        fputs(ERASE_LINE, stderr);
    snprintf(live_line, sizeof live_line, "%s", line);
    draw_live_line();
    pthread_mutex_unlock(&lock);
}
