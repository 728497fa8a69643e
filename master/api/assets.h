/* The files that web-static/meson.build embeds. No file is ever served from a folder. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name; /* without a folder */
    const unsigned char *bytes;
    size_t size;
} Asset;

/* The list ends with {0}. */
extern const Asset ASSETS[];
