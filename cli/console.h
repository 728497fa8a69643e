/* Standard error: lines that scroll and, on a terminal, one live line below them. Thread-safe.
 * Text may come from an interpreter, so control characters never reach the terminal. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Makes the console the sink of common/log.h. */
void console_open(void);
bool console_is_live(void);
int console_columns(void);
/* Replaces the live line, cut to the terminal's width. "" removes it. */
void console_show(const char *line);

/* Writes text with each control character but tab and newline as "?". */
void print_harmless(const char *text, FILE *stream);
