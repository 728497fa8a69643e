#include <signal.h>

#include <extmod/vfs.h>
#include <extmod/vfs_posix.h>
#include <py/compile.h>
#include <py/cstack.h>
#include <py/runtime.h>

#include "heap.h"
#include "native.h"
#include "worker/driver/driver.h"

#define SCRIPT_NAME "script"

enum { STACK_LIMIT = 80000, TRACEBACK_ENTRY_SIZE = 3 };

static void reply_with_text(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    driver_reply(bytes, size);
}

static const mp_print_t reply = {NULL, reply_with_text};

static void report_exception(mp_obj_t exception, bool has_compiled)
{
    nlr_buf_t handler;
    MP_STATE_THREAD(gc_lock_depth) = 0;
    if (nlr_push(&handler) != 0)
        return;
    size_t size;
    size_t *traceback;
    mp_obj_exception_get_traceback(exception, &size, &traceback);
    int line = size >= TRACEBACK_ENTRY_SIZE ? (int)traceback[size - TRACEBACK_ENTRY_SIZE + 1] : 0;
    driver_blame(line);
    mp_printf(&reply, "%s: ", mp_obj_get_type_str(exception));
    mp_obj_print_helper(&reply, exception, PRINT_STR);
    /* As CPython does. It tells a script that does not parse from a bad string given to eval. */
    if (!has_compiled && mp_obj_exception_match(exception, &mp_type_SyntaxError))
        mp_printf(&reply, " (" SCRIPT_NAME ", line %d)", line);
    nlr_pop();
}

static bool evaluate(const char *source, size_t size, mp_parse_input_kind_t kind, bool is_script)
{
    nlr_buf_t handler;
    volatile bool has_compiled = false;
    if (nlr_push(&handler) != 0) {
        mp_handle_pending(false);
        report_exception(handler.ret_val, has_compiled);
        return false;
    }
    MP_STATE_MEM(gc_alloc_threshold) = SIZE_MAX;
    qstr name = qstr_from_str(SCRIPT_NAME);
    mp_parse_tree_t tree = mp_parse(mp_lexer_new_from_str_len(name, source, size, 0), kind);
    mp_obj_t code = mp_compile(&tree, name, false);
    has_compiled = true;
    /* As after gc.threshold(0), each allocation begins with a collection. */
    if (heap.is_stock && is_script)
        MP_STATE_MEM(gc_alloc_threshold) = 0;
    mp_obj_t result = mp_call_function_0(code);
    mp_handle_pending(true);
    if (kind == MP_PARSE_EVAL_INPUT) {
        const char *answer = mp_obj_str_get_data(result, &size);
        driver_reply(answer, size);
    }
    nlr_pop();
    MP_STATE_THREAD(gc_lock_depth) = 0; /* the script may have locked the heap */
    return true;
}

static void enter(mp_obj_dict_t *variables)
{
    mp_locals_set(variables);
    mp_globals_set(variables);
}

static void forget(void)
{
    mp_obj_dict_t *variables = &MP_STATE_VM(dict_main);
    MP_STATE_MEM(gc_auto_collect_enabled) = true;
    MP_STATE_MEM(gc_alloc_threshold) = SIZE_MAX;
    mp_obj_dict_init(variables, 1);
    enter(variables);
    mp_store_global(MP_QSTR___name__, MP_OBJ_NEW_QSTR(MP_QSTR___main__));
    mp_store_global(MP_QSTR___file__, MP_OBJ_NEW_QSTR(qstr_from_str(SCRIPT_NAME)));
}

static bool run(const char *source, size_t size)
{
    return evaluate(source, size, MP_PARSE_FILE_INPUT, true);
}

static bool load(const char *source, size_t size)
{
    enter(mp_obj_module_get_globals(mp_obj_new_module(qstr_from_str("specular"))));
    native_define();
    bool ok = evaluate(source, size, MP_PARSE_FILE_INPUT, false);
    forget();
    heap_exempt_living();
    return ok;
}

static bool ask(const char *source, size_t size)
{
    return evaluate(source, size, MP_PARSE_EVAL_INPUT, false);
}

static void finish(void)
{
    if (mp_obj_is_callable(MP_STATE_VM(sys_exitfunc))) {
        nlr_buf_t handler;
        if (nlr_push(&handler) == 0) {
            mp_call_function_0(MP_STATE_VM(sys_exitfunc));
            nlr_pop();
        }
    }
    mp_thread_deinit();
    mp_deinit();
}

static void mount_root(void)
{
    mp_obj_t arguments[] = {mp_call_function_0(MP_OBJ_FROM_PTR(&mp_type_vfs_posix)),
                            MP_OBJ_NEW_QSTR(MP_QSTR__slash_)};
    mp_vfs_mount(MP_ARRAY_SIZE(arguments), arguments, (mp_map_t *)&mp_const_empty_map);
    MP_STATE_VM(vfs_cur) = MP_STATE_VM(vfs_mount_table);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    mp_thread_init();
    mp_cstack_init_with_top(__builtin_frame_address(0), STACK_LIMIT);
    heap_open();
    mp_init();
    mount_root();
    mp_sys_path = mp_obj_new_list(0, NULL);
    mp_obj_list_append(mp_sys_path, MP_OBJ_NEW_QSTR(MP_QSTR_));
    mp_obj_list_append(mp_sys_path, MP_OBJ_NEW_QSTR(qstr_from_str(".frozen")));
    mp_obj_list_init(mp_sys_argv, 0);
    mp_obj_list_append(mp_sys_argv, MP_OBJ_NEW_QSTR(qstr_from_str(SCRIPT_NAME)));
    forget();
    driver_serve(&(Interpreter){load, run, ask, forget, .finish = finish});
}
