"""Python's generator, decimal context and arguments, as the program uses them. `state.rs` is the other half."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def set_arguments(arguments: object) -> None:
    vars(sys)["argv"] = arguments


def get_arguments() -> object:
    return sys.argv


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
    if program_context is None:
        program_context = decimal_module.getcontext() if is_program_thread else decimal_module.Context()
    offered_context = configured(program_context, precision, rounding, flags)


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
