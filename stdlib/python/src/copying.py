"""What Python's `copy` does with Catnip's values. They stay Catnip's, and share its memo."""

from __future__ import annotations

import copy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

StructClass: type
native: Any
duplicate_of: Callable[[object], Any]
reduce_adapter: Callable[[object], Any]

# ruff: noqa: F821


def copy_proxy(subject: Any) -> Any:
    kind: Any = type(subject)
    if isinstance(kind, StructClass):
        return native.shallow_copy(subject)
    if callable(subject) or native.variant_place(subject) or native.type_place(subject):
        return subject
    if "__copy__" in dir(subject) or kind._type_name in ("collections.deque", "ChainMap", "types.SimpleNamespace"):
        return native.getattr(subject, "__copy__")()
    if reduction := reduce_adapter(subject):
        return copy._reconstruct(subject, None, *reduction)  # type: ignore[attr-defined]
    made = None if hasattr(kind, "__enter__") else duplicate_of(subject)
    if made is None:
        raise TypeError(f"cannot pickle '{kind._type_name}' object")
    return made


def deepcopy_proxy(subject: Any, memo: dict[int, object]) -> Any:
    """The shallow copy comes first, so that it has its hash if a cycle makes it a key."""
    kind: Any = type(subject)
    if kind._type_name == "functools.partial" or hasattr(kind, "__next__") and not hasattr(kind, "__enter__"):
        return copy._reconstruct(subject, memo, *subject.__reduce__())  # type: ignore[attr-defined]
    made = memo[id(subject)] = copy_proxy(subject)
    if isinstance(kind, StructClass):
        for name in kind.__match_args__:  # type: ignore[attr-defined]
            native.restore_field(made, name, copy.deepcopy(native.getattr(subject, name), memo))
    elif kind._type_name == "collections.deque":
        made.clear()
        made.extend([copy.deepcopy(item, memo) for item in subject])
    elif kind._type_name == "ChainMap":
        made.maps[:] = [copy.deepcopy(each, memo) for each in subject.maps]
    elif kind._type_name == "types.SimpleNamespace":
        made.__dict__.update({name: copy.deepcopy(value, memo) for name, value in subject.__dict__.items()})
    return made
