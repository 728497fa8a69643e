/* Each script is one request of the embed SAPI. Ending a request drops the prelude too, so where
 * memory is not put back, the prelude is compiled again for those requests that name it. */
#include <sapi/embed/php_embed.h>

#include <sys/mman.h>
#include <sys/syscall.h>

#include <Zend/zend_exceptions.h>

#include "worker/driver/driver.h"

#define SCRIPT_NAME "script"
#define PRELUDE_NAMESPACE "Specular\\"

static zend_string *prelude;
static bool in_request, has_prelude;
static bool is_compiling, is_evaluating;
static bool has_opcache, is_starting;
static char **settings;
static int blamed_line;
static __typeof__(zend_error_cb) usual_error_callback;

static void reply_with_text(const char *text)
{
    driver_reply(text, strlen(text));
}

static void reply_with_error(const char *class_name, const zend_string *message)
{
    reply_with_text(is_compiling ? "Parse error" : class_name);
    reply_with_text(": ");
    if (message)
        driver_reply(ZSTR_VAL(message), ZSTR_LEN(message));
    driver_blame(blamed_line);
}

static void note_outermost_line(void)
{
    const zend_execute_data *frame = EG(current_execute_data);
    while (frame && frame->prev_execute_data)
        frame = frame->prev_execute_data;
    if (frame && frame->func && ZEND_USER_CODE(frame->func->type) && frame->opline->lineno > 0)
        blamed_line = (int)frame->opline->lineno;
}

static void on_throw(zend_object *exception)
{
    (void)exception;
    note_outermost_line();
}

static void on_error(int type, zend_string *file, const uint32_t line, zend_string *message)
{
    if (is_evaluating && (type & E_FATAL_ERRORS)) {
        note_outermost_line();
        reply_with_error("Fatal error", message);
    }
    usual_error_callback(type, file, line, message);
}

/* Returns false if there was an exception. `exit` is one in name only. */
static bool take_exception(void)
{
    zend_object *exception = EG(exception);
    if (!exception)
        return true;
    bool is_exit = zend_is_unwind_exit(exception) || zend_is_graceful_exit(exception);
    if (!is_exit) {
        /* Exception and Error both declare it first. Reading it by name could run the script. */
        const zval *message = OBJ_PROP_NUM(exception, 0);
        reply_with_error(ZSTR_VAL(exception->ce->name),
                         Z_TYPE_P(message) == IS_STRING ? Z_STR_P(message) : NULL);
    }
    zend_clear_exception();
    return is_exit;
}

static zend_op_array *compile_text(zend_string *source)
{
    return zend_compile_string(source, SCRIPT_NAME, ZEND_COMPILE_POSITION_AT_SHEBANG);
}

/* Opcache takes only files, and knows them by name. */
static zend_op_array *compile_as_file(zend_string *source)
{
    static unsigned count;
    static zend_file_handle file; /* PHP still refers to it after a fatal error */
    file = (zend_file_handle){
        .type = ZEND_HANDLE_STREAM,
        .filename = zend_strpprintf(0, "/" SCRIPT_NAME "%u", count++),
        .buf = ecalloc(1, ZSTR_LEN(source) + ZEND_MMAP_AHEAD),
        .len = ZSTR_LEN(source),
    };
    file.opened_path = zend_string_copy(file.filename);
    memcpy(file.buf, ZSTR_VAL(source), file.len);
    zend_op_array *code = zend_compile_file(&file, ZEND_REQUIRE);
    zend_destroy_file_handle(&file);
    return code;
}

typedef zend_op_array *Compiler(zend_string *source);

static bool compile_and_execute(Compiler *compile, zend_string *source, zval *result)
{
    is_compiling = true;
    zend_op_array *code = compile(source);
    if (code) {
        is_compiling = false;
        zend_execute(code, result);
        zend_exception_restore();
        zend_destroy_static_vars(code);
        destroy_op_array(code);
        efree(code);
    }
    return take_exception();
}

static bool evaluate(Compiler *compile, zend_string *source, zval *result)
{
    volatile bool ok = false;
    blamed_line = 0;
    is_evaluating = true;
    /* clang-format off */
    zend_try {
        ok = compile_and_execute(compile, source, result);
    } zend_catch {
        EG(exception) = NULL;
    } zend_end_try();
    /* clang-format on */
    is_evaluating = false;
    zend_string_release(source);
    return ok;
}

/* The php command defines these, and the embed SAPI does not. */
static void define_stream(const char *name, const char *url, const char *mode)
{
    php_stream *stream = php_stream_open_wrapper(url, mode, 0, NULL);
    if (!stream)
        return;
    zend_constant constant = {.name = zend_string_init_interned(name, strlen(name), false)};
    php_stream_to_zval(stream, &constant.value);
    ZEND_CONSTANT_SET_FLAGS(&constant, CONST_CS, 0);
    zend_register_constant(&constant);
}

