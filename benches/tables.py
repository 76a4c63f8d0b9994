"""Turns results into Markdown tables of ratios."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from statistics import geometric_mean

from contenders import Result

# The results of each contender on each workload.
Results = dict[str, dict[str, Result]]


@dataclass(frozen=True)
class Ratio:
    """A measure of one contender, over the lowest among its rivals."""

    title: str
    contender: str
    rivals: tuple[str, ...]
    measure: Callable[[Result], float] = attrgetter("cpu")

    def values(self, results: Results) -> dict[str, float]:
        ratios = {}
        for name, row in results.items():
            rivals = [self.measure(row[rival]) for rival in self.rivals if rival in row]
            if rivals and self.contender in row:
                ratios[name] = self.measure(row[self.contender]) / min(rivals)
        return ratios


def table(title: str, results: Results, ratios: list[Ratio]) -> str:
    """One column for each ratio that has a value, then the geometric mean and the worst case of each."""
    columns = {ratio.title: values for ratio in ratios if (values := ratio.values(results))}
    if not columns:
        return f"## {title}\n\nNo results.\n"
    values_of = columns.values()
    rows = [["", *columns], ["---", *["---:"] * len(columns)]]
    rows += [[name, *(f"{column[name]:.2f}" if name in column else "-" for column in values_of)] for name in results]
    rows += [["**geometric mean**", *(f"**{geometric_mean(column.values()):.2f}**" for column in values_of)]]
    rows += [["**worst**", *(f"**{max(column.values()):.2f}**" for column in values_of)]]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)
