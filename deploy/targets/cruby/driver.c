/* Each script is evaluated in its own copy of the top-level binding. */
#include <locale.h>
#include <pthread.h>

#include <ruby.h>

#include "worker/driver/driver.h"

#define SCRIPT_NAME "script"

/* An object is old once it has lived through three, and a minor collection then passes it by. */
enum { COLLECTIONS_TO_AGE = 4 };
enum { SCRIPTS_PER_REWIND = 32 };

/* A continuation copies the whole stack, so ASan must put no guards in these frames either. */
#pragma clang attribute push(__attribute__((no_sanitize("address"))), apply_to = function)

static VALUE top_level, scope, script_name;
static bool is_starting = true;

static void reply_with_string(VALUE string)
{
    if (RB_TYPE_P(string, T_STRING))
        driver_reply(RSTRING_PTR(string), (size_t)RSTRING_LEN(string));
}

static VALUE report_exception(VALUE exception)
{
    VALUE frames = rb_funcall(exception, rb_intern("backtrace_locations"), 0);
    for (long i = RB_TYPE_P(frames, T_ARRAY) ? RARRAY_LEN(frames) : 0; i-- > 0;) {
        VALUE frame = rb_ary_entry(frames, i);
        if (RTEST(rb_equal(script_name, rb_funcall(frame, rb_intern("path"), 0)))) {
            driver_blame(NUM2INT(rb_funcall(frame, rb_intern("lineno"), 0)));
            break;
        }
    }
    reply_with_string(rb_funcall(exception, rb_intern("message"), 0));
    return Qnil;
}

static VALUE evaluate_in_scope(VALUE source)
{
    if (NIL_P(scope))
        scope = rb_funcall(top_level, rb_intern("dup"), 0);
    return rb_funcall(scope, rb_intern("eval"), 2, source, script_name);
}

static bool evaluate(const char *source, size_t size, VALUE *result)
{
    int state;
    *result = rb_protect(evaluate_in_scope, rb_utf8_str_new(source, (long)size), &state);
    if (state == 0)
        return true;
    /* A jump that is not an exception leaves something here that is not an object. */
    VALUE exception = rb_errinfo();
    bool is_exception = RB_TYPE_P(exception, T_OBJECT);
    reply_with_string(rb_class_name(is_exception ? rb_obj_class(exception) : rb_eLocalJumpError));
    driver_reply(": ", 2);
    if (is_exception)
        rb_protect(report_exception, exception, &state);
    rb_set_errinfo(Qnil);
    return false;
}

static void forget(void)
{
    scope = Qnil;
}

static bool run(const char *source, size_t size)
{
    VALUE ignored;
    return evaluate(source, size, &ignored);
}

static bool load(const char *source, size_t size)
{
    bool ok = run(source, size);
    forget();
    for (int i = 0; i < COLLECTIONS_TO_AGE; i++)
        rb_gc_start();
    return ok;
}

static bool ask(const char *source, size_t size)
{
    VALUE answer;
    if (!evaluate(source, size, &answer))
        return false;
    reply_with_string(answer);
    return true;
}

/* Ruby calls these before and after its own fork. They are in no public header. Up to 3.2 there is
 * no such thread, only the descriptors and the timer that wake a waiting script. */
void rb_thread_stop_timer_thread(void);
void rb_thread_start_timer_thread(void);

static void forked(void)
{
    is_starting = true;
    rb_thread_start_timer_thread();
    rb_thread_atfork();
    is_starting = false;
}

static void finish(void)
{
    ruby_cleanup(0);
}

/* After "[BUG]", Ruby describes the whole process before it aborts, which would outlast the time
 * limit. The linker puts this in its place. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
void __wrap_rb_vm_bugreport(const void *context);
void __wrap_rb_vm_bugreport(const void *context)
{
    (void)context;
}

/* The timer thread of later releases would write to memory behind the snapshot's back, so it never
 * starts. A script's threads then take turns only when they wait. */
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *argument);
__typeof__(__real_pthread_create) __wrap_pthread_create;
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *argument)
{
    if (!is_starting)
        return __real_pthread_create(thread, attributes, function, argument);
    *thread = pthread_self(); /* joining which fails at once */
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void keep(VALUE *variable, VALUE value)
{
    *variable = value;
    rb_gc_register_address(variable);
}

int main(int count, char **arguments)
{
    setlocale(LC_CTYPE, "");
    ruby_sysinit(&count, &arguments);
    RUBY_INIT_STACK;
    ruby_init();
    is_starting = false;
    int status;
    if (!ruby_executable_node(ruby_options(count, arguments), &status))
        return ruby_cleanup(status);
    keep(&top_level, rb_const_get(rb_cObject, rb_intern("TOPLEVEL_BINDING")));
    keep(&script_name, rb_obj_freeze(rb_str_new_cstr(SCRIPT_NAME)));
    keep(&scope, Qnil);
    rb_thread_stop_timer_thread();
    driver_serve(&(Interpreter){load, run, ask, forget, forked, finish, SCRIPTS_PER_REWIND});
}

#pragma clang attribute pop
