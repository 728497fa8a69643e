#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <duk_console.h>
#include <duk_logging.h>
#include <duk_module_duktape.h>
#include <duk_print_alert.h>
#include <duktape.h>

#include "worker/driver/driver.h"

#define SCRIPT_NAME "script"
#define UNPARSED "cannot parse: "

static duk_context *context;

static void on_fatal_error(void *unused, const char *message)
{
    (void)unused;
    fprintf(stderr, "*** FATAL ERROR: %s\n", message ? message : "no message");
    abort();
}

static duk_ret_t blame_outermost_frame(duk_context *called, void *unused)
{
    (void)unused;
    duk_get_prop_string(called, -1, "stack");
    for (const char *at = duk_get_string(called, -1); at && (at = strstr(at, SCRIPT_NAME ":"));) {
        at += strlen(SCRIPT_NAME ":");
        driver_blame((int)strtol(at, NULL, 10));
    }
    return 0;
}

static bool evaluate(const char *source, size_t size, bool replies)
{
    duk_push_string(context, SCRIPT_NAME);
    /* Eval code yields its last value, and a script does not. */
    duk_uint_t flags = replies ? DUK_COMPILE_EVAL : 0;
    bool ok = duk_pcompile_lstring_filename(context, flags, source, size) == 0;
    if (ok) {
        duk_push_global_object(context);
        ok = duk_pcall_method(context, 0) == DUK_EXEC_SUCCESS;
    } else {
        driver_reply(UNPARSED, strlen(UNPARSED));
    }
    if (!ok) {
        duk_dup_top(context);
        duk_safe_call(context, blame_outermost_frame, NULL, 1, 0);
    }
    if (!ok || replies) {
        duk_size_t length;
        const char *text = duk_safe_to_lstring(context, -1, &length);
        driver_reply(text, length);
    }
    duk_set_top(context, 0);
    return ok;
}

static bool run(const char *source, size_t size)
{
    return evaluate(source, size, false);
}

static bool load(const char *source, size_t size)
{
    bool ok = run(source, size);
    duk_gc(context, 0);
    return ok;
}

static bool ask(const char *source, size_t size)
{
    return evaluate(source, size, true);
}

static void forget(void)
{
    duk_peval_string_noresult(context, "if (this.Specular) Specular.forget()");
}

static void finish(void)
{
    duk_destroy_heap(context);
}

int main(void)
{
    context = duk_create_heap(NULL, NULL, NULL, NULL, on_fatal_error);
    if (!context)
        return EXIT_FAILURE;
    duk_print_alert_init(context, 0);
    duk_console_init(context, DUK_CONSOLE_STDOUT_ONLY);
    duk_logging_init(context, 0);
    duk_module_duktape_init(context);
    driver_serve(&(Interpreter){load, run, ask, forget, .finish = finish});
}
