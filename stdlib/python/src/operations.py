"""What Catnip code asks of Python's objects, and how they convert. `glue.rs` runs this file."""

from __future__ import annotations

import _operator as operator
import builtins
import importlib
import os
import sys
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTS: dict[str, Any]
NATIVES: dict[str, Any]
pickle_loader: Any

# An extension module that imports another looks for it in the globals of its caller.
__builtins__ = builtins

ABSENT = object()
"""No value: what an iterator gives at its end, and the answer of an operation that declines."""

SHOWN_MEMBERS = 10
own_folders: list[str] = []


def start(first: tuple[str, ...], imported: tuple[str, ...], last: tuple[str, ...], arguments: tuple[str, ...]) -> None:
    """The folders are those of `SearchPath`."""
    own_folders.extend(dict.fromkeys(first + imported + last))
    library_end = next((at + 1 for at, folder in enumerate(sys.path) if folder.endswith("/lib-dynload")), len(sys.path))
    sys.path[:] = dict.fromkeys([*first, *sys.path[:library_end], *imported, *sys.path[library_end:], *last])
    sys.argv = list(arguments)


def finish() -> None:
    """Does the part of Python's exit that may call back, while the program's values are still there."""
    import atexit

    if "threading" in sys.modules:
        threading = sys.modules["threading"]
        # An ND worker may be what Python takes for its main thread. Before 3.13, it would be waited for.
        getattr(threading, "_shutdown_locks", set()).discard(getattr(threading.main_thread(), "_tstate_lock", None))
        threading._shutdown()
    atexit._run_exitfuncs()


def start_as_extension(folders: tuple[str, ...]) -> None:
    """For a program that Python imports. The host's own modules come first."""
    import atexit

    own_folders.extend(folder for folder in dict.fromkeys(folders) if folder not in sys.path)
    sys.path.extend(own_folders)
    atexit.register(NATIVES["finish"])  # noqa: F821


def set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def watch_environment() -> None:
    """Every change to `os.environ` or `os.environb` goes through one of two methods of their class."""

    def reporting(change: Any) -> Any:
        def method(self: object, key: str | bytes, *value: object) -> None:
            change(self, key, *value)
            name = os.fsdecode(key)
            NATIVES["record_variable"](name, os.environ.get(name))  # noqa: F821

        return method

    kind = type(os.environb)
    for name in "__setitem__", "__delitem__":
        setattr(kind, name, reporting(getattr(kind, name)))


def around_fork(before: Any, after: Any) -> None:
    os.register_at_fork(before=before, after_in_parent=after, after_in_child=after)


def set_digit_limit(limit: int) -> None:
    """The oldest Pythons have no limit."""
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(limit)


def watch_digit_limit() -> None:
    change: Any = getattr(sys, "set_int_max_str_digits", None)

    def set_int_max_str_digits(maxdigits: int) -> None:
        change(maxdigits)
        NATIVES["record_digit_limit"](sys.get_int_max_str_digits())  # noqa: F821

    if change:
        NATIVES["record_digit_limit"](sys.get_int_max_str_digits())  # noqa: F821
        sys.set_int_max_str_digits = set_int_max_str_digits


def export(module: ModuleType, exports: dict[str, object]) -> None:
    vars(module).update(exports, __all__=list(exports))
    pickle_loader.install(module)  # noqa: F821


def import_module(spec: str) -> ModuleType:
    module = importlib.import_module(spec)
    # Python takes any folder for a package, and Catnip does not.
    places = list(getattr(module, "__path__", ())) if getattr(module, "__file__", None) is None else []
    if places and all(os.path.dirname(place) in own_folders for place in places):
        raise ModuleNotFoundError(f"No module named '{spec}'", name=spec)
    return module


def select(module: ModuleType, name: str) -> object:
    """`from module import name`."""
    try:
        return getattr(module, name)
    except AttributeError:
        from importlib.util import find_spec

        spec = f"{module.__name__}.{name}"
        if not hasattr(module, "__path__") or find_spec(spec) is None:
            raise
    return importlib.import_module(spec)


def public_names(module: ModuleType) -> list[str]:
    return sorted(name for name in getattr(module, "__all__", None) or dir(module) if not name.startswith("_"))


def select_wild(module: ModuleType, name: str) -> object:
    is_listed = name in getattr(module, "__all__", (name,)) and not name.startswith("_")
    return getattr(module, name, ABSENT) if is_listed else ABSENT


