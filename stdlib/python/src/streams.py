"""The standard streams, which the two sides share. `glue.rs` runs this file, and `streams.rs` is its other half."""

from __future__ import annotations

import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTS: dict[str, Any]
NATIVES: dict[str, Any]
ABSENT: object
Proxy: type

# ruff: noqa: F821
STREAM_NAMES = ("stdin", "stdout", "stderr")
originals: list[Any] = [ABSENT, ABSENT, ABSENT]
"""What stands in `sys` for each original file of the program's. Anything else there is a replacement."""
agreed: list[Any] = [ABSENT, ABSENT, ABSENT]
"""What `sys` had when the program last learnt of it."""
has_read_input = False
usual_holders: list[int] = []
owns_streams = False
"""Whether the program started Python. If not, the streams are the host's, and are left as they are."""


def current_streams() -> list[Any]:
    return [getattr(sys, name, None) for name in STREAM_NAMES]


def start_streams(is_embedded: bool) -> None:
    global has_read_input, owns_streams, usual_holders
    # There is no telling what a host has read.
    has_read_input, owns_streams = not is_embedded, is_embedded
    if is_embedded:
        # Unbuffered, as under `python -u`, so that the output of both sides stays in order.
        for number, errors in (1, "surrogateescape"), (2, "backslashreplace"):
            raw = io.FileIO(number, "w", closefd=False)
            raw.name = f"<{STREAM_NAMES[number]}>"
            raw.raw = raw  # type: ignore[attr-defined]
            install_original(number, io.TextIOWrapper(raw, "utf-8", errors, "\n", write_through=True))
            originals[number].mode = "w"
            watch_settings(number, originals[number])
        watch_reading(sys.stdin.buffer.raw)  # type: ignore[union-attr]
    originals[:] = agreed[:] = current_streams()
    if is_embedded:
        usual_holders = input_holders()


def input_holders() -> list[int]:
    """The counts of references to the layers of Python's own standard input."""
    return [sys.getrefcount(layer) for layer in (originals[0], originals[0].buffer)]


def install_original(number: int, stream: object) -> None:
    name = STREAM_NAMES[number]
    originals[number] = agreed[number] = stream
    setattr(sys, name, stream)
    setattr(sys, f"__{name}__", stream)


def watch_settings(number: int, stream: Any) -> None:
    def reconfigure(**settings: Any) -> None:
        io.TextIOWrapper.reconfigure(stream, **settings)
        shared = {key: settings[key] for key in ("encoding", "errors", "newline") if key in settings}
        try:
            NATIVES["reconfigure_stream"](number, **shared)
        except LookupError:
            pass  # Only Python has that codec.

    stream.reconfigure = reconfigure


def watch_reading(raw: Any) -> None:
    """Notes the first read of standard input. The buffer looks these two methods up on the object."""

    def noting(name: str) -> Any:
        def method(*arguments: object) -> object:
            global has_read_input
            has_read_input = True
            del raw.readinto, raw.readall
            return getattr(raw, name)(*arguments)

        return method

    raw.readinto, raw.readall = noting("readinto"), noting("readall")


def share_input(file: object) -> None:
    """Each side's buffer would hide lines from the other, so both use the file of the side that came first."""
    # Code that has kept Python's file, as a default argument does, would read from it later.
    if not has_read_input and sys.stdin is originals[0] and input_holders() == usual_holders:
        install_original(0, file)
    else:
        originals[0] = agreed[0] = ABSENT


def follow_settings(number: int, encoding: str, errors: str, newline: str | None) -> None:
    if owns_streams:
        io.TextIOWrapper.reconfigure(originals[number], encoding=encoding, errors=errors, newline=newline)


def replace_stream(number: int, stream: object) -> None:
    if stream is ABSENT and originals[number] is ABSENT:
        originals[number] = NATIVES["original_stream"](number)
    agreed[number] = originals[number] if stream is ABSENT else stream
    setattr(sys, STREAM_NAMES[number], agreed[number])


def have_streams_changed() -> bool:
    members = vars(sys)
    stdin, stdout, stderr = agreed
    return members.get("stdout") is not stdout or members.get("stderr") is not stderr or members.get("stdin") is not stdin


def changed_streams() -> tuple[object, ...]:
    """For each stream that has changed, its number, and then its replacement if it has one."""
    before, agreed[:] = agreed[:], current_streams()
    changed = [(number, stream) for number, stream in enumerate(agreed) if stream is not before[number]]
    return tuple((number,) if stream is originals[number] else (number, stream) for number, stream in changed)


def end_streams() -> None:
    """Python flushes its streams as it ends, when it can no longer call the program."""
    for number, stream in enumerate(current_streams()):
        if isinstance(originals[number], Proxy) or originals[number] is ABSENT:
            originals[number] = None
        if isinstance(stream, Proxy):
            install_original(number, originals[number])
    agreed[:] = current_streams()


def write_original(number: int, data: bytes) -> None:
    if originals[number] is not None:
        originals[number].write(data.decode(errors="surrogateescape"))


def flush_original(number: int) -> None:
    if originals[number] is not None and not getattr(originals[number], "closed", False):
        originals[number].flush()


EXPORTS.update(
    {each.__name__: each for each in [start_streams, share_input, follow_settings, replace_stream, end_streams]},
    **{each.__name__: each for each in [have_streams_changed, changed_streams, write_original, flush_original]},
    writable_bytes=lambda subject: memoryview(subject).cast("B"),
)
