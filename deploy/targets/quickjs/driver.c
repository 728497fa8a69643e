#include <stdlib.h>
#include <string.h>

#include <quickjs-libc.h>

#include "worker/driver/driver.h"

#define SCRIPT_NAME "script"
#define UNPARSED "cannot parse: "

/* What `qjs --std` runs first. */
static const char IMPORTS[] = "import * as std from 'std'; import * as os from 'os';"
                              "globalThis.std = std; globalThis.os = os;";
static const char FORGET[] = "this.Specular?.forget()";

static JSRuntime *runtime;
static JSContext *context;

static void drop_exception(void)
{
    JS_FreeValue(context, JS_GetException(context));
}

static void reply_with(JSValueConst value)
{
    size_t size;
    const char *text = JS_ToCStringLen(context, &size, value);
    if (text)
        driver_reply(text, size);
    JS_FreeCString(context, text);
}

static void blame_outermost_frame(JSValueConst exception)
{
    JSValue stack = JS_GetPropertyStr(context, exception, "stack");
    const char *trace = JS_IsString(stack) ? JS_ToCString(context, stack) : NULL;
    for (const char *at = trace; at && (at = strstr(at, SCRIPT_NAME ":"));) {
        at += strlen(SCRIPT_NAME ":");
        driver_blame((int)strtol(at, NULL, 10));
    }
    JS_FreeCString(context, trace);
    JS_FreeValue(context, stack);
}

static bool evaluate(const char *source, size_t size, bool replies)
{
    JSValue value = JS_Eval(context, source, size, SCRIPT_NAME, JS_EVAL_FLAG_COMPILE_ONLY);
    if (JS_IsException(value))
        driver_reply(UNPARSED, strlen(UNPARSED));
    else
        value = JS_EvalFunction(context, value);

    bool raised = JS_IsException(value);
    if (raised) {
        value = JS_GetException(context);
        blame_outermost_frame(value);
    }
    if (raised || replies)
        reply_with(value);
    JS_FreeValue(context, value);
    drop_exception();
    return !raised;
}

static bool run(const char *source, size_t size)
{
    bool ok = evaluate(source, size, false);
    for (JSContext *owner; JS_ExecutePendingJob(runtime, &owner) != 0;)
        drop_exception();
    return ok;
}

/* From a snapshot that was close to a collection, every script would begin with one. */
static bool load(const char *source, size_t size)
{
    bool ok = run(source, size);
    JSMemoryUsage usage;
    JS_RunGC(runtime);
    JS_ComputeMemoryUsage(runtime, &usage);
    JS_SetGCThreshold(runtime, (size_t)(usage.malloc_size + usage.malloc_size / 2));
    return ok;
}

static bool ask(const char *source, size_t size)
{
    return evaluate(source, size, true);
}

static void forget(void)
{
    JS_FreeValue(context, JS_Eval(context, FORGET, strlen(FORGET), "forget", 0));
    drop_exception();
}

static void finish(void)
{
    js_std_free_handlers(runtime);
    JS_FreeContext(context);
    JS_FreeRuntime(runtime);
}

int main(void)
{
    runtime = JS_NewRuntime();
    js_std_init_handlers(runtime);
    JS_SetModuleLoaderFunc(runtime, NULL, js_module_loader, NULL);
    context = JS_NewContext(runtime);
    js_init_module_std(context, "std");
    js_init_module_os(context, "os");
    js_std_add_helpers(context, 1, (char *[]){SCRIPT_NAME});
    JSValue imported = JS_Eval(context, IMPORTS, strlen(IMPORTS), "imports", JS_EVAL_TYPE_MODULE);
    JS_FreeValue(context, js_std_await(context, imported));
    driver_serve(&(Interpreter){load, run, ask, forget, .finish = finish});
}
