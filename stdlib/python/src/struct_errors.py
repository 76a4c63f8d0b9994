"""The proxy of a struct that extends an exception class, which Python can raise. `proxies.py` builds its class."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTS: dict[str, Any]
Proxy: Any
native: Any

# ruff: noqa: F821

ASSIGNED_ARGUMENTS = vars(BaseException)["args"]


class ErrorProxy(Proxy):
    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        """What is no field, such as a traceback or a note, stays with the exception."""
        store = native.setattr if name in self.__match_args__ else BaseException.__setattr__
        store(self, name, value)

    def __str__(self) -> Any:
        """As for `raise`, the first field is the message."""
        return native.str(native.getattr(self, self.__match_args__[0])) if self.__match_args__ else ""

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    @property
    def args(self) -> Any:
        return ASSIGNED_ARGUMENTS.__get__(self) or tuple(native.getattr(self, name) for name in self.__match_args__)

    @args.setter
    def args(self, arguments: object) -> None:
        ASSIGNED_ARGUMENTS.__set__(self, arguments)


def error_bases(lineage: tuple[str, ...]) -> tuple[type, ...]:
    return ErrorProxy, EXPORTS["exception_class"](lineage)


def error_instance(kind: Any, capsule: object) -> object:
    made = kind.__new__(kind)
    BaseException.__setattr__(made, "_catnip", capsule)
    return made
