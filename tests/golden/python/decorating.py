"""Treats Catnip's functions as decorators and frameworks do."""

import functools
import inspect
import weakref
from typing import Any


def tag(function: Any, label: str) -> Any:
    function.tag = label
    return function


def describe(function: Any) -> tuple[object, ...]:
    return function.__name__, function.__doc__, dict(vars(function)), inspect.isfunction(function)


def signature(function: Any) -> str:
    return str(inspect.signature(function))


def logged(function: Any) -> Any:
    @functools.wraps(function)
    def wrapper(*arguments: object) -> object:
        return "logged", function(*arguments)

    return wrapper


def call_with_defaults(function: Any, *arguments: object) -> object:
    bound = inspect.signature(function).bind(*arguments)
    bound.apply_defaults()
    return function(*bound.args, **bound.kwargs)


def is_weakly_held(function: Any) -> bool:
    return weakref.ref(function)() is function


def make_class(members: dict[str, object]) -> type:
    return type("Made", (), members)