def module_error(module: ModuleType, name: str, error: BaseException) -> BaseException:
    """What the language raises, when reading a module's attribute has raised `error`."""
    if isinstance(error, AttributeError):
        return AttributeError(f"Module '{module.__name__}' has no attribute '{name}'")
    return error


def module_repr(module: ModuleType) -> str:
    names = public_names(module)
    if len(names) > SHOWN_MEMBERS:
        names[SHOWN_MEMBERS:] = [f"... ({len(names)} total)"]
    return f"<ModuleNamespace '{module.__name__}' [{', '.join(names)}]>"


# A function gets a caller, whose frame `DataFrame.query`, `eval` and `warn` all look at. Its globals are not these.
# The first few each take one more argument, which is quicker than the last, which takes any.
CALLER_SOURCES = (
    "lambda _f: _f(), lambda _f, _1: _f(_1), lambda _f, _1, _2: _f(_1, _2), lambda _f, _1, _2, _3: _f(_1, _2, _3),"
    "lambda _f, /, *_arguments, **_keywords: _f(*_arguments, **_keywords)"
)
CALLERS = eval(compile(CALLER_SOURCES, "<catnip program>", "eval"), {"__name__": __name__})
call = CALLERS[-1]


def iterate(subject: Any) -> object:
    try:
        return iter(subject)
    except TypeError:
        return ABSENT


TREATMENTS = {
    "builtins.set": "set",
    "builtins.frozenset": "frozenset",
    "builtins.bytearray": "bytearray",
    "decimal.Decimal": "decimal",
    "builtins.type": "class",
    "builtins.method": "method",
    **dict.fromkeys(["numpy.float64", "numpy.str_"], "scalar"),
    **dict.fromkeys(["builtins.complex", "builtins.range", "builtins.slice"], "rebuilt"),
    **{f"datetime.{name}": "rebuilt" for name in ["date", "datetime", "time", "timedelta", "timezone"]},
    **{f"pathlib{part}.{name}": "rebuilt" for part in ["", "._local"] for name in ["PosixPath", "PurePosixPath"]},
}


SCALARS: dict[type, Any] = {
    int: int.__int__,
    float: float.__float__,
    str: str.__str__,
    bytes: lambda data: bytes.__getitem__(data, slice(None)),
}
"""The types whose subclasses serve wherever they do, and what gives the plain value of an object of one."""

OF_EQUALITY = [f"__{name}__" for name in ["eq", "ne", "lt", "le", "gt", "ge", "hash", "bool", "len"]]


def module_of(kind: type) -> str:
    """A class that `type` made where there was no `__name__` has none."""
    return str(getattr(kind, "__module__", ""))


def classify(kind: type) -> tuple[str, str, str, str]:
    """How objects of a type convert, its name, their `typeof`, and what they can do."""

    def has(method: str) -> bool:
        return any(vars(ancestor).get(method) is not None for ancestor in kind.__mro__)

    scalar = next((base for base in SCALARS if issubclass(kind, base)), None)
    usual = "derived" if scalar else "tuple" if issubclass(kind, tuple) else "kept"
    treatment = TREATMENTS.get(f"{module_of(kind)}.{kind.__qualname__}", usual)
    abilities = {
        "callable": has("__call__"),
        "iterator": has("__next__"),
        "iterable": has("__iter__") or has("__getitem__") and scalar not in (int, float),
        "sized": has("__len__"),
        "module": issubclass(kind, ModuleType),
        "exception": issubclass(kind, BaseException),
        "equals_base": treatment == "scalar"
        or scalar is not None
        and all(getattr(kind, name, None) is getattr(scalar, name, None) for name in OF_EQUALITY),
    }
    name = "ModuleNamespace" if abilities["module"] else kind.__name__
    bases = {int: "int", float: "float", str: "string", bytes: "bytes", list: "list", tuple: "tuple", dict: "dict", set: "set"}
    inherited = (word for base, word in bases.items() if issubclass(kind, base))
    type_of = next(inherited, "function" if abilities["callable"] else name.lower())
    return treatment, name, type_of, " ".join(ability for ability, is_had in abilities.items() if is_had)


def plain(subject: object) -> object:
    """The value of an object whose type derives from one of `SCALARS`, as that very type."""
    for base, convert in SCALARS.items():
        if issubclass(type(subject), base):
            return convert(subject)
    return subject


