#include "common/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

enum { LINE_SIZE = 2048 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LogSink *current_sink;

void log_set_sink(LogSink *sink)
{
    pthread_mutex_lock(&lock);
    current_sink = sink;
    pthread_mutex_unlock(&lock);
}

void log_line(LogLevel level, const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&lock);
    if (current_sink)
        current_sink(level, line);
    pthread_mutex_unlock(&lock);
}
