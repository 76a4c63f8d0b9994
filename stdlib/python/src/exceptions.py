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
    """The class of an exception that only Catnip has. It is pickled by its `_lineage`. If a struct type has crossed as
    this class, `_struct` is the class of its instances."""

    def __call__(cls, /, *arguments: object, **keywords: object) -> Any:
        struct = vars(cls).get("_struct")
        # Python's code takes for granted that it can raise any class, with a message or without.
        is_unfit_message = struct and len(arguments) <= 1 and not keywords and len(arguments) not in struct._arities
        make = super().__call__ if struct is None or is_unfit_message else struct
        return make(*arguments, **keywords)


def reduce_error(error: BaseException) -> Any:
    """The arguments of a raised struct are only its message, from which its class could not make it again."""
    lineage = vars(type(error)).get("_lineage")
    made = EXPORTS["form_of"]("exception", lineage, error.args) if lineage else (type(error), error.args)  # noqa: F821
    return *made, vars(error)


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
    members = {"__module__": __name__, "_lineage": names, "__reduce__": reduce_error}
    made: Any = ErrorClass(names[0], tuple(dict.fromkeys(bases)) or (Exception,), members)
    exception_classes[names[0]] = made
    return made


plain_subclasses: dict[type[BaseException], type[BaseException]] = {}


def exception(names: tuple[str, ...], arguments: tuple[object, ...]) -> BaseException:
    kind = exception_class(names)
    try:
        return type.__call__(kind, *arguments)
    except TypeError:
        # Its constructor wants more than a Catnip error has, as that of `UnicodeDecodeError` does.
        if kind not in plain_subclasses:
            members = {"__init__": Exception.__init__, "__str__": Exception.__str__, "__module__": kind.__module__}
            form_of = EXPORTS["form_of"]  # noqa: F821
            members["__reduce__"] = lambda self: (*form_of("exception", names, self.args), vars(self))
            plain_subclasses[kind] = type(kind.__name__, (kind,), members)
        return type.__call__(plain_subclasses[kind], *arguments)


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


def file_names(shown: str) -> tuple[object, ...]:
    """The last arguments of an `OSError` whose message ends with `shown`: one `repr`, or two with an arrow between."""
    import ast

    parts = shown.split(" -> ")
    for count in range(len(parts), 0, -1):
        first, second = " -> ".join(parts[:count]), " -> ".join(parts[count:])
        try:
            return ast.literal_eval(first), None, ast.literal_eval(second or "None")
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            continue
    return ()


def system_arguments(message: str) -> tuple[object, ...]:
    """Those of an `OSError`. Its message has them all, so a program without Python keeps nothing more."""
    number, _, rest = message.removeprefix("[Errno ").partition("] ")
    reason, _, files = rest.partition(": ")
    return (int(number), reason, *(file_names(files) if files else ())) if number.isdecimal() else ()


def raised(names: tuple[str, ...], message: str, details: dict[str, object]) -> BaseException:
    """The exception whose `str` is the message of a Catnip error."""
    arguments = system_arguments(message) if "OSError" in names else tuple(details.values())
    if arguments and str(error := exception(names, arguments)) == message:
        return error
    # The message differs from Python's, as a position in a file does.
    error = exception(names, ((key_of(message) if "KeyError" in names else message),) if message else ())
    for name, detail in details.items():
        set_field(error, name, detail)
    if arguments and isinstance(error, OSError):
        set_field(error, "errno", arguments[0])
    return error


def add_trace(error: BaseException, trace: str) -> None:
    error.__cause__ = CatnipTraceback("\n" + trace.rstrip())


def exit_exception(status: int, message: str, details: dict[str, object]) -> SystemExit:
    code = details.get("code", message or status)
    return SystemExit() if code is None else SystemExit(code)


def set_field(error: BaseException, name: str, value: object) -> None:
    """A field that is named like an attribute of the class, and does not suit that, is left out."""
    try:
        setattr(error, name, value)
    except (AttributeError, TypeError):
        return


EXPORTS.update(  # noqa: F821
    {each.__name__: each for each in [describe, exception_class, exception, raised, add_trace, exit_exception, set_field]},
    is_exception_name=lambda name: python_class((name,)) is not None,
    exit=lambda error, manager: manager.__exit__(type(error), error, error.__traceback__),
)
