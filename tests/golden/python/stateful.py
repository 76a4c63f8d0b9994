"""Python code that uses the state of its library. It imports `random` and `decimal` only when it is asked to."""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Callable
from typing import Any

STDIN = sys.stdin


def module(name: str) -> Any:
    return importlib.import_module(name)


def is_loaded(name: str) -> bool:
    return name in sys.modules


def imported_draw() -> Callable[[], float]:
    from random import random

    return random


def divide(dividend: int, divisor: int) -> str:
    return str(module("decimal").Decimal(dividend) / divisor)


def with_precision(precision: int, function: Callable[[], object]) -> object:
    with module("decimal").localcontext() as context:
        context.prec = precision
        return function()


def raised_flags() -> list[str]:
    return sorted(flag.__name__ for flag, is_raised in module("decimal").getcontext().flags.items() if is_raised)


def on_threads(*functions: Callable[[], object]) -> list[object]:
    results: list[object] = [None] * len(functions)

    def run(at: int) -> None:
        results[at] = functions[at]()

    threads = [threading.Thread(target=run, args=(at,)) for at in range(len(functions))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return results


def draws(count: int) -> list[float]:
    draw = imported_draw()
    return [draw() for _ in range(count)]


def attempt(function: Callable[[], object]) -> object:
    try:
        return function()
    except ArithmeticError as error:
        return type(error).__name__
