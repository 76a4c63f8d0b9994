"""Stands in for the files and modules that the glue loads only when they are needed. `glue.rs` runs this file."""

from __future__ import annotations

import _thread
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTS: dict[str, Any]

# ruff: noqa: F821
BYTECODE: dict[int, Any] = {}
"""Where `fetch` leaves the code of a file, by its number."""


def defer(number: int, fetch: Any, source: str, file_name: str, names: tuple[str, ...]) -> None:
    """Binds each name to a stub. The first call of any of them runs the source, which defines the true functions."""
    functions: dict[str, Any] = {}
    # By process, since a fork may come while another thread has the lock.
    locks: dict[int, Any] = {}

    def load() -> None:
        with locks.setdefault(os.getpid(), _thread.RLock()):
            if not functions:
                code = BYTECODE.pop(number) if fetch(number) else compile(source, file_name, "exec", dont_inherit=True)
                exec(code, globals())  # noqa: S102
                functions.update({name: globals()[name] for name in names})

    def stub_of(name: str) -> Any:
        def stub(*arguments: object, **keywords: object) -> object:
            if not functions:
                load()
            return functions[name](*arguments, **keywords)

        return stub

    for name in names:
        globals()[name] = EXPORTS[name] = stub_of(name)


def cached(function: Any) -> Any:
    """`functools.lru_cache` for a global function. It imports that module only at the first call."""

    def stub(*arguments: object) -> object:
        if globals()[function.__name__] is stub:
            from functools import lru_cache

            globals()[function.__name__] = lru_cache(maxsize=256)(function)
        return globals()[function.__name__](*arguments)

    return stub


EXPORTS["BYTECODE"] = BYTECODE
