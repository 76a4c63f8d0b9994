"""The hashes of Python's objects in the program's dicts and sets, where they must meet equal values of Catnip's."""

from __future__ import annotations

import sys
from types import FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

NATIVES: dict[str, Any]

# ruff: noqa: F821


def microseconds(delta: Any) -> Any:
    return (delta.days * 86400 + delta.seconds) * 1_000_000 + delta.microseconds


def moment_key(moment: Any) -> object:
    """As in Python, the fold has no part in the hash."""
    datetime = sys.modules["datetime"].datetime
    wall = datetime.combine(datetime.date(moment), datetime.time(moment)).replace(fold=0)
    offset = wall.replace(tzinfo=moment.tzinfo).utcoffset()
    return (microseconds(wall - datetime(1970, 1, 1)) - (microseconds(offset) if offset else 0),)


def time_key(clock: Any) -> object:
    module = sys.modules["datetime"]
    wall = module.datetime.combine(module.date(1900, 1, 1), clock, None)
    offset = clock.replace(fold=0).utcoffset()
    return moment_key(wall.replace(tzinfo=module.timezone(offset)) if offset else wall)


def path_key(path: Any) -> object:
    """Windows paths are equal whatever their case, and Catnip has none."""
    is_windows = isinstance(path, sys.modules["pathlib"].PureWindowsPath)
    return hash(path) if is_windows else NATIVES["hash_of_path"](str(path))


def numpy_key(scalar: Any) -> object:
    """From numpy 2.2 on, one that equals a `datetime` hashes as that does."""
    item = scalar.astype("datetime64[us]").item()
    return moment_key(item) if hasattr(item, "tzinfo") and hash(item) == hash(scalar) else hash(scalar)


HASH_KEYS: dict[str, Callable[[Any], object]] = {
    "builtins.str": str.__str__,
    "builtins.bytes": lambda data: bytes(memoryview(data)),
    "builtins.memoryview": lambda view: (hash(view), view.tobytes())[1],
    "builtins.tuple": lambda items: tuple(tuple.__iter__(items)),
    "builtins.frozenset": lambda items: frozenset(frozenset.__iter__(items)),
    "collections.UserString": lambda text: str.__str__(text.data),
    "datetime.datetime": moment_key,
    "datetime.date": lambda date: (date.toordinal(),),
    "datetime.time": time_key,
    "pathlib.PurePath": path_key,
    "numpy.datetime64": numpy_key,
}
"""By class, what gives a value that Catnip hashes as it does its own equal of an instance. Numbers and durations hash
alike on both sides as they are."""

hash_keys: dict[type, Callable[[Any], object]] = {}
MOST_HASH_KEYS = 1024


def find_hash_key(kind: Any) -> Callable[[Any], object]:
    for ancestor in kind.__mro__:
        key = HASH_KEYS.get(f"{getattr(ancestor, '__module__', '').partition('.')[0]}.{ancestor.__name__}")
        if key is None or kind.__hash__ is None:
            continue
        if kind.__hash__ is ancestor.__hash__ or kind.__eq__ is ancestor.__eq__:
            return key
        # Python code that defines both has an equality of its own. A compiled class only refines its ancestor's.
        return hash if isinstance(kind.__hash__, FunctionType) else where_alike(ancestor, key)
    return hash


def where_alike(ancestor: Any, key: Callable[[Any], object]) -> Callable[[Any], object]:
    """Uses `key` for the instances that hash as their ancestor's do, such as a `Timestamp` without nanoseconds."""
    return lambda subject: key(subject) if hash(subject) == ancestor.__hash__(subject) else hash(subject)


def hash_key(subject: Any) -> object:
    """The hash of `subject`, or a value to hash in its place."""
    kind = type(subject)
    key = hash_keys.get(kind)
    if key is None:
        if len(hash_keys) >= MOST_HASH_KEYS:
            hash_keys.clear()
        key = hash_keys[kind] = find_hash_key(kind)
    return key(subject)
