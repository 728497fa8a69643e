"""Reflection for Python, in the part of the language that CPython and MicroPython share.

MicroPython cannot list its modules or say what a function takes. A driver may define the three
native_ functions here; without them, modules are found by trying, and errors tell the arities.
"""
import builtins
import sys

try:
    from typing import Any, Callable, Iterator
except ImportError:
    pass  # MicroPython does not evaluate annotations.

HEAP_TYPE_FLAG = 1 << 9
CONSTANTS_OF_A_TYPE_MAX = 8
CLASS_METHOD_TYPES = ("classmethod", "staticmethod", "classmethod_descriptor")
# Every type repeats these, which run the same code as their siblings or as plain syntax.
UNLISTED = ("__new__", "__doc__", "__module__", "__getattribute__", "__delattr__", "__setattr__",
            "__ne__", "__le__", "__gt__", "__ge__")
DEFAULT_TYPES = {"True": "bool", "False": "bool", "'": "str", "b'": "bytes", "-": "int"}

# The language's own protocols, each with an answer that lets the caller go on.
SPECIAL_METHODS: "dict[str, Any]" = {
    "index": 0, "int": 0, "float": 0.0, "complex": 0j, "bool": True, "hash": 0, "len": 0,
    "length_hint": 0, "str": "", "repr": "", "format": "", "bytes": b"", "fspath": "",
    "contains": False, "eq": False, "ne": True, "lt": False, "le": False, "gt": False, "ge": False,
    "del": None,
}
FAILING_METHODS = """iter next reversed getitem setitem delitem call enter exit await abs neg round
trunc floor ceil add radd sub mul rmul divmod pow setattr reduce_ex instancecheck subclasscheck"""

ModuleType = type(sys)
called: "list[str]" = []
modules: "dict[str, Any]" = {}
# By id, the classes and modules that exist before any script. `kept` keeps their ids from reuse.
names: "dict[int, str]" = {}
kept: "list[Any]" = []


def parse_signature(text: str) -> "tuple[int, int, list[str]]":
    """Reads what CPython's functions declare, such as `($self, a, /, b=0, *, c=None)`."""
    least = most = 0
    parameters = []
    may_be_keyword = "/" not in text
    is_positional = True
    for word in text[1:-1].split(","):
        name, has_default, default = word.strip().partition("=")
        if name == "/":
            may_be_keyword = True
        elif name.startswith("*"):
            most = -1 if name[1:2].isalpha() else most
            is_positional = False
        elif name.isidentifier():
            most += is_positional
            least += is_positional and not has_default
            kinds = [kind for start, kind in DEFAULT_TYPES.items() if default.startswith(start)]
            kinds += ["int"] if default.isdigit() else []
            is_keyword = may_be_keyword and (has_default or not is_positional)
            parameters.append((name + ":" if is_keyword else "") + "".join(kinds))
    return least, most, parameters


def documented_signature(text: str, name: str) -> "tuple[int, int, list[str]] | None":
    """Reads a docstring that begins as `S.find(sub[, start[, end]]) -> int` does."""
    head, _, rest = text.partition("\n")[0].partition("(")
    inside, is_closed, _ = rest.partition(")")
    if head.split(".")[-1] != name or not is_closed or "\n" + head + "(" in text:
        return None
    required, _, optional = inside.partition("[")
    names = [word.strip() for word in optional.replace("[", "").replace("]", "").split(",")]
    words = [required] + [word if "=" in word else word + "=None" for word in names if word]
    least, most, _ = parse_signature("(" + ",".join(words) + ")")
    return least, -1 if "..." in inside else most, []


def declared_signature(holder: Any, name: str) -> "tuple[int, int, list[str]] | None":
    function = getattr(holder, name)
    text = getattr(function, "__text_signature__", None)
    if isinstance(text, str):
        return parse_signature(text)
    code = getattr(function, "__code__", None)
    if code is None:
        return documented_signature(getattr(function, "__doc__", None) or "", name)
    return code.co_argcount - len(function.__defaults__ or ()), code.co_argcount, []


def has_static_flag(cls: type) -> bool:
    return not cls.__flags__ & HEAP_TYPE_FLAG


def refuses_attributes(cls: type) -> bool:
    try:
        setattr(cls, "specular", None)
    except (AttributeError, TypeError):
        return cls.__bases__ != (tuple,)  # A script's named tuple refuses them too.
    delattr(cls, "specular")
    return False


def importable_names() -> "list[str]":
    """MicroPython's dir() offers an object every name that the interpreter knows."""
    class Everything:
        def __getattr__(self, name: str) -> None:
            return None

    found = []
    path = sys.path[:]
    sys.path[:] = [entry for entry in path if entry == ".frozen"]
    for name in sorted({word.split("/")[0].split(".")[0] for word in dir(Everything())}):
        try:
            if name and __import__(name).__name__ == name:
                found.append(name)
        except Exception:
            pass
    sys.path[:] = path
    return found


