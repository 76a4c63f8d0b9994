"""Objects that have both methods of iteration."""

from collections.abc import Iterator


class Rewinding:
    """Each loop starts it again."""

    def __init__(self) -> None:
        self.left = 0

    def __iter__(self) -> "Rewinding":
        self.left = 3
        return self

    def __next__(self) -> int:
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left


class Batches:
    def __iter__(self) -> Iterator[str]:
        return iter("ab")

    def __next__(self) -> str:
        raise RuntimeError("only the iterator is to be advanced")


class OnlyNext:
    def __next__(self) -> int:
        raise StopIteration
