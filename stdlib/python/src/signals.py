"""Python's half of sharing signals with Catnip. `glue.rs` runs this file."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTS: dict[str, Any]

# The runtime's `Disposition`.
DEFAULT, IGNORE, INTERRUPT, FOREIGN = 0, 1, 2, 4
ENDING_SIGNALS = _signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP


def share_signals(is_program: bool, follow: Any, claim_interrupt: Any, interrupt_again: Any, terminate: Any) -> None:
    """Has the runtime follow each change of a handler. In a program, two defaults are replaced by stand-ins."""
    install, installed = _signal.signal, _signal.getsignal

    def interrupt(number: int, frame: object) -> None:
        if claim_interrupt():
            raise KeyboardInterrupt

    def save_and_end(number: int, frame: object) -> None:
        terminate(number)

    def shown(handler: Any) -> Any:
        if handler is interrupt:
            return _signal.default_int_handler
        return _signal.SIG_DFL if handler is save_and_end else handler

    def signal(number: int, handler: Any, /) -> Any:
        is_default = type(handler) is int and handler == _signal.SIG_DFL
        disposition = FOREIGN if callable(handler) else DEFAULT if is_default else IGNORE
        if is_program and handler is _signal.default_int_handler:
            handler, disposition = interrupt, INTERRUPT
        elif is_program and is_default and number in ENDING_SIGNALS:
            handler = save_and_end
        before = install(number, handler)
        if is_program or disposition == FOREIGN or number == _signal.SIGURG:
            follow(number, disposition)
        return shown(before)

    def getsignal(number: int, /) -> Any:
        return shown(installed(number))

    def report(unraisable: Any, usual_report: Any = sys.unraisablehook) -> None:
        # Python drops what a finaliser raises, and Ctrl-C must not be lost so.
        if unraisable.exc_type is KeyboardInterrupt:
            interrupt_again()
        else:
            usual_report(unraisable)

    _signal.signal, _signal.getsignal = signal, getsignal
    if is_program:
        sys.unraisablehook = report
    for number in _signal.valid_signals():
        handler = installed(number)
        if handler is None and is_program and number in ENDING_SIGNALS:
            # Python knows nothing of the runtime's handler.
            signal(number, _signal.default_int_handler if number == _signal.SIGINT else _signal.SIG_DFL)
        elif callable(handler):
            follow(number, FOREIGN)


def run_signal_handlers() -> None:
    """Changing the mask is the simplest call that runs the handlers of the signals that have come."""
    _signal.pthread_sigmask(_signal.SIG_BLOCK, ())


EXPORTS.update({each.__name__: each for each in [share_signals, run_signal_handlers]})  # noqa: F821