def stand_in(subject: Any) -> object:
    kind = type(subject)
    if module_of(kind) == "numpy" and kind.__name__ in ("bool", "bool_"):
        return bool(subject)
    if hasattr(kind, "__len__"):
        return None
    if hasattr(kind, "__index__"):
        return operator.index(subject)
    return float(subject) if hasattr(kind, "__float__") else None


def buffer(subject: Any) -> bytes | None:
    try:
        view = memoryview(subject)
    except TypeError:
        return None
    with view:
        return view.tobytes()


def recipe(subject: Any) -> tuple[object, ...]:
    """The module, the name and the arguments of the call that makes an equal Catnip value, or nothing."""
    kind = type(subject)
    module, name = kind.__module__.partition(".")[0], kind.__name__
    zone = getattr(subject, "tzinfo", None)
    if getattr(subject, "fold", 0) or (zone is not None and type(zone) is not sys.modules["datetime"].timezone):
        return ()
    if module == "pathlib":
        return module, name, (str(subject),)
    if name == "timezone":
        parts = subject.__getinitargs__()
        return (module, name, parts) if type(parts[0]) is sys.modules["datetime"].timedelta else ()
    if zone is not None and not recipe(zone):
        return ()
    return module, name, tuple(getattr(subject, part) for part in PARTS[name].split())


PARTS = {
    "complex": "real imag",
    "range": "start stop step",
    "slice": "start stop step",
    "date": "year month day",
    "datetime": "year month day hour minute second microsecond tzinfo",
    "time": "hour minute second microsecond tzinfo",
    "timedelta": "days seconds microseconds",
}
"""The attributes that are also the arguments of each constructor, on both sides."""


def contents(container: Any) -> tuple[object, ...]:
    """The items of a set, or each key of a dict and then its value."""
    if isinstance(container, dict):
        return tuple(part for pair in tuple(container.items()) for part in pair)
    return tuple(container)


def empty_dict(name: str, factory: Any) -> object:
    """An empty dict of the type that has this name in Catnip."""
    import collections

    name = name.rpartition(".")[2]
    return collections.defaultdict(factory) if name == "defaultdict" else getattr(collections, name, dict)()


def lasting_objects() -> list[object]:
    """Objects that are surely in use: the modules and their variables."""
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    return [globals(), *modules, *map(vars, modules)]


def borrowing_types() -> tuple[type, ...]:
    """From 3.14 on, a frame may have an uncounted reference to the value of one of its variables."""
    from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType

    return (AsyncGeneratorType, CoroutineType, FrameType, GeneratorType) if sys.version_info >= (3, 14) else ()


EXPORTS.update(  # noqa: F821
    {name: getattr(builtins, name) for name in ["abs", "bool", "delattr", "dir", "divmod", "float"]},
    **{name: getattr(builtins, name) for name in ["getattr", "hash", "int", "isinstance", "issubclass", "len"]},
    **{name: getattr(builtins, name) for name in ["next", "pow", "reversed", "round", "setattr", "vars"]},
    **{name: getattr(operator, name) for name in ["contains", "getitem", "invert", "neg", "pos", "setitem"]},
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv},
    **{"%": operator.mod, "**": operator.pow, "&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"ABSENT": ABSENT, "NAN": float("nan"), "CALLERS": CALLERS, "call": call, "import": import_module, "iter": iterate},
    **{each.__name__: each for each in [start, finish, select, select_wild, module_error, module_repr]},
    **{each.__name__: each for each in [public_names, start_as_extension, export]},
    **{each.__name__: each for each in [set_variable, watch_environment, buffer]},
    **{each.__name__: each for each in [around_fork, set_digit_limit, watch_digit_limit]},
    **{each.__name__: each for each in [classify, plain, stand_in, recipe, contents, empty_dict]},
    **{each.__name__: each for each in [lasting_objects, borrowing_types]},
    union_of=lambda *members: importlib.import_module("functools").reduce(operator.or_, members),
    module_of=module_of,
    str=lambda subject: plain(str(subject)),
    repr=lambda subject: plain(repr(subject)),
    format=lambda subject, spec: plain(format(subject, spec)),
    member=lambda module, name: select(importlib.import_module(module), name),
    is_mapping=lambda subject: isinstance(subject, importlib.import_module("collections.abc").Mapping),
    int_from_bytes=lambda data: int.from_bytes(data, "little", signed=True),
    int_to_bytes=lambda number: number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True),
)
