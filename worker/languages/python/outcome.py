"""Records values in a form that CPython and MicroPython print alike.

A subclass may print itself as it likes, so only the built-in types are looked into.
"""

import builtins

try:
    from typing import Any
except ImportError:
    pass  # MicroPython does not evaluate annotations.


class SpecularOutcome:
    ITEMS_MAX, DEPTH_MAX, LETTERS_MAX = 64, 3, 200
    BRACKETS: "dict[Any, str]" = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", dict: "{}"}
    lines: "list[str]" = []
    turns = 0

    @classmethod
    def quote(cls, codes: "list[int]", size: int) -> str:
        letters = [chr(code) if 32 <= code < 127 and code not in (34, 63, 92)
                   else ("\\x%02x" if code < 256 else "\\U%08x") % code for code in codes]
        return '"' + "".join(letters) + '"' + ("...%d" % size if size > len(codes) else "")

    @classmethod
    def text(cls, value: "Any", depth: int) -> str:
        kind = type(value)
        if kind is int or kind is bool or value is None:
            return str(value) if kind is not int or -10 ** 99 < value < 10 ** 99 else hex(value)[2:]
        if kind is float:
            return "nan" if value != value else "%.16e" % value
        if kind is complex:
            # A part that is tiny beside the other is a rounding error of that one.
            real, imag = value.real, value.imag
            return "complex(%s, %s)" % (
                cls.text(0.0 if abs(real) < abs(imag) * 1e-15 < 1e300 else real, 0),
                cls.text(0.0 if abs(imag) < abs(real) * 1e-15 < 1e300 else imag, 0))
        if kind is str:
            return cls.quote([ord(letter) for letter in value[:cls.LETTERS_MAX]], len(value))
        if kind is bytes or kind is bytearray:
            return "b" + cls.quote(list(value[:cls.LETTERS_MAX]), len(value))
        if kind is range:
            return "range(%d, %d, %d)" % (value.start, value.stop, value.step)
        if kind not in cls.BRACKETS or depth == cls.DEPTH_MAX:
            return "?"
        if kind is list or kind is tuple:
            texts = [cls.text(item, depth + 1) for item in value[:cls.ITEMS_MAX]]
            texts += ["...%d" % len(value)] if len(value) > cls.ITEMS_MAX else []
        elif len(value) > cls.ITEMS_MAX:
            return "?"
        elif kind is dict:
            texts = sorted([cls.text(key, depth + 1) + ": " + cls.text(item, depth + 1)
                            for key, item in value.items()])
        else:
            texts = sorted([cls.text(item, depth + 1) for item in value])
        return cls.BRACKETS[kind][0] + ", ".join(texts) + cls.BRACKETS[kind][1]

    @classmethod
    def show(cls, value: "Any") -> str:
        try:
            kind = type(value).__name__
            if kind == "function" and hasattr(value, "__globals__"):
                kind = "closure"
            elif kind in ("module", "type"):
                kind = value.__name__
            return kind.replace(" ", "_") + " " + cls.text(value, 0)
        except Exception:
            return "object ?"

    @classmethod
    def note(cls, number: int, *values: "Any", **options: "Any") -> None:
        cls.turns = -number if number < 0 else cls.turns - (number == 0)
        if cls.turns <= 0:
            cls.lines.append(str(number))
            cls.lines.extend([cls.show(value) for value in values])

    @classmethod
    def trace(cls) -> str:
        lines, cls.lines, cls.turns = cls.lines, [], 0
        return "\n".join(lines)


setattr(builtins, "SpecularOutcome", SpecularOutcome)
