"""Python's open files, when a process worker is forked and when a signal ends the program.

Python keeps no list of its files, so they are found among the objects of its collector. A worker then freezes what it
has inherited, which leaves only its own few objects for each later search.
"""

from __future__ import annotations

import _io
import _thread
import _weakref
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar


class OpenFiles:
    BUFFERS: tuple[Any, ...] = _io.BufferedWriter, _io.BufferedRandom
    WRITERS = (_io.TextIOWrapper, *BUFFERS)

    ENCODERS: ClassVar[dict[str, tuple[str, str, tuple[object, ...]]]] = {
        "gzip.GzipFile": ("fileobj", "mode", (1, "rb")),
        "bz2.BZ2File": ("_fp", "_compressor", (None,)),
        "lzma.LZMAFile": ("_fp", "_compressor", (None,)),
        "compression.zstd.ZstdFile": ("_fp", "_compressor", (None,)),
        "lz4.frame.LZ4FrameFile": ("_fp", "_compressor", (None,)),
        "zipfile.ZipFile": ("fp", "mode", ("r",)),
        "zipfile._ZipWriteFile": ("_zipfile", "closed", (True,)),
        "tarfile.TarFile": ("fileobj", "mode", ("r",)),
        "tarfile._Stream": ("fileobj", "mode", ("r",)),
        "wave.Wave_write": ("_file", "_file", (None,)),
    }
    """The files whose output depends on all that came before, and is complete only once they are closed. Each has the
    attribute that holds the file beneath it, and an attribute with the values that it has in one that is only read."""

    STORES: ClassVar[dict[str, tuple[str, ...]]] = {
        "shelve.Shelf": ("__setitem__", "__delitem__"),
        "dbm.dumb._Database": ("__setitem__", "__delitem__"),
        "tempfile.SpooledTemporaryFile": ("write", "writelines", "truncate"),
    }
    """What a worker can read but not change, since part of it is in memory, with the methods that change it."""

    DATABASE, POOL = "sqlite3.Connection", "concurrent.futures.thread.ThreadPoolExecutor"

    known: ClassVar[list[Any] | None] = None
    """Weak references to what the last search found, unless it found something that cannot have one."""
    collections: ClassVar[list[int]] = []
    """What `count_collections` gave before that search."""
    may_have_pending = False
    """Whether a buffer may have data as a worker is forked, which only the parent is to write."""
    inherited: ClassVar[list[Any]] = []
    """In a worker, what its parent found. Holding it also keeps a finaliser from completing the parent's file."""
    row_counts: ClassVar[list[tuple[Any, int]]] = []
    """Each inherited database connection, with what `uncommitted` gave at first."""
    refused: ClassVar[set[int]] = set()
    """The ids of the inherited encoders, any use of which raises."""
    is_worker = False

    @staticmethod
    def loaded(name: str) -> Any:
        """The class of that name or, if its module has not been imported, no classes."""
        module, _, member = name.rpartition(".")
        kind = getattr(sys.modules.get(module), member, None)
        return kind if isinstance(kind, type) else ()

    @staticmethod
    def count_collections() -> list[int]:
        """Until this changes, each new object stays in the first two generations."""
        counts = [generation["collections"] for generation in gc.get_stats()]
        return counts[1:] if sys.version_info < (3, 14) else counts

    @classmethod
    def candidates(cls) -> list[Any]:
        """The objects among which the files are. After a search, those are the young ones and what it found."""
        young = gc.get_objects(0) + gc.get_objects(1)
        counts = cls.count_collections()
        before, cls.collections = cls.collections, counts
        # Python 3.12 freezes a few hundred objects by itself.
        if not cls.is_worker and gc.get_freeze_count() > 1000:
            gc.unfreeze()
            objects = gc.get_objects()
            gc.freeze()
            return objects
        if cls.is_worker or cls.known is None or counts != before:
            return cls.inherited + gc.get_objects()
        return [weak() for weak in cls.known] + young

    @classmethod
    def find(cls) -> list[Any]:
        names = [*cls.ENCODERS, *cls.STORES, cls.DATABASE, cls.POOL]
        kinds = [*cls.WRITERS, _io.FileIO, *filter(None, map(cls.loaded, names))]
        for kind in kinds:
            kinds.extend(type.__subclasses__(kind))
        objects, wanted = cls.candidates(), set(kinds)
        cls.known = None
        try:
            found = {id(each): each for each in objects if type(each) in wanted}
        except TypeError:  # Some class cannot be hashed.
            found = {id(each): each for each in objects if issubclass(type(each), tuple(kinds))}
        if all(type(each).__weakrefoffset__ for each in found.values()):
            cls.known = [_weakref.ref(each) for each in found.values()]
        return list(found.values())

    @classmethod
    def encoder(cls, file: Any) -> tuple[str, str, tuple[object, ...]] | None:
        return next((row for name, row in cls.ENCODERS.items() if isinstance(file, cls.loaded(name))), None)

    @classmethod
    def layers(cls, file: Any) -> list[Any]:
        """The file, and each one beneath it. Nothing, unless it is open for writing."""
        layers: list[Any] = []
        try:
            while file is not None and id(file) not in cls.refused:
                layers.append(file)
                if isinstance(file, cls.WRITERS):
                    file = file.buffer if isinstance(file, _io.TextIOWrapper) else file.raw
                elif row := cls.encoder(file):
                    beneath, telling, when_read = row
                    if getattr(file, telling, None) in when_read or getattr(file, "closed", False):
                        return []
                    file = getattr(file, beneath)
                elif type(file).__name__ == "_WriteBufferStream":  # It is within a `GzipFile`.
                    return []
                else:
                    is_open = len(layers) > 1 and not getattr(file, "closed", False)
                    return layers if is_open and getattr(file, "writable", lambda: True)() else []
        except (AttributeError, ValueError):  # It has been detached, or is still being opened.
            pass
        return []

    @classmethod
    def writers(cls, found: list[Any]) -> tuple[list[Any], list[Any]]:
        """Those that can be flushed at any time, and those that lead to an encoder. Each comes before the ones beneath
        it. What is written to memory is left out."""
        stacks = [layers for layers in map(cls.layers, found) if layers and not isinstance(layers[-1], _io.BytesIO)]
        plain: list[Any] = []
        encoding: list[Any] = []
        for layers in sorted(stacks, key=len, reverse=True):
            (encoding if any(map(cls.encoder, layers[:-1])) else plain).append(layers[0])
        return plain, encoding

    @staticmethod
    def call_all(method: str, files: list[Any]) -> Exception | None:
        """Returns the first failure."""
        failure = None
        for file in files:
            try:
                getattr(file, method)()
            except Exception as error:  # noqa: BLE001
                failure = failure or error
        return failure

    @classmethod
    def complete(cls) -> Exception | None:
        """Writes out all that is pending, for a process that is ending."""
        plain, encoding = cls.writers(cls.find())
        # These come first too, since closing an encoder that was interrupted may never return.
        cls.call_all("flush", plain)
        failure = cls.call_all("close", encoding)
        return cls.call_all("flush", [file for file in plain if cls.layers(file)]) or failure

    @classmethod
    def discard_pending(cls, files: list[Any]) -> None:
        """Initialising a buffer again empties it, and replaces the lock that a thread may have had at the fork."""
        buffers = [(file, kind, file.raw) for file in files for kind in cls.BUFFERS if isinstance(file, kind)]
        for file, kind, _ in buffers:
            kind.__init__(file, _io.BytesIO())
        emptied = {id(file) for file, _, _ in buffers}
        cls.call_all("flush", [file for file in files if id(getattr(file, "buffer", None)) in emptied])
        for file, kind, raw in buffers:
            kind.__init__(file, raw)

    @staticmethod
    def take_own_position(file: Any) -> None:
        """Opens a file that is only read once more, so that workers do not move each other's position."""
        try:
            number = file.fileno()
            if number > 2 and not file.writable() and os.path.isfile(number):
                own = os.open(f"/proc/self/fd/{number}", os.O_RDONLY)
                os.lseek(own, os.lseek(number, 0, os.SEEK_CUR), os.SEEK_SET)
                os.dup2(own, number, os.get_inheritable(number))
                os.close(own)
        except (OSError, ValueError):
            pass

    @staticmethod
    def uncommitted(connection: Any) -> int:
        """How many rows a connection has ever changed, if it is in a transaction."""
        try:
            return int(connection.total_changes) if connection.in_transaction else 0
        except sys.modules["sqlite3"].Error:  # It is closed.
            return 0

    @classmethod
    def refuse(cls, file: Any, methods: tuple[str, ...]) -> None:
        kind: Any = type(file)

        def refusal(*_: object) -> Any:
            raise RuntimeError(
                f"a process worker cannot write to a {kind.__name__} that it did not open: "
                "return the data and write it in the caller, or use ND.thread"
            )

        file.__class__ = type(kind)(kind.__name__, (kind,), {"__slots__": (), **dict.fromkeys(methods, refusal)})


