"""Other processes: those of `multiprocessing`, and the results of ND's process workers.

A fresh Python has none of the program's functions, and could get them only by running the script again. So every start
method forks. What the script declares, defines or imports after that reaches the workers through a *journal*.
"""

from __future__ import annotations

import _thread
import io
import os
import sys
import weakref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar

native: Any
identify_local_types: Callable[[], None]
carried_types: Callable[[frozenset[int]], bytes]
carried_global: Callable[[int], bytes]
load_carried: Callable[[bytes], object]
dump_derived: Callable[[object], bytes]
load_derived: Callable[[bytes], object]

# ruff: noqa: F821


class Journal:
    """A nameless file that the main process appends to as it pickles a function or a type, and that a worker reads to
    its end as it loads one. It has the types and the globals that did not exist when the first worker started."""

    current: ClassVar[Journal | None] = None
    LENGTH_BYTES = 8

    def __init__(self) -> None:
        self.writer = os.getpid()
        self.file = new_journal_file()
        weakref.finalize(self, os.close, self.file).atexit = False
        self.position = 0
        self.workers: weakref.WeakSet[Any] = weakref.WeakSet()
        self.lock = _thread.RLock()
        self.is_busy = False
        # The seal of `None` lists the files that have been imported.
        self.types, self.files = self.top_level_types(), native.seal(None)
        words = native.global_words()
        # The word that each late global had when it was last written, or read.
        self.late: dict[int, int | None] = {at: None for at, word in enumerate(words) if word is None}
        # Holding the values keeps another from taking the same word.
        self.written: dict[int, object] = {}

    @staticmethod
    def top_level_types() -> frozenset[int]:
        return frozenset(number for number, is_top_level in native.declared_types() if is_top_level)

    def has_workers(self) -> bool:
        running = sys.modules["multiprocessing.process"]._children
        with self.lock:
            return any(each in running or not each._closed and each._popen is None for each in self.workers)

    def run(self, step: Callable[[], None]) -> None:
        """Each step pickles or loads functions itself."""
        with self.lock:
            if not self.is_busy:
                self.is_busy = True
                try:
                    step()
                finally:
                    self.is_busy = False

    def write(self) -> None:
        import pickle

        # The globals are read first, since the main thread may be declaring more.
        words = native.global_words()
        changed = {at: words[at] for at, word in self.late.items() if words[at] not in (word, None)}
        types, files = self.top_level_types(), native.seal(None)
        if not changed and (types, files) == (self.types, self.files):
            return
        self.written.update({at: native.global_value(at) for at in changed})
        entry = pickle.dumps((carried_types(types - self.types), {at: carried_global(at) for at in changed}))
        data = memoryview(len(entry).to_bytes(self.LENGTH_BYTES, "little") + entry)
        done = 0
        while done < len(data):
            done += os.pwrite(self.file, data[done:], self.position + done)
        self.position += done
        self.types, self.files = types, files
        self.late.update(changed)

    def next_entry(self) -> bytes | None:
        start = self.position + self.LENGTH_BYTES
        end = start + int.from_bytes(os.pread(self.file, self.LENGTH_BYTES, self.position), "little")
        if os.fstat(self.file).st_size < max(end, start + 1):
            return None
        entry = bytearray()
        while start + len(entry) < end:
            entry += os.pread(self.file, end - start - len(entry), start + len(entry))
        self.position = end
        return bytes(entry)

    def read(self) -> None:
        import pickle

        while entry := self.next_entry():
            types, values = pickle.loads(entry)
            pickle.loads(types)
            for at, data in values.items():
                # What the worker has assigned itself, as a pool's initialiser does, stays.
                if native.global_words()[at] in (None, self.late[at]):
                    native.set_global(at, load_carried(data))
                    self.late[at] = native.global_words()[at]

    def start_worker(self) -> None:
        self.lock, self.is_busy = _thread.RLock(), False

    def note_inherited(self) -> None:
        """A global that a worker inherits is kept up to date as one that it has read is."""
        words = native.global_words()
        self.late = {at: words[at] for at in self.late}


def new_journal_file() -> int:
    """Not every build of Python has `memfd_create`."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("catnip")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def publish_changes() -> None:
    journal = Journal.current
    if journal and journal.writer == os.getpid() and journal.has_workers():
        journal.run(journal.write)


def catch_up() -> bool:
    """Returns whether this is a worker that has, or is in the middle of getting, all that the main process has."""
    journal = Journal.current
    if journal is None or journal.writer == os.getpid():
        return False
    journal.run(journal.read)
    return True


def fork_process(process: Any) -> object:
    """Takes the place of `_Popen` in each class of process."""
    from multiprocessing.popen_fork import Popen

    journal = Journal.current
    if journal is None or journal.writer == os.getpid() and not journal.has_workers():
        journal = Journal.current = Journal()
    # A worker must not read an entry that is older than what it inherits.
    publish_changes()
    with journal.lock:
        journal.workers.add(process)
    identify_local_types()
    native.flush_buffers()
    bootstrap, is_from_main = process._bootstrap, journal.writer == os.getpid()

    def run_worker(*arguments: object, **keywords: object) -> object:
        journal.start_worker()
        if is_from_main:
            journal.note_inherited()
        try:
            return bootstrap(*arguments, **keywords)
        finally:
            native.flush_buffers()

    process._bootstrap = run_worker
    try:
        return Popen(process)
    finally:
        del process._bootstrap


def adapt_multiprocessing() -> None:
    context = sys.modules["multiprocessing.context"]
    for kind in context.ForkProcess, context.SpawnProcess, context.ForkServerProcess:
        kind._Popen = staticmethod(lambda process: fork_process(process))
        if "_after_fork" in vars(kind):
            del kind._after_fork
    # A pool that knows that it forks starts all its workers before its threads.
    context._default_context._default_context = context._concrete_contexts["fork"]


def adapt_loky(module: str) -> None:
    sys.modules[module].LokyProcess._Popen = staticmethod(lambda process: fork_process(process))


class ResultStream:
    """The pickles of Python's objects among the results of one ND worker. They have one memo, and so keep what they
    share. The caller loads them in the same order."""

    current: ClassVar[ResultStream | None] = None

    def __init__(self) -> None:
        import pickle

        self.process, self.file = os.getpid(), io.BytesIO()
        self.pickler, self.unpickler = pickle.Pickler(self.file), pickle.Unpickler(self.file)

    def replace(self, data: bytes) -> bytes:
        before = self.file.getvalue()
        self.file.__init__(data)  # type: ignore[misc]
        return before


def dump_result(subject: object, is_derived: bool) -> tuple[ResultStream | None, bytes]:
    if is_derived:
        return None, dump_derived(subject)
    if type(subject) is ResultStream:
        return None, b""
    stream = ResultStream.current
    if stream is None or stream.process != os.getpid():
        stream = ResultStream()
    # After a failure, the memo has objects that were never sent.
    ResultStream.current = None
    stream.pickler.dump(subject)
    ResultStream.current = stream
    return stream, stream.replace(b"")


def load_result(stream: ResultStream | None, is_derived: bool, data: bytes) -> object:
    if is_derived:
        return load_derived(data)
    if stream is None:
        return ResultStream()
    stream.replace(data)
    return stream.unpickler.load()
