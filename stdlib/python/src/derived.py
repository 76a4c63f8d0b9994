"""Python's classes that Catnip has too, and the objects of their subclasses."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTS: dict[str, Any]

# ruff: noqa: F821

SHARED_CLASSES = {
    "builtins": "object bool int float complex str bytes bytearray frozenset range slice",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "pathlib": "PosixPath PurePosixPath",
}
"""By module, the classes whose instances convert, so that Catnip's class can do all that Python's does."""


def shared_class(kind: type) -> tuple[str, ...]:
    """The module and the name by which Catnip may know a class, or nothing."""
    module, name = EXPORTS["module_of"](kind).partition(".")[0], kind.__name__
    is_shared = issubclass(kind, BaseException) or name in SHARED_CLASSES.get(module, "").split()
    is_standard = (
        module in sys.stdlib_module_names and getattr(sys.modules.get(module), "__dict__", {}).get(name) is kind
    )
    return (module, name) if is_shared and is_standard else ()


def dump_derived(subject: Any) -> bytes:
    """For the result of a process worker. A class that has no name to be imported by goes as its address."""
    import pickle

    try:
        return pickle.dumps((None, subject))
    except (pickle.PicklingError, AttributeError):
        kind = type(subject)
        attributes = None if hasattr(subject, "_value_") else getattr(subject, "__dict__", {})
        return pickle.dumps(((id(kind), kind.__qualname__), (EXPORTS["plain"](subject), attributes)))


def load_derived(data: bytes) -> object:
    """The worker is a fork, so a class that this process had by then has the same address. Any other is lost."""
    import pickle

    wanted, contents = pickle.loads(data)
    if wanted is None:
        return contents
    value, attributes = contents
    base = type(value)
    kinds = [base]
    for kind in kinds:
        if (id(kind), kind.__qualname__) == wanted:
            made = kind(value) if attributes is None else base.__new__(kind, value)
            getattr(made, "__dict__", {}).update(attributes or {})
            return made
        kinds += type.__subclasses__(kind)
    return value
