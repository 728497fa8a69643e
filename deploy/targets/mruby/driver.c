#include <stdlib.h>
#include <string.h>

#include <mruby.h>
#include <mruby/array.h>
#include <mruby/compile.h>
#include <mruby/error.h>
#include <mruby/proc.h>
#include <mruby/string.h>
#include <mruby/variable.h>
#if MRUBY_RELEASE_NO >= 30200
#include <mruby/internal.h>
#endif

#include "worker/driver/driver.h"

#define SCRIPT_NAME "script"

static mrb_state *mrb;
static mrbc_context *scope; /* knows the names of the last script's variables */

static void reply_with_string(mrb_value string)
{
    if (mrb_string_p(string))
        driver_reply(RSTRING_PTR(string), (size_t)RSTRING_LEN(string));
}

static mrb_value report_exception(mrb_state *state, void *exception)
{
    mrb_value value = mrb_obj_value(exception);
    const char *class_name = mrb_obj_classname(state, value);
    driver_reply(class_name, strlen(class_name));
    driver_reply(": ", 2);
    reply_with_string(mrb_funcall(state, value, "message", 0));

    mrb_value trace = mrb_exc_backtrace(state, value);
    if (!mrb_array_p(trace) || RARRAY_LEN(trace) == 0)
        return mrb_nil_value();
    mrb_value outermost = RARRAY_PTR(trace)[RARRAY_LEN(trace) - 1];
    const char *colon = strchr(mrb_string_cstr(state, outermost), ':');
    if (colon)
        driver_blame((int)strtol(colon + 1, NULL, 10));
    return mrb_nil_value();
}

static bool evaluate(const char *source, size_t size, mrb_value *result)
{
    int arena = mrb_gc_arena_save(mrb);
    *result = mrb_load_nstring_cxt(mrb, source, size, scope);
    struct RObject *exception = mrb->exc;
    if (exception) {
        mrb_bool failed;
        mrb->exc = NULL;
        mrb_gc_protect(mrb, mrb_obj_value(exception));
        mrb_protect_error(mrb, report_exception, exception, &failed);
    }
    mrb_gc_arena_restore(mrb, arena);
    return !exception;
}

static void forget(void)
{
    /* Blocks that outlive the script must stop pointing into the stack. */
    struct REnv *variables = mrb_vm_ci_env(mrb->c->cibase);
    mrb_vm_ci_env_set(mrb->c->cibase, NULL);
    if (variables)
#if MRUBY_RELEASE_NO >= 30200
        mrb_env_unshare(mrb, variables, TRUE);
#else
        mrb_env_unshare(mrb, variables);
#endif
    mrbc_cleanup_local_variables(mrb, scope);
    scope->keep_lv = FALSE;
}

static bool run(const char *source, size_t size)
{
    mrb_value ignored;
    scope->lineno = 1;
    return evaluate(source, size, &ignored);
}

static bool load(const char *source, size_t size)
{
    bool ok = run(source, size);
    forget();
    mrb_full_gc(mrb);
    return ok;
}

static bool ask(const char *source, size_t size)
{
    mrb_value answer;
    if (!evaluate(source, size, &answer))
        return false;
    reply_with_string(answer);
    return true;
}

static void finish(void)
{
    mrbc_context_free(mrb, scope);
    mrb_close(mrb);
}

int main(void)
{
    mrb = mrb_open();
    if (!mrb)
        return EXIT_FAILURE;
    mrb_define_global_const(mrb, "ARGV", mrb_ary_new(mrb));
    scope = mrbc_context_new(mrb);
    scope->capture_errors = TRUE;
    mrbc_filename(mrb, scope, SCRIPT_NAME);
    driver_serve(&(Interpreter){load, run, ask, forget, .finish = finish});
}
