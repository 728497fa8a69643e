"""Serves Specular's requests in an interpreter without a driver: CPython and MicroPython."""
import gc
import io
import sys
# A script may replace any built-in, so those used here are kept as globals.
from builtins import BaseException, compile, eval, exec, getattr, int, isinstance, str, type

try:
    from typing import Any
except ImportError:
    pass  # MicroPython does not evaluate annotations.

START, END = "<specular" + ":", "<specular" + ":end>\n"
RETURNED = (START + ">" + END).encode()
FRAME = 'File "script", line '
# Past this, a count of locks has gone below zero.
LOCKS_MAX = 1000

# A script may close sys.stdin and sys.stdout, which are other objects than these.
read = open(0, "rb", 0).read
write = open(1, "wb", 0).write
print_exception: Any = getattr(sys, "print_exception", None)
heap: Any = __import__("micropython") if print_exception else None
variables: "dict[str, Any]" = {}

if not heap:
    __import__("warnings").simplefilter("ignore")
    loop = sys.modules["__main__"]
    sys.modules["__main__"] = type(sys)("__main__")
    variables = sys.modules["__main__"].__dict__
variables.update({"__name__": "__main__", "__file__": "script"})
first_variables = variables.copy()


def unlock_heap() -> None:
    """MicroPython lets a script forbid allocation. Only unlocking tells the count of locks."""
    while True:
        heap.heap_lock()
        locks = heap.heap_unlock()
        if locks == 0:
            return
        (heap.heap_unlock if 0 < locks < LOCKS_MAX else heap.heap_lock)()


def line_of(error: BaseException) -> int:
    if print_exception:
        text = io.StringIO()
        print_exception(error, text)
        frames = text.getvalue().split(FRAME, 1)
        return int(frames[1].split(None, 1)[0].rstrip(",")) if frames[1:] else 0
    frame = error.__traceback__ and error.__traceback__.tb_next
    return (frame.tb_lineno if frame else getattr(error, "lineno", 0)) or 0


def failure(error: BaseException, has_compiled: bool) -> bytes:
    try:
        line = line_of(error)
        text = type(error).__name__ + ": " + str(error)
        # As CPython does. It tells a script that does not parse from a bad string given to eval.
        if heap and not has_compiled and isinstance(error, SyntaxError):
            text += " (script, line %d)" % line
        return ("%s%d>%s%s" % (START, line, text, END)).encode("utf-8", "replace")
    except BaseException:
        return (START + "0>" + type(error).__name__ + ": " + END).encode()


def evaluate(source: bytes, scope: "dict[str, Any]", is_query: bool) -> bytes:
    code = None
    try:
        code = compile(source, "script", "eval" if is_query else "exec")
        if is_query:
            return (START + ">" + str(eval(code, scope)) + END).encode("utf-8", "replace")
        exec(code, scope)
    except BaseException as error:
        if heap:
            unlock_heap()
        return failure(error, code is not None)
    if heap:
        unlock_heap()
    return RETURNED


def native_modules() -> "list[str]":
    """CPython keeps most of its own in files, which the prelude could not name by itself."""
    os = __import__("os")
    folders = [path for path in sys.path if os.path.isdir(path) and not path.endswith("-packages")]
    files = [name for path in folders for name in os.listdir(path) if name.endswith(".so")]
    return list(sys.builtin_module_names) + sorted(name.split(".")[0] for name in files)


def load(source: bytes) -> bytes:
    scope: "dict[str, Any]" = {"__name__": "specular"}
    if not heap:
        scope["native_modules"] = native_modules
    reply = evaluate(source, scope, False)
    gc.collect()
    # A frozen object is left out of collections, which would write to every page of the heap.
    if not heap:
        gc.freeze()
    return reply


def forget() -> bytes:
    if not heap:
        sys.settrace(None)
        sys.setprofile(None)
    variables.clear()
    variables.update(first_variables)
    gc.enable()
    return RETURNED


def serve() -> None:
    write((START + ">sized" + END).encode())
    while True:
        head = read(9)
        if not head:
            return
        kind, size = head[:1], int(head[1:])
        source = read(size) if size else b""
        if kind == b"l":
            write(load(source))
        elif kind == b"f":
            write(forget())
        else:
            write(evaluate(source, variables, kind == b"q"))


serve()