static void begin_request(void)
{
    if (in_request)
        return;
    if (php_request_startup() != SUCCESS)
        exit(EXIT_FAILURE);
    in_request = true;
    define_stream("STDIN", "php://stdin", "rb");
    define_stream("STDOUT", "php://stdout", "wb");
    define_stream("STDERR", "php://stderr", "wb");
}

static void forget(void)
{
    php_request_shutdown(NULL);
    in_request = has_prelude = false;
}

static bool need_prelude(void)
{
    if (prelude && !has_prelude)
        has_prelude = evaluate(compile_text,
                               zend_string_init(ZSTR_VAL(prelude), ZSTR_LEN(prelude), false), NULL);
    return has_prelude || !prelude;
}

static bool load(const char *source, size_t size)
{
    /* The end of the last request has freed all that a collection could. */
    if (size == 0)
        return true;
    prelude = zend_string_init(source, size, true);
    return need_prelude();
}

static bool run(const char *source, size_t size)
{
    begin_request();
    if (strstr(source, PRELUDE_NAMESPACE) && !need_prelude())
        return false;
    return evaluate(has_opcache ? compile_as_file : compile_text,
                    zend_string_init(source, size, false), NULL);
}

static bool ask(const char *source, size_t size)
{
    (void)size;
    /* An unset variable raises a warning, which must not run the script's handlers. */
    int reporting = EG(error_reporting);
    int handled = EG(user_error_handler_error_reporting);
    EG(error_reporting) = EG(user_error_handler_error_reporting) = 0;
    zval answer;
    ZVAL_UNDEF(&answer);
    bool ok = need_prelude() &&
              evaluate(compile_text, zend_strpprintf(0, "<?php return %s;", source), &answer);
    if (ok && Z_TYPE(answer) == IS_STRING) {
        driver_reply(Z_STRVAL(answer), Z_STRLEN(answer));
        zval_ptr_dtor_str(&answer);
    }
    EG(error_reporting) = reporting;
    EG(user_error_handler_error_reporting) = handled;
    return ok;
}

#if DRIVER_FAST
/* With plain malloc, PHP exits when one fails. That would cost a new process. */
static void *reallocate(void *memory, size_t size)
{
    void *moved = realloc(memory, size);
    if (!moved && size > 0) {
        note_outermost_line();
        reply_with_error("Out of memory", NULL);
        zend_bailout();
    }
    return moved;
}

static void *allocate(size_t size)
{
    return reallocate(NULL, size);
}
#endif

static size_t discard_output(const char *bytes, size_t size)
{
    (void)bytes;
    return size;
}

static void discard_log(const char *message, int level)
{
    (void)message, (void)level;
}

/* Opcache's memory is meant for all of a server's processes. Shared, it would be out of reach of
 * the snapshot, and each script would leave its code there for the next. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((no_sanitize("address"))) void *mmap(void *address, size_t size, int access,
                                                   int flags, int descriptor, off_t offset)
{
    if (is_starting && (flags & MAP_SHARED) && (flags & MAP_ANONYMOUS))
        flags = (flags & ~(MAP_SHARED | MAP_HUGETLB)) | MAP_PRIVATE;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)syscall(SYS_mmap, address, size, access, flags, descriptor, offset);
}

/* Takes each argument -dNAME=VALUE, as the php command does. */
static void apply_settings(HashTable *configuration)
{
    for (char **word = settings; *word; word++) {
        const char *name = *word + 2;
        const char *sign = strncmp(*word, "-d", 2) == 0 ? strchr(name, '=') : NULL;
        if (!sign)
            continue;
        zval value;
        ZVAL_PSTRING(&value, sign + 1);
        zend_hash_str_update(configuration, name, (size_t)(sign - name), &value);
    }
    has_opcache = zend_hash_str_exists(configuration, ZEND_STRL("opcache.enable_cli"));
    /* Opcache starts only under the SAPIs that it knows. */
    if (has_opcache)
        sapi_module.name = "fuzzer";
}

int main(int count, char **arguments)
{
    (void)count;
    settings = arguments + 1;
    php_embed_module.ini_defaults = apply_settings;
    php_embed_module.ub_write = discard_output;
    php_embed_module.log_message = discard_log;
    php_embed_module.php_ini_ignore = true;
    is_starting = true;
    if (php_embed_init(1, arguments) != SUCCESS)
        return EXIT_FAILURE;
    is_starting = false;
#if DRIVER_FAST
    zend_mm_set_custom_handlers(zend_mm_get_heap(), allocate, free, reallocate);
#endif
    usual_error_callback = zend_error_cb;
    zend_error_cb = on_error;
    zend_throw_exception_hook = on_throw;
    /* The first request is then like all the others. */
    forget();
    begin_request();
    driver_serve(&(Interpreter){load, run, ask, forget});
}
