/* The standard streams. Standard error has lines that scroll and, on a terminal, one live line
 * below them. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Makes the console the sink of common/log.h. Any text may come from an interpreter or a worker,
 * so from now on `stdout` and `stderr` show control characters as "?". They have no descriptor. */
void console_open(void);
bool console_is_live(void);
int console_columns(void);
/* Replaces the live line, cut to the terminal's width. "" removes it. */
void console_show(const char *line);
/* Empties the screen, if standard output is a terminal. */
void console_clear(void);
