/* The reflection that MicroPython lacks. The prelude finds these functions among its globals. */
#pragma once

#include <string.h>

#include <py/bc.h>
#include <py/objfun.h>
#include <py/objmodule.h>
#include <py/runtime.h>

enum { REQUIRED_ARGUMENTS_MAX = 8 };

extern const char mp_frozen_names[];
extern const char __executable_start[], end[]; /* NOLINT(bugprone-reserved-identifier) */

/* While this is a list, a function that parses its arguments only adds their names, and raises. */
static mp_obj_t heard_parameters;

static mp_obj_t parameter_field(mp_arg_t parameter)
{
    vstr_t field;
    vstr_init(&field, 0);
    vstr_printf(&field, "%q:%s", (qstr)parameter.qst,
                (parameter.flags & MP_ARG_KIND_MASK) == MP_ARG_INT ? "int" : "");
    return mp_obj_new_str_from_vstr(&field);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(mp_arg_parse_all) __real_mp_arg_parse_all;

void __wrap_mp_arg_parse_all(size_t count, const mp_obj_t *positional, mp_map_t *keywords,
                             size_t allowed_count, const mp_arg_t *allowed, mp_arg_val_t *values)
{
    if (!heard_parameters) {
        __real_mp_arg_parse_all(count, positional, keywords, allowed_count, allowed, values);
        return;
    }
    for (size_t i = 0; i < allowed_count; i++)
        mp_obj_list_append(heard_parameters, parameter_field(allowed[i]));
    mp_raise_type(&mp_type_TypeError);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void listen_for_keywords(const mp_obj_t *method, size_t count, mp_obj_t names)
{
    mp_obj_t call[2 + REQUIRED_ARGUMENTS_MAX] = {method[0], method[1]};
    for (size_t i = 2; i < MP_ARRAY_SIZE(call); i++)
        call[i] = mp_const_empty_tuple;
    nlr_buf_t handler;
    heard_parameters = names;
    if (nlr_push(&handler) == 0) {
        mp_call_method_n_kw(MIN(count, REQUIRED_ARGUMENTS_MAX), 0, call);
        nlr_pop();
    }
    heard_parameters = MP_OBJ_NULL;
}

/* As MP_OBJ_FUN_MAKE_SIG packs it, or -1. */
static int64_t packed_signature(mp_obj_t function)
{
    const mp_obj_type_t *fixed[] = {&mp_type_fun_builtin_0, &mp_type_fun_builtin_1,
                                    &mp_type_fun_builtin_2, &mp_type_fun_builtin_3};
    const mp_obj_type_t *type = mp_obj_get_type(function);
    for (size_t count = 0; count < MP_ARRAY_SIZE(fixed); count++)
        if (type == fixed[count])
            return MP_OBJ_FUN_MAKE_SIG(count, count, false);
    if (type == &mp_type_fun_builtin_var)
        return ((const mp_obj_fun_builtin_var_t *)function)->sig;
    if (type != &mp_type_fun_bc && type != &mp_type_gen_wrap)
        return -1;
    const byte *code = ((const mp_obj_fun_bc_t *)function)->bytecode;
    MP_BC_PRELUDE_SIG_DECODE(code);
    size_t most = scope_flags & MP_SCOPE_FLAG_VARARGS ? MP_OBJ_FUN_ARGS_MAX : n_pos_args;
    return MP_OBJ_FUN_MAKE_SIG(n_pos_args - n_def_pos_args, most, false);
}

/* native_signature(holder, name) is (min, max, parameters), or None. */
static mp_obj_t native_signature(mp_obj_t holder, mp_obj_t name)
{
    mp_obj_t method[2];
    mp_load_method(holder, mp_obj_str_get_qstr(name), method);
    int64_t packed = packed_signature(method[0]);
    if (packed < 0)
        return mp_const_none;
    mp_int_t bound = method[1] != MP_OBJ_NULL;
    mp_int_t least = MAX((packed >> 17) - bound, 0);
    mp_int_t most = (packed >> 1) & MP_OBJ_FUN_ARGS_MAX;
    mp_obj_t keywords = mp_obj_new_list(0, NULL);
    if (packed & 1)
        listen_for_keywords(method, (size_t)least, keywords);
    most = most == MP_OBJ_FUN_ARGS_MAX ? -1 : MAX(most - bound, 0);
    return mp_obj_new_tuple(3, (mp_obj_t[]){mp_obj_new_int(least), mp_obj_new_int(most), keywords});
}

/* native_modules() lists the names of the built-in and the frozen modules. */
static mp_obj_t native_modules(void)
{
    const mp_map_t *maps[] = {&mp_builtin_module_map, &mp_builtin_extensible_module_map};
    mp_obj_t names = mp_obj_new_list(0, NULL);
    for (size_t map = 0; map < MP_ARRAY_SIZE(maps); map++)
        for (size_t i = 0; i < maps[map]->used; i++)
            mp_obj_list_append(names, maps[map]->table[i].key);
    for (const char *path = mp_frozen_names; *path; path += strlen(path) + 1)
        mp_obj_list_append(names, mp_obj_new_str(path, strcspn(path, "/.")));
    return names;
}

/* native_is_static(value) says whether it is compiled into the interpreter. */
static mp_obj_t native_is_static(mp_obj_t value)
{
    return mp_obj_new_bool((uintptr_t)value >= (uintptr_t)__executable_start &&
                           (uintptr_t)value < (uintptr_t)end);
}

static void native_define(void)
{
    static MP_DEFINE_CONST_FUN_OBJ_2(signature, native_signature);
    static MP_DEFINE_CONST_FUN_OBJ_0(modules, native_modules);
    static MP_DEFINE_CONST_FUN_OBJ_1(is_static, native_is_static);
    mp_store_global(qstr_from_str("native_signature"), MP_OBJ_FROM_PTR(&signature));
    mp_store_global(qstr_from_str("native_modules"), MP_OBJ_FROM_PTR(&modules));
    mp_store_global(qstr_from_str("native_is_static"), MP_OBJ_FROM_PTR(&is_static));
}
