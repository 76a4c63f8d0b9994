from .inner import answer  # noqa: F401
