#include <stdlib.h>
#include <string.h>

#include <mujs.h>

#include "worker/driver/driver.h"

#define SCRIPT_NAME "script"
#define UNPARSED "cannot parse: "

static js_State *state;

static void reply_with_top(void)
{
    const char *text = js_trystring(state, -1, "Error");
    driver_reply(text, strlen(text));
}

static void blame_outermost_frame(js_State *called)
{
    js_getproperty(called, 0, "stackTrace");
    for (const char *at = js_tostring(called, -1); (at = strstr(at, SCRIPT_NAME ":"));) {
        at += strlen(SCRIPT_NAME ":");
        driver_blame((int)strtol(at, NULL, 10));
    }
}

static bool evaluate(const char *source, bool replies)
{
    bool ok = js_ploadstring(state, SCRIPT_NAME, source) == 0;
    if (ok) {
        js_pushundefined(state);
        ok = js_pcall(state, 0) == 0;
    } else {
        driver_reply(UNPARSED, strlen(UNPARSED));
    }
    if (!ok) {
        js_newcfunction(state, blame_outermost_frame, "blame", 0);
        js_copy(state, -2);
        js_pcall(state, 0);
        js_pop(state, 1);
    }
    if (!ok || replies)
        reply_with_top();
    js_pop(state, js_gettop(state));
    return ok;
}

static bool run(const char *source, size_t size)
{
    (void)size;
    return evaluate(source, false);
}

static bool load(const char *source, size_t size)
{
    bool ok = run(source, size);
    js_gc(state, 0);
    return ok;
}

static bool ask(const char *source, size_t size)
{
    (void)size;
    return evaluate(source, true);
}

static void forget(void)
{
    js_dostring(state, "if (this.Specular) Specular.forget()");
}

static void finish(void)
{
    js_gc(state, 0);
    js_freestate(state);
}

/* Those of the mujs command's functions that reach into the library. */
static void collect(js_State *called)
{
    js_gc(called, 0);
    js_pushundefined(called);
}

static void compile(js_State *called)
{
    js_loadstring(called, "[string]", js_tostring(called, 1));
}

static void represent(js_State *called)
{
    js_repr(called, 1);
}

static void define(const char *name, js_CFunction function, int length)
{
    js_newcfunction(state, function, name, length);
    js_setglobal(state, name);
}

int main(void)
{
    state = js_newstate(NULL, NULL, 0);
    if (!state)
        return EXIT_FAILURE;
    define("gc", collect, 0);
    define("compile", compile, 1);
    define("repr", represent, 1);
    driver_serve(&(Interpreter){load, run, ask, forget, .finish = finish});
}