def module_names() -> "list[str]":
    return list(getattr(sys, "builtin_module_names", None) or importable_names())


signature_of: "Callable[[Any, str], Any]" = globals().get("native_signature", declared_signature)
is_static: "Callable[[type], bool]" = globals().get(
    "native_is_static", has_static_flag if hasattr(type, "__flags__") else refuses_attributes)
native_names = globals().get("native_modules", module_names)()


def import_modules() -> None:
    """Imports every native module, and finds the Python modules that front private ones."""
    for name in native_names:
        if name not in ("builtins", "__main__"):
            try:
                module = sys.modules[name] = __import__(name)
            except ImportError as error:
                if "specular-extension" in str(getattr(error, "path", "")):
                    raise  # It is the module under test.
                continue
            dir(module)  # On MicroPython this loads what a package imports lazily.
            if not all(member.startswith("__") for member in module.__dict__):
                modules[name] = module
    private = [id(module) for name, module in modules.items() if name.startswith("_")]
    for name, module in list(sys.modules.items()):
        package = name.split(".")[0]
        values = getattr(module, "__dict__", {}).values()
        if not package.startswith("_") and any(id(value) in private for value in values):
            modules[package] = sys.modules[package]


def class_name(cls: type) -> str:
    module = getattr(cls, "__module__", None)
    is_plain = module == "builtins" or not isinstance(module, str)
    return cls.__name__ if is_plain else cls.__module__ + "." + cls.__name__


def remember(value: Any, name: str) -> None:
    names[id(value)] = name
    kept.append(value)


def remember_class(cls: type) -> None:
    if id(cls) not in names and getattr(cls, "__module__", None) != __name__:
        remember(cls, class_name(cls))
        for subclass in type.__subclasses__(cls) if hasattr(type, "__subclasses__") else ():
            remember_class(subclass)


def remember_all() -> None:
    def generator_function() -> "Iterator[None]":
        yield

    # MicroPython gives this type the name of what the function returns.
    remember(type(generator_function), "function")
    for name, module in modules.items():
        remember(module, "Module#" + name)
    for module in [builtins] + list(sys.modules.values()):
        for value in list(getattr(module, "__dict__", {}).values()):
            if isinstance(value, type):
                remember_class(value)


def built_in(cls: type) -> type:
    while id(cls) not in names and not is_static(cls):
        cls = cls.__bases__[0] if cls.__bases__ else object
    return cls


def name_of(cls: type) -> str:
    return names.get(id(cls)) or names.get(id(built_in(cls))) or class_name(built_in(cls))


def type_of(value: Any) -> str:
    cls = type(value)
    if cls is ModuleType:
        return names.get(id(value), "module")
    return "Class#" + name_of(value) if issubclass(cls, type) else name_of(cls)


def lineage(cls: type) -> "list[type]":
    if hasattr(cls, "__mro__"):
        return list(cls.__mro__)
    return [cls] + (lineage(cls.__bases__[0]) if cls.__bases__ else [])


def members(cls: type) -> "dict[str, tuple[type, Any]]":
    """By name, the class that defines each member, and the member."""
    found = {}
    for ancestor in reversed(lineage(cls)):
        for name, member in getattr(ancestor, "__dict__", {}).items():
            found[name] = (ancestor, member)
    return found


def call_line(kind: str, owner: str, holder: Any, name: str) -> str:
    try:
        least, most, parameters = signature_of(holder, name)
    except Exception:
        return "\t".join((kind, owner, name))
    return "\t".join([kind, owner, name, str(least), str(most)] + parameters)


