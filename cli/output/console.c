#include "cli/output/console.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/output/control_filter.h"
#include "common/log.h"

enum { LIVE_LINE_SIZE = 512, DEFAULT_COLUMNS = 80 };

static const char ERASE_LINE[] = "\r\033[K", CLEAR_SCREEN[] = "\033[H\033[J";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char live_line[LIVE_LINE_SIZE];
/* Our own escape sequences go straight to their targets. */
static ControlFilter output, errors;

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
    fflush(errors.target);
}

static void print_log_line(LogLevel level, const char *line)
{
    pthread_mutex_lock(&lock);
    if (*live_line)
        fputs(ERASE_LINE, errors.target);
    if (level == LOG_WARNING)
        fputs("warning: ", stderr);
    /* What follows a newline in a name or a message must not pass for a line of our own. */
    for (; *line; line++)
        fprintf(stderr, *line == '\n' ? "%c    " : "%c", *line);
    fputc('\n', stderr);
    draw_live_line();
    pthread_mutex_unlock(&lock);
}

void console_open(void)
{
    output.target = stdout;
    errors.target = stderr;
    stdout = control_filter_open(&output);
    stderr = control_filter_open(&errors);
    setvbuf(stdout, NULL, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, 0);
    setvbuf(stderr, NULL, _IOLBF, 0);
    setvbuf(errors.target, NULL, _IOFBF, 0);
    log_set_sink(print_log_line);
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
        fputs(ERASE_LINE, errors.target);
    snprintf(live_line, sizeof live_line, "%s", line);
    draw_live_line();
    pthread_mutex_unlock(&lock);
}

void console_clear(void)
{
    fflush(stdout);
    if (isatty(STDOUT_FILENO))
        fputs(CLEAR_SCREEN, output.target);
}