def flush_files() -> None:
    """Runs before workers are forked, and in a worker after each batch."""
    plain, _ = OpenFiles.writers(OpenFiles.find())
    for file in plain:
        # Or else each worker would start with a byte order mark.
        encoding = str(getattr(file, "encoding", "")).lower().replace("_", "-")
        if encoding in ("utf-8-sig", "utf-16", "utf-32") and not file.readable():
            file.write("")
    # A class of the user's may pass data on to a file that has been flushed already.
    failure = OpenFiles.call_all("flush", plain * 2)
    if failure and OpenFiles.is_worker:
        raise failure
    # In the caller, the file's own next flush reports a failure.
    OpenFiles.may_have_pending = failure is not None or _thread._count() > 0


def inherit_files() -> None:
    """Runs first in a worker."""
    known = OpenFiles.known
    found = OpenFiles.find() if known is None else [each for weak in known if (each := weak()) is not None]
    gc.freeze()
    OpenFiles.is_worker, OpenFiles.inherited, OpenFiles.row_counts = True, found, []
    found = [each for each in found if id(each) not in OpenFiles.refused]
    plain, encoding = OpenFiles.writers(found)
    if OpenFiles.may_have_pending:
        OpenFiles.discard_pending(plain)
    for each in found:
        if isinstance(each, _io.FileIO):
            OpenFiles.take_own_position(each)
        elif isinstance(each, OpenFiles.loaded(OpenFiles.POOL)) and getattr(each, "_threads", None):
            # Its threads are gone, and it would wait for them.
            each._threads, each._work_queue = set(), type(each._work_queue)()
            each._idle_semaphore = type(each._idle_semaphore)(0)
        elif isinstance(each, OpenFiles.loaded(OpenFiles.DATABASE)):
            OpenFiles.row_counts.append((each, OpenFiles.uncommitted(each)))
        for name, methods in OpenFiles.STORES.items():
            if isinstance(each, OpenFiles.loaded(name)) and not getattr(each, "_rolled", False):
                OpenFiles.refuse(each, methods)
    # A text file asks whether the one beneath it is closed at each write, so it is refused too.
    for each in [each for each in encoding if OpenFiles.encoder(each)]:
        OpenFiles.refused.add(id(each))
        OpenFiles.refuse(each, ("__getattribute__",))


def finish_files() -> None:
    """Runs last in a worker."""
    if failure := OpenFiles.complete():
        raise failure
    if any(OpenFiles.uncommitted(connection) > before for connection, before in OpenFiles.row_counts):
        raise RuntimeError(
            "a process worker has left changes to a database uncommitted: commit them in the item, or use ND.thread"
        )


def save_files() -> None:
    """For a program that a signal is ending."""
    OpenFiles.complete()
