"""Tells functions apart as frameworks and caches do."""

import inspect
import weakref
from typing import Any

registered: list[str] = []


def register(function: Any) -> Any:
    registered.append(function.__name__)
    return function


def place(function: Any) -> str:
    return f"{function.__module__}:{function.__qualname__}"


def have_one_body(first: Any, second: Any) -> bool:
    return bool(first.__code__.co_consts == second.__code__.co_consts)


def signature(function: Any) -> str:
    return str(inspect.signature(function))


def examine_method(first: Any, second: Any) -> tuple[object, ...]:
    return inspect.ismethod(first), first == second, first.__name__, first.__self__


def weak_method(subject: Any, name: str) -> Any:
    return weakref.WeakMethod(getattr(subject, name))
