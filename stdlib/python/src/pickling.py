"""How Catnip's values are pickled. `pickling.rs` has the natives, and docs/pickling.md the forms, which are stored
data: a form may be added to `Forms`, and never changed."""

from __future__ import annotations

import collections
import functools
import importlib
import io
import itertools
import os
import pickle
import sys
import weakref
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar

EXPORTS: dict[str, Any]
ABSENT: object
Proxy: type
StructClass: type
ErrorClass: type
native: Any
pickle_loader: Any
exception_class: Callable[..., Any]
exception: Callable[..., Any]
key_of: Callable[[str], object]
named_tuple_class: Callable[..., Any]
find_member: Callable[..., Any]
publish_changes: Callable[[], None]
catch_up: Callable[[], bool]

# ruff: noqa: F821

ATOMS = (int, float, str, bytes, bool, type(None))
MOST_PICKLED_ITEMS = 1 << 20
"""An iterator over a longer range is not listed."""


class Reduced:
    """What is loaded as the result of a call."""

    def __init__(self, *reduction: Any) -> None:
        self.reduction = reduction

    def __reduce__(self) -> Any:
        return self.reduction


def form_of(*parts: object) -> tuple[object, ...]:
    return pickle_loader, parts


def pickled_part(part: object) -> object:
    """A value that a function holds, which may be one of Python's modules."""
    return Reduced(importlib.import_module, (part.__name__,)) if isinstance(part, ModuleType) else part


def is_ours(subject: object) -> bool:
    return issubclass(type(subject), (Proxy, StructClass))


class Unavailable:
    """Stands in a worker for a value that could not be sent there."""

    __slots__ = ("reason",)

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def refuse(self, *_: object, **__: object) -> Any:
        raise RuntimeError(f"this value was made after the worker had started, and cannot be sent to it: {self.reason}")

    __getattr__ = __call__ = __getitem__ = __setitem__ = __iter__ = __len__ = __bool__ = __eq__ = __str__ = refuse
    __repr__ = __enter__ = __exit__ = refuse

    def __reduce__(self) -> Any:
        return form_of("unavailable", self.reason)


class TypeReference:
    """A struct type, an enum or a union in a pickle. It keeps what is known of the type between pickles.

    A type of the top level goes by its name. Any other also has a *blueprint*, from which a fork that lacks the type
    makes it, and an identity, by which it is made only once. Another run of the program ignores both."""

    by_address: ClassVar[dict[int, TypeReference]] = {}
    by_identity: ClassVar[weakref.WeakValueDictionary[bytes, Any]] = weakref.WeakValueDictionary()

    def __init__(self, kind: object, identity: bytes) -> None:
        address = id(kind)
        table = self.by_address
        self.kind: Any = weakref.ref(kind, lambda _: table.pop(address, None))
        self.module, self.name, self.number = native.type_place(kind)
        self.identity = identity
        self.blueprint: bytes | None = None
        self.by_address[address], self.by_identity[identity] = self, kind

    @classmethod
    def of(cls, kind: object) -> TypeReference:
        return cls.by_address.get(id(kind)) or cls(kind, os.urandom(16))

    def __reduce__(self) -> Any:
        publish_changes()
        if self.number is not None and native.find_type(self.module, self.name) is self.kind():
            return form_of("type", self.module, self.name)
        if self.blueprint is None:
            try:
                self.blueprint = Carrier.dumps(self.kind())
            except Exception:  # noqa: BLE001
                # A method holds what cannot be pickled. The name, or the identity, still serves whoever has the type.
                self.blueprint = pickle.dumps(Reduced(*self.by_reference()))
        return form_of("type", self.module, self.name, native.seal(None)[0], self.blueprint)

    def by_reference(self) -> Any:
        return form_of("declared", self.identity, self.number, native.seal(None)[0])

    def by_value(self) -> Any:
        data, *parts = native.seal(self.kind())
        parts = [part if is_ours(part) or callable(part) else Carrier.portable(part) for part in parts]
        return form_of("declared", self.identity, self.number, data, *parts)


