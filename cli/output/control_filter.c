#include "cli/output/control_filter.h"

#include "common/controls.h"

static ssize_t write_filtered(void *cookie, const char *bytes, size_t size)
{
    ControlFilter *filter = cookie;
    AUTO_BUFFER Buffer given = filter->held, shown = {0};
    buffer_add(&given, bytes, size);
    Text rest = text_of_buffer(&given);
    while (rest.size > 0 && !first_character(rest).is_cut)
        move_harmless_character(&rest, &shown);
    filter->held = (Buffer){0};
    buffer_add_text(&filter->held, rest);
    bool ok = fputs(buffer_string(&shown), filter->target) != EOF && fflush(filter->target) == 0;
    return ok ? (ssize_t)size : 0;
}

static int close_filter(void *cookie)
{
    buffer_free(&((ControlFilter *)cookie)->held);
    return 0;
}

FILE *control_filter_open(ControlFilter *filter)
{
    return fopencookie(filter, "w",
                       (cookie_io_functions_t){.write = write_filtered, .close = close_filter});
}