def value_lines(kind: str, owner: str, holder: Any, chosen: "list[str]") -> "list[str]":
    """Hundreds of numbered constants would drown a module's functions, so only some are listed."""
    groups: "dict[str, list[str]]" = {}
    for name in chosen:
        value = getattr(holder, name)
        groups.setdefault(name if callable(value) else type_of(value), []).append(name)
    return ["\t".join((kind, owner, group[index])) for group in groups.values()
            for index in range(0, len(group), len(group) // CONSTANTS_OF_A_TYPE_MAX + 1)]


def is_public(name: str) -> bool:
    return not name.startswith("_")


def is_written_in_python(member: Any) -> bool:
    return hasattr(member, "__code__")


def is_class_method(member: Any) -> bool:
    return type(member).__name__ in CLASS_METHOD_TYPES


def is_own(module: Any, name: str) -> bool:
    """Of a Python module only its own functions count, which are the way to the native code."""
    # Not by its name, since _io calls itself io.
    if module is builtins or any(module is modules.get(native) for native in native_names):
        return name == "__import__" or not name.startswith("__")
    value = getattr(module, name)
    origin = str(getattr(value, "__module__", "")).split(".")[0]
    return is_public(name) and is_written_in_python(value) and origin == module.__name__


def module_lines(module: Any, owner: str, call_kind: str, value_kind: str) -> "list[str]":
    lines, values = [], []
    for name in sorted(dir(module)):
        value = getattr(module, name, ModuleType)
        if value is ModuleType or type(value) is ModuleType or not is_own(module, name):
            continue
        if callable(value) and not isinstance(value, type):
            lines.append(call_line(call_kind, owner, module, name))
        else:
            values.append(name)
    return lines + value_lines(value_kind, owner, module, values)


def is_writable(value: Any, name: str) -> bool:
    try:
        setattr(value, name, getattr(value, name))
    except Exception:
        return False
    return True


def instance_lines(value: Any) -> "list[str]":
    cls = built_in(type(value))
    defined = members(cls)
    # What MicroPython computes belongs to no class's dictionary.
    root = ([ancestor for ancestor in lineage(cls) if ancestor is not object] or [object])[-1]
    is_callable = callable(value) and cls is not object
    lines = ["call\t" + name_of(cls) + "\t__call__"] if is_callable else []
    for name in dir(cls) if hasattr(cls, "__mro__") or cls is not type(value) else dir(value):
        definer, member = defined.get(name, (root, None))
        owner = name_of(object if name == "__class__" else definer)
        if name in UNLISTED or is_class_method(member) or is_written_in_python(member):
            continue
        if callable(member) and not isinstance(member, type):
            lines.append(call_line("method", owner, value, name))
        elif is_public(name) or hasattr(type(member), "__set__") or name not in defined:
            lines.append("property\t" + owner + "\t" + name)
            lines += ["setter\t" + owner + "\t" + name] if is_writable(value, name) else []
    return lines


def class_lines(cls: type) -> "list[str]":
    owner = type_of(cls)
    constructor = "constructor\t" + owner + "\t__new__"
    text = getattr(cls, "__text_signature__", None)
    if isinstance(text, str):
        least, most, parameters = parse_signature(text)
        constructor = "\t".join([constructor, str(least), str(most)] + parameters)
    lines = [constructor]
    if hasattr(cls, "__new__"):
        lines.append("expression\t" + owner + "\t{0}.__new__({0})")
    for name, (definer, member) in members(cls).items():
        if is_class_method(member) and name != "__new__":
            lines.append(call_line("static_method", type_of(definer), cls, name))
    return lines


def recorder(name: str, answers: bool, answer: Any) -> "Callable[..., Any]":
    def record(*arguments: Any, **keywords: Any) -> Any:
        called.append(name)
        if not answers:
            raise TypeError("a probe does nothing")
        return answer
    return record


def record_attribute(probe: Any, name: str) -> None:
    called.append(name)
    raise AttributeError(name)


def make_probe_class() -> type:
    methods: "dict[str, Any]" = {"__getattr__": record_attribute}
    for word in list(SPECIAL_METHODS) + FAILING_METHODS.split():
        name = "__" + word + "__"
        methods[name] = recorder(name, word in SPECIAL_METHODS, SPECIAL_METHODS.get(word))
    return type("Probe", (), methods)


class Specular:
    probe = make_probe_class()

    @staticmethod
    def globals() -> str:
        lines = module_lines(builtins, "", "function", "global")
        lines = [line for line in lines if not line.endswith("\tSpecular")]
        return "\n".join(lines + ["module\t\t" + name for name in sorted(modules)])

    @staticmethod
    def types(listed: str, variables: "dict[str, Any]") -> str:
        """The variables come by name, since one that is unset could not be passed."""
        answer = ""
        for name in listed.split(", ") if listed else ():
            value = variables[name] if name in variables else getattr(builtins, name, None)
            answer += type_of(value) + "\n"
        return answer

    @staticmethod
    def describe(value: Any) -> str:
        if type(value) is ModuleType and id(value) in names:
            return "\n".join(module_lines(value, type_of(value), "static_method", "constant"))
        if issubclass(type(value), type):
            return "\n".join(class_lines(built_in(value)))
        return "\n".join(instance_lines(value))

    @staticmethod
    def state(value: Any) -> str:
        """Many objects print the same whatever they hold, but their properties or size differ."""
        parts = [value]
        for name, (_, member) in members(built_in(type(value))).items():
            try:
                if name == "__sizeof__":
                    parts.append(value.__sizeof__())
                elif is_public(name) and not callable(member) and not is_class_method(member):
                    parts.append(getattr(value, name))
            except Exception:
                pass
        return repr(parts)

    @staticmethod
    def hooks() -> str:
        answer = "\n".join(called)
        called.clear()
        return answer


import_modules()
remember_all()
setattr(builtins, "Specular", Specular)