class Carrier(pickle.Pickler):
    """Pickles for a fork of this process, which may not have come to the declarations and the definitions."""

    def __init__(self, file: Any, lacking: frozenset[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.lacking = lacking

    @classmethod
    def dumps(cls, subject: object, lacking: frozenset[int] = frozenset()) -> bytes:
        """`lacking` are the numbers of the top-level types that go by value too."""
        file = io.BytesIO()
        cls(file, lacking).dump(subject)
        return file.getvalue()

    @staticmethod
    def portable(part: object) -> object:
        """A field's default must not keep its type from a worker."""
        try:
            if not isinstance(part, ATOMS):
                Carrier.dumps(part)
        except Exception as error:  # noqa: BLE001
            return Unavailable(str(error))
        return part

    def reducer_override(self, subject: Any) -> Any:
        if isinstance(subject, ModuleType):
            return importlib.import_module, (subject.__name__,)
        if is_ours(subject) and native.type_place(subject):
            subject = TypeReference.of(subject)
        if type(subject) is TypeReference:
            is_lacking = subject.number is None or subject.number in self.lacking
            return subject.by_value() if is_lacking else subject.by_reference()
        is_definition = callable(subject) and subject is not pickle_loader and native.function_name(subject)
        return (is_definition and sealed_form(subject, 0)) or NotImplemented


def sealed_form(subject: Any, progress: int) -> Any:
    """What only this process and its forks can load, or `None`."""
    sealed = native.seal(subject)
    if sealed is None:
        return None
    data, *parts = sealed
    name = getattr(subject, "__qualname__", type(subject).__name__)
    captures = {at: pickled_part(value) for at, value in native.captures(subject)}
    return *form_of("sealed", name, progress, data, *map(pickled_part, parts)), captures or None


def fill_captures(function: object, captures: dict[int, object]) -> None:
    for at, value in captures.items():
        native.fill_capture(function, at, value)


def reduce_function(function: Any) -> Any:
    publish_changes()
    if place := native.function_name(function):
        return form_of("function", *place)
    if place := native.builtin_name(function):
        return form_of("builtin", *place)
    if parts := native.method_parts(function):
        return getattr, parts
    host = sys.modules.get(pickle_loader.__module__)
    for name in getattr(host, "__all__", ()):
        if vars(host).get(name) is function:
            return form_of("function", "__main__", name)
    reduction = sealed_form(function, native.progress())
    if reduction is None:
        raise TypeError(f"cannot pickle {function!r}")
    return reduction


def reduce_builtin(function: Any) -> Any:
    """`None` for a function of Python's."""
    return reduce_function(function) if native.is_own_function(function) else None


def reduce_class(kind: Any) -> Any:
    if isinstance(kind, StructClass):
        return TypeReference.of(kind).__reduce__()
    # A class that Python code has derived has a name of its own.
    lineage = vars(kind).get("_lineage")
    return form_of("exception_class", lineage) if lineage else kind.__qualname__


def adapt_cloudpickle(module: str) -> None:
    """It would copy the code of a class or a function that it cannot import."""
    pickler = sys.modules[module].CloudPickler
    theirs = pickler.reducer_override

    def reducer_override(self: object, subject: object) -> Any:
        kind = type(subject)
        is_own = kind.__module__ == __name__ and (kind is not ErrorClass or "_lineage" in vars(subject))
        return NotImplemented if is_own else theirs(self, subject)

    pickler.reducer_override = reducer_override


def reduce_struct(instance: Any) -> Any:
    """Plain fields are set at once, so that a hash of those is right even if a cycle makes the instance a key."""
    kind: Any = type(instance)
    fields = {name: native.getattr(instance, name) for name in kind.__match_args__}
    later = {name: value for name, value in fields.items() if type(value) not in ATOMS}
    return *form_of("struct", TypeReference.of(kind), {**fields, **dict.fromkeys(later)}, tuple(later)), later or None


def restore_fields(instance: object, fields: dict[str, object]) -> None:
    for name, value in fields.items():
        native.restore_field(instance, name, value)


def duplicate_of(subject: object) -> Any:
    """An equal iterator that goes on by itself, or `None`."""
    sealed = native.seal(subject)
    return sealed and native.unseal(*sealed)


def reduce_memory_file(file: Any) -> Any:
    return form_of("memory_file", file.getvalue(), file.tell())


def reduce_getter(getter: Any) -> Any:
    return EXPORTS["library_member"](type(getter)._type_name), native.seal(getter)[1:]


LIBRARY_REDUCERS: dict[str, Callable[[Any], Any]] = {
    "collections.deque": lambda it: (collections.deque, ((), it.maxlen), None, iter(it)),
    "types.SimpleNamespace": lambda it: (type(sys.implementation), (), dict(it.__dict__)),
    "ChainMap": lambda it: (collections.ChainMap, (), {"maps": it.maps}),
    "functools.partial": lambda it: (functools.partial, (it.func,), (it.func, it.args, it.keywords, None)),
    "operator.itemgetter": reduce_getter,
    "operator.attrgetter": reduce_getter,
    "NormalDist": lambda it: (find_member("statistics", "NormalDist"), (it.mean, it.stdev)),
    "Template": lambda it: (find_member("string", "Template"), (it.template,)),
    "StringIO": reduce_memory_file,
    "BytesIO": reduce_memory_file,
}
"""By the name of a type of the library, how its values are pickled. They are loaded as Python's own."""


def reduce_adapter(subject: object) -> Any:
    """A `map` or its like is loaded as Python's own. `None` for anything else."""
    name, arguments, state = native.adapter_parts(subject) or (None, None, None)
    return name and (find_member("builtins", name), arguments, state)


def reduce_proxy(subject: Any) -> Any:
    kind: Any = type(subject)
    if isinstance(kind, StructClass):
        return reduce_struct(subject)
    if place := native.variant_place(subject):
        return form_of("variant", TypeReference.of(place[0]), place[1])
    if native.type_place(subject):
        return TypeReference.of(subject).__reduce__()
    if kind._type_name in LIBRARY_REDUCERS:
        return LIBRARY_REDUCERS[kind._type_name](subject)
    if callable(subject):
        return reduce_function(subject)
    if reduction := reduce_adapter(subject):
        return reduction
    if kind._type_name.endswith(("iterator", "reversed")) and (twin := duplicate_of(subject)) is not None:
        items = list(itertools.islice(twin, MOST_PICKLED_ITEMS + 1))
        if len(items) <= MOST_PICKLED_ITEMS:
            return iter, (items,)
    # A file would be another descriptor.
    reduction = None if hasattr(kind, "__enter__") else sealed_form(subject, 0)
    if reduction is None:
        raise TypeError(f"cannot pickle '{kind._type_name}' object")
    return reduction


class Forms:
    """What loads each form."""

    @staticmethod
    def type(module: str, name: str, seal: bytes | None = None, blueprint: bytes = b"") -> object:
        catch_up()
        if seal is not None and native.unseal(seal) is not ABSENT:
            return pickle.loads(blueprint)
        found = native.find_type(module, name)
        if found is None:
            raise pickle.UnpicklingError(f"the pickle needs the type '{name}', which '{module}' has not declared")
        return found

    @staticmethod
    def struct(kind: object, fields: dict[str, object], later: tuple[str, ...]) -> object:
        made = native.blank(kind, *fields)
        restore_fields(made, {name: value for name, value in fields.items() if name not in later})
        return made

    @staticmethod
    def variant(owner: object, name: str) -> object:
        found = native.getattr(owner, name) if native.type_place(owner) and name in dir(owner) else None
        if not native.variant_place(found):
            raise pickle.UnpicklingError(f"the pickle needs the variant '{name}', without fields, of {owner!r}")
        return found

    @staticmethod
    def function(module: str, name: str) -> object:
        catch_up()
        found = native.find_function(module, name)
        host = sys.modules.get(pickle_loader.__module__)
        if found is None and module == "__main__" and name in getattr(host, "__all__", ()):
            found = getattr(host, name)
        if found is None:
            raise pickle.UnpicklingError(f"the pickle needs the function '{name}', which '{module}' has not defined")
        return found

    @staticmethod
    def builtin(module: str, path: str) -> object:
        found = native.find_builtin(module, path) or find_member(module, path)
        if found is ABSENT:
            raise pickle.UnpicklingError(f"the pickle needs '{module}.{path}', which the program does not use")
        return found

    @staticmethod
    def named_tuple(name: str, fields: tuple[str, ...], items: tuple[object, ...]) -> object:
        return named_tuple_class(name, fields)._make(items)

    @staticmethod
    def exception_class(lineage: tuple[str, ...]) -> object:
        return exception_class(lineage)

    @staticmethod
    def exception(lineage: tuple[str, ...], arguments: tuple[object, ...]) -> object:
        return exception(lineage, arguments)

    @staticmethod
    def key(shown: str) -> object:
        return key_of(shown)

    @staticmethod
    def memory_file(contents: str | bytes, position: int) -> object:
        file = io.StringIO(contents, "") if isinstance(contents, str) else io.BytesIO(contents)
        file.seek(position)
        return file

    # The rest serve only within one run.

    @staticmethod
    def sealed(name: str, progress: int, data: bytes, *parts: object) -> object:
        made = native.unseal(data, *parts) if catch_up() or progress <= native.progress() else ABSENT
        if made is ABSENT:
            raise pickle.UnpicklingError(
                f"only the run that pickled '{name}', and its pools, can load it: define it at the top level of a file"
            )
        return made

    @staticmethod
    def declared(identity: bytes, number: int | None, data: bytes, *parts: object) -> object:
        known = TypeReference.by_identity.get(identity) if number is None else native.declared_type(number)
        if known is None:
            made = Forms.sealed("type", 0, data, *parts)
            # That has imported the sender's files, one of which may declare it.
            known = made if number is None else native.declared_type(number)
            if known is None:
                raise pickle.UnpicklingError("the pickle needs a type that only the process which wrote it has")
            TypeReference(known, identity)
        return known

    unavailable = Unavailable


def load_pickled(form: str, *parts: object) -> object:
    load = None if form.startswith("_") else getattr(Forms, form, None)
    if load is None:
        raise pickle.UnpicklingError(f"the pickle has a Catnip value of the form '{form}', from a later release")
    return load(*parts)


def identify_local_types() -> None:
    """Gives them their identities before a fork, so that both processes know them."""
    declared = [native.declared_type(number) for number, is_top_level in native.declared_types() if not is_top_level]
    bases: list[type] = type.__subclasses__(Proxy)
    others: list[Any] = []
    for base in bases:
        others += type.__subclasses__(base)
    for kind in declared + others:
        if isinstance(kind, (StructClass, Proxy)):
            TypeReference.of(kind)


def carried_types(numbers: frozenset[int]) -> bytes:
    """The files that have been imported, and these top-level types."""
    imports = Reduced(*form_of("sealed", "imports", 0, *native.seal(None)))
    return Carrier.dumps([imports, *map(native.declared_type, sorted(numbers))], numbers)


def carried_global(at: int) -> bytes:
    try:
        return Carrier.dumps(native.global_value(at))
    except Exception as error:  # noqa: BLE001
        return Carrier.dumps(Unavailable(str(error)))


def load_carried(data: bytes) -> object:
    try:
        return pickle.loads(data)
    except Exception as error:  # noqa: BLE001
        return Unavailable(str(error))
