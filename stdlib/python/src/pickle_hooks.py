"""Where `pickle`, `multiprocessing` and `inspect` meet the bridge. `glue.rs` runs this file; the work is in
`pickling.py`, `pools.py` and `functions.py`."""

from __future__ import annotations

import sys
from types import BuiltinFunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EXPORTS: dict[str, Any]
StructClass: type
ErrorClass: type
StructErrorClass: type
import_watcher: Any
load_pickled: Callable[..., object]
reduce_class: Callable[..., Any]
reduce_builtin: Callable[..., Any]
adapt_multiprocessing: Callable[[], None]
adapt_cloudpickle: Callable[[str], None]
adapt_loky: Callable[[str], None]
adapt_inspect: Callable[[], None]

# ruff: noqa: F821


class Loader:
    """The one global that pickles of Catnip's values name. It is no function, which `cloudpickle` would copy."""

    NAME = "_catnip_load"

    def __call__(self, form: str, *parts: object) -> object:
        return load_pickled(form, *parts)

    def __reduce__(self) -> str:
        return self.NAME

    def install(self, module: Any) -> None:
        self.__module__, self.__name__ = module.__name__, self.NAME
        setattr(module, self.NAME, self)


pickle_loader = Loader()


def register_reducers() -> None:
    """`pickle` asks neither a class nor a built-in function how to save it."""
    table = sys.modules["copyreg"].dispatch_table
    table[StructClass] = table[ErrorClass] = table[StructErrorClass] = lambda kind: reduce_class(kind)
    # Another module that Catnip has built may have registered its own.
    others = table.get(BuiltinFunctionType, BuiltinFunctionType.__reduce__)
    table[BuiltinFunctionType] = lambda it: (it.__module__ == __name__ and reduce_builtin(it)) or others(it)


def prepare_pickling(is_embedded: bool) -> None:
    import_watcher.watch("copyreg", register_reducers)
    import_watcher.watch("inspect", lambda: adapt_inspect())
    for name in "cloudpickle", "joblib.externals.cloudpickle":
        import_watcher.watch(name, lambda name=name: adapt_cloudpickle(name))
    if is_embedded:
        pickle_loader.install(sys.modules["__main__"])
        import_watcher.watch("multiprocessing.context", lambda: adapt_multiprocessing())
        for name in "loky.backend.process", "joblib.externals.loky.backend.process":
            import_watcher.watch(name, lambda name=name: adapt_loky(name))


EXPORTS.update(prepare_pickling=prepare_pickling)
