/* Notes on what is going on, from any thread. They go to the sink that cli/ sets, or nowhere. */
#pragma once

typedef enum { LOG_PROGRESS, LOG_WARNING } LogLevel;

/* Called with one line, without its newline, and never from two threads at once. */
typedef void LogSink(LogLevel level, const char *line);

void log_set_sink(LogSink *sink);
void log_line(LogLevel level, const char *format, ...) __attribute__((format(printf, 2, 3)));
