"""Stands in for the files of the glue that are compiled only when they are needed. `glue.rs` runs this file."""

from __future__ import annotations

import _thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTS: dict[str, Any]


def defer(source: str, file_name: str, names: tuple[str, ...]) -> None:
    """Binds each name to a stub. The first call of any of them runs the source, which defines the true functions."""
    functions: dict[str, Any] = {}
    lock = _thread.RLock()

    def load() -> None:
        with lock:
            if not functions:
                exec(compile(source, file_name, "exec", dont_inherit=True), globals())  # noqa: S102
                functions.update({name: globals()[name] for name in names})

    def stub_of(name: str) -> Any:
        def stub(*arguments: object, **keywords: object) -> object:
            if not functions:
                load()
            return functions[name](*arguments, **keywords)

        return stub

    for name in names:
        globals()[name] = EXPORTS[name] = stub_of(name)  # noqa: F821
