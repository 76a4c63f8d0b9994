"""Uses the module that `catnipc build --emit python rules.cat` writes."""

import rules  # type: ignore[import-not-found]

quote = rules.quote({"id": 1, "lines": [(30, 2), (20, 1)]}, tier="gold")
print(quote, quote.total())

try:
    rules.quote({"id": 2, "lines": []})
except rules.EmptyOrder as error:
    print("refused:", error)
