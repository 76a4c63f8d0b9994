"""Makes, raises and examines exceptions."""

import pickle
from typing import Any


def caught(function: Any, *names: str) -> list[object]:
    try:
        function()
    except BaseException as error:  # noqa: BLE001
        return [type(error).__name__, *(getattr(error, name) for name in names)]
    return []


def reloaded(function: Any) -> tuple[object, ...]:
    try:
        function()
    except Exception as error:  # noqa: BLE001
        again = pickle.loads(pickle.dumps(error))
        return type(again) is type(error), str(again), vars(again) == vars(error)
    return ()


def make(kind: Any, arguments: Any, keywords: Any) -> Any:
    return kind(*arguments, **keywords)


def throw(error: Any) -> None:
    raise error


def handle(error: Any, kind: Any) -> tuple[object, ...]:
    try:
        raise error from KeyError("cause")
    except kind as same:
        same.code += 1
        return same is error, str(same), same.args, same.advice(), repr(same.__cause__)


class ValueError(Exception):
    """It has only the name of the builtin."""
