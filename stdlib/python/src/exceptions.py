"""Exceptions, in both directions. `glue.rs` runs this file."""

from __future__ import annotations

import builtins
import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTS: dict[str, Any]

MOST_FRAMES = 40
LIBRARY_CLASSES = {
    "JSONDecodeError": "json.JSONDecodeError",
    "PatternError": "re.error",
    "StatisticsError": "statistics.StatisticsError",
    "UnsupportedOperation": "io.UnsupportedOperation",
}
exception_classes: dict[str, type[BaseException]] = {}


class CatnipTraceback(Exception):
    """The cause of an exception that Catnip code raised: it shows the calls on that side."""


class ErrorClass(type):
    """The class of an exception that only Catnip has. It is pickled by its `_lineage`."""


def describe(error: BaseException) -> tuple[str, str, str, int | None]:
    """The names of its class and ancestors, its message, its traceback, and its exit status if it is an exit."""
    if isinstance(error, SystemExit):
        code = error.code
        return ("", "", "", (code or 0) % 256) if code is None or isinstance(code, int) else ("", shown(code), "", 1)
    ancestors = [kind for kind in type(error).__mro__ if issubclass(kind, BaseException) and kind is not BaseException]
    names = dict.fromkeys(kind.__name__ for kind in ancestors or [BaseException])
    lines = []
    entry = error.__traceback__
    while entry:
        code_object = entry.tb_frame.f_code
        if not code_object.co_filename.startswith(("<catnip ", "<frozen importlib")):
            lines.append(f'  File "{code_object.co_filename}", line {entry.tb_lineno}, in {code_object.co_name}\n')
        entry = entry.tb_next
    if isinstance(error.__cause__, CatnipTraceback):
        lines += [line for line in str(error.__cause__).splitlines(keepends=True) if line.startswith("  ")]
    return "\n".join(names), shown(error), shown("".join(lines[-MOST_FRAMES:])), None


def shown(subject: object) -> str:
    try:
        return str(subject)
    except Exception:  # noqa: BLE001
        return "<exception str() failed>"


def python_class(names: tuple[str, ...]) -> type[BaseException] | None:
    """Python's own class for one of Catnip's, if there is one."""
    name = names[0]
    path = f"decimal.{name}" if "DecimalException" in names else LIBRARY_CLASSES.get(name)
    if path:
        module, _, name = path.partition(".")
    found = getattr(importlib.import_module(module) if path else builtins, name, None)
    return found if isinstance(found, type) and issubclass(found, (Exception, KeyboardInterrupt)) else None


def exception_class(names: tuple[str, ...]) -> type[BaseException]:
    """The class of these names: its own, then those of its ancestors. As in handlers, the name is its identity."""
    ancestors = [python_class(names[at:]) or exception_class(names[at:]) for at in range(1, len(names))]
    for known in python_class(names), exception_classes.get(names[0]):
        if known is not None and all(issubclass(known, ancestor) for ancestor in ancestors):
            return known
    bases = [base for base in ancestors if not any(issubclass(it, base) and it is not base for it in ancestors)]
    members = {"__module__": __name__, "_lineage": names}
    made: Any = ErrorClass(names[0], tuple(dict.fromkeys(bases)) or (Exception,), members)
    exception_classes[names[0]] = made
    return made


plain_subclasses: dict[type[BaseException], type[BaseException]] = {}


def exception(names: tuple[str, ...], arguments: tuple[object, ...]) -> BaseException:
    kind = exception_class(names)
    try:
        return kind(*arguments)
    except TypeError:
        # Its constructor wants more than a Catnip error has, as that of `UnicodeDecodeError` does.
        if kind not in plain_subclasses:
            members = {"__init__": Exception.__init__, "__str__": Exception.__str__, "__module__": kind.__module__}
            form_of = EXPORTS["form_of"]  # noqa: F821
            members["__reduce__"] = lambda self: (*form_of("exception", names, self.args), vars(self))
            plain_subclasses[kind] = type(kind.__name__, (kind,), members)
        return plain_subclasses[kind](*arguments)


class Key(str):
    """A key of which only the `repr` is known."""

    def __repr__(self) -> str:
        return str.__str__(self)

    def __reduce__(self) -> Any:
        return EXPORTS["form_of"]("key", repr(self))  # noqa: F821


def key_of(text: str) -> object:
    import ast

    try:
        key = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return Key(text)
    return key if repr(key) == text else Key(text)


def raised(names: tuple[str, ...], message: str, trace: str, unconverted: tuple[Any, ...] | None) -> BaseException:
    """The exception whose `str` is the message of a Catnip error."""
    error = exception(names, ((key_of(message) if "KeyError" in names else message),) if message else ())
    number, _, _ = message.removeprefix("[Errno ").partition("]")
    if isinstance(error, OSError) and number.isdecimal():
        error.errno = int(number)
    if unconverted and isinstance(error, (UnicodeDecodeError, UnicodeEncodeError)):
        error.encoding, error.object, error.start, error.end, error.reason = unconverted
    if trace:
        error.__cause__ = CatnipTraceback("\n" + trace.rstrip())
    return error


def set_field(error: BaseException, name: str, value: object) -> None:
    """A field that is named like an attribute of the class, and does not suit that, is left out."""
    try:
        setattr(error, name, value)
    except (AttributeError, TypeError):
        return


EXPORTS.update(  # noqa: F821
    {each.__name__: each for each in [describe, exception_class, exception, raised, set_field]},
    is_exception_name=lambda name: python_class((name,)) is not None,
    exit_exception=lambda status, message: SystemExit(message or status),
    exit=lambda error, manager: manager.__exit__(type(error), error, error.__traceback__),
)
