"""State that Python's modules share with the library's. `glue.rs` runs this file, and `state.rs` is its other half."""

from __future__ import annotations

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EXPORTS: dict[str, Any]
NATIVES: dict[str, Any]

# ruff: noqa: F821


class ImportWatcher:
    """A finder that finds nothing itself, and acts as soon as a module has run, before its importer can use it."""

    def __init__(self) -> None:
        self.catnip_actions: dict[str, Callable[[], object]] = {}

    def watch(self, name: str, action: Callable[[], object]) -> None:
        if name in sys.modules:
            __import__(name)  # Another thread may still be running it.
            action()
            return
        self.catnip_actions[name] = action
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.catnip_actions:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = WatchedLoader(spec.loader, lambda: self.catnip_actions.pop(name, bool)())
                return spec
        return None


class WatchedLoader:
    def __init__(self, loader: Any, action: Callable[[], object]) -> None:
        self.loader, self.action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.action()


import_watcher = ImportWatcher()


def share_state(decimal_imported: Callable[[], object]) -> None:
    read_zone = time.tzset

    def tzset() -> None:
        read_zone()
        NATIVES["zone_changed"]()

    time.tzset = tzset
    import_watcher.watch("decimal", decimal_imported)


def watch_random() -> None:
    # Another module for Python has a generator too. Only Python's can serve both.
    if any("random" in getattr(finder, "catnip_actions", ()) for finder in sys.meta_path):
        __import__("random")
    import_watcher.watch("random", NATIVES["random_imported"])


def python_generator(is_hidden: bool, state: tuple[Any, ...] | None) -> object:
    random = __import__("random")
    generator = random._inst if is_hidden else random.Random()
    if state is not None:
        generator.setstate(state)
    return generator


def twister_of(generator: Any) -> tuple[type, tuple[int, ...]]:
    kind = sys.modules["_random"].Random
    return kind, kind.getstate(generator)


def swap_spare_gauss(generator: Any, spare: float | None) -> float | None:
    before: float | None = generator.gauss_next
    generator.gauss_next = spare
    return before


CONDITIONS = "Inexact Rounded FloatOperation Clamped Subnormal Underflow Overflow DivisionByZero InvalidOperation"
"""In the order of their bits in the runtime."""
DEFAULT_PRECISION, DEFAULT_ROUNDING = 28, "ROUND_HALF_EVEN"

decimal_module: Any = None
program_context: Any = None
"""What the program's own context has become."""
offered_context: Any = None
"""The context of the thread that started the latest broadcast, which its workers use."""


def configured(context: Any, precision: int, rounding: str, flags: int) -> Any:
    """A default setting is left as it is, since the host or another module for Python may have chosen it."""
    if precision != DEFAULT_PRECISION:
        context.prec = precision
    if rounding != DEFAULT_ROUNDING:
        context.rounding = rounding
    for bit, name in enumerate(CONDITIONS.split()):
        if flags >> bit & 1:
            context.flags[getattr(decimal_module, name)] = True
    return context


def take_program_context(is_program_thread: bool, precision: int, rounding: str, flags: int) -> None:
    global decimal_module, program_context, offered_context
    decimal_module = sys.modules["decimal"]
    context = decimal_module.getcontext() if is_program_thread else decimal_module.Context()
    program_context = offered_context = configured(context, precision, rounding, flags)


def python_context(is_current: bool, precision: int, rounding: str, flags: int) -> object:
    decimal = __import__("decimal")
    if is_current:
        return program_context
    return configured(decimal.Context(precision, rounding), precision, rounding, flags)


def offer_context() -> None:
    global offered_context
    offered_context = decimal_module.getcontext()


def adopt_context(is_worker: bool) -> None:
    decimal_module.setcontext(offered_context if is_worker else program_context)


def context_settings() -> tuple[str, int, int, int, int]:
    """The rounding, the precision, `Emax`, the usual conditions that would change nothing, and whether that is all."""
    decimal = decimal_module
    context = decimal.getcontext()
    flags, traps, largest = context.flags, context.traps, context.Emax
    quiet = (
        (flags[decimal.Inexact] and not traps[decimal.Inexact])
        | (flags[decimal.Rounded] and not traps[decimal.Rounded]) << 1
        | (flags[decimal.FloatOperation] and not traps[decimal.FloatOperation]) << 2
    )
    return context.rounding, context.prec, largest, quiet, int(context.Emin == -largest and not context.clamp)


EXPORTS.update(
    {each.__name__: each for each in [share_state, watch_random, python_generator, twister_of, swap_spare_gauss]},
    **{each.__name__: each for each in [take_program_context, python_context, offer_context, adopt_context]},
    context_settings=context_settings,
)
