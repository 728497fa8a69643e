#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "worker/driver/driver.h"

#define SCRIPT_NAME "script"

enum { SCRIPTS_PER_REWIND = 32 };

/* The globals of __main__, and what they are before any script. */
static PyObject *variables;
static PyObject *first_variables;

static bool reply_with(PyObject *value)
{
    Py_ssize_t size;
    PyObject *text = PyObject_Str(value);
    const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    if (bytes)
        driver_reply(bytes, (size_t)size);
    Py_XDECREF(text);
    return bytes != NULL;
}

/* A traceback has the line as `tb_lineno`, and a syntax error as `lineno`. */
static void blame(PyObject *holder, const char *attribute)
{
    PyObject *line = PyObject_GetAttrString(holder, attribute);
    if (line && PyLong_Check(line))
        driver_blame((int)PyLong_AsLong(line));
    Py_XDECREF(line);
    PyErr_Clear();
}

static void report_exception(void)
{
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (exception) {
        const char *name = Py_TYPE(exception)->tp_name;
        driver_reply(name, strlen(name));
        driver_reply(": ", 2);
        blame(traceback ? traceback : exception, traceback ? "tb_lineno" : "lineno");
        reply_with(exception);
    }
    PyErr_Clear();
    Py_XDECREF(type);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
}

static bool evaluate(const char *source, int kind, PyObject *globals)
{
    PyObject *code = Py_CompileString(source, SCRIPT_NAME, kind);
    PyObject *result = code ? PyEval_EvalCode(code, globals, globals) : NULL;
    bool ok = result && (kind != Py_eval_input || reply_with(result));
    if (!ok)
        report_exception();
    Py_XDECREF(result);
    Py_XDECREF(code);
    return ok;
}

static bool load(const char *source, size_t size)
{
    (void)size;
    PyObject *globals = PyModule_GetDict(PyImport_AddModule("specular"));
    PyDict_SetItemString(globals, "__builtins__", PyEval_GetBuiltins());
    /* A frozen object is left out of collections, which would write to every page of the heap. */
    return evaluate(source, Py_file_input, globals) &&
           evaluate("import gc; gc.collect(); gc.freeze()", Py_file_input, globals);
}

static bool run(const char *source, size_t size)
{
    (void)size;
    return evaluate(source, Py_file_input, variables);
}

static bool ask(const char *source, size_t size)
{
    (void)size;
    return evaluate(source, Py_eval_input, variables);
}

static void forget(void)
{
    PyEval_SetTrace(NULL, NULL);
    PyEval_SetProfile(NULL, NULL);
    PyDict_Clear(variables);
    PyDict_Update(variables, first_variables);
    PyErr_Clear();
}

/* The second call releases locks that the first takes. The parent has no other thread, so it is
 * soon enough to take them here. */
static void forked(void)
{
    PyOS_BeforeFork();
    PyOS_AfterFork_Child();
}

static void finish(void)
{
    Py_CLEAR(variables);
    Py_FinalizeEx();
}

static void *allocate_arena(void *unused, size_t size)
{
    (void)unused;
    return malloc(size);
}

static void free_arena(void *unused, void *arena, size_t size)
{
    (void)unused;
    (void)size;
    free(arena);
}

int main(void)
{
    /* Frames live in arenas, which are otherwise mapped: that is slow, and hides them. */
    PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){NULL, allocate_arena, free_arena});
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesArgv(&config, 3, (char *[]){"python3", "-Wignore", SCRIPT_NAME});
    PyStatus status = Py_InitializeFromConfig(&config);
    if (PyStatus_Exception(status))
        Py_ExitStatusException(status);
    PyConfig_Clear(&config);
    variables = Py_NewRef(PyModule_GetDict(PyImport_AddModule("__main__")));
    first_variables = PyDict_Copy(variables);
    driver_serve(&(Interpreter){load, run, ask, forget, forked, finish, SCRIPTS_PER_REWIND});
}
