"""Turns results into Markdown tables of ratios."""

from collections.abc import Callable, Iterable, Sequence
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


@dataclass(frozen=True)
class Figure:
    """A measure of one contender, as it is."""

    title: str
    contender: str
    measure: Callable[[Result], float]

    def values(self, results: Results) -> dict[str, float]:
        return {name: self.measure(row[self.contender]) for name, row in results.items() if self.contender in row}


@dataclass(frozen=True)
class Target:
    """The most that a ratio should be over some sections, as a geometric mean and at worst."""

    title: str
    ratio: Ratio
    sections: tuple[str, ...]
    mean: float
    worst: float

    def values(self, measured: dict[str, Results]) -> list[float]:
        return [value for name in self.sections for value in self.ratio.values(measured.get(name, {})).values()]


def markdown(title: str, headings: list[str], rows: list[list[str]]) -> str:
    """The first cell of each row is its name, and has no heading."""
    lines = [["", *headings], ["---", *["---:"] * len(headings)], *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def table(title: str, results: Results, wanted: Sequence[Ratio | Figure]) -> str:
    """The columns that have a value, then the geometric mean and the worst case of each ratio."""
    columns = {column: values for column in wanted if (values := column.values(results))}
    if not columns:
        return f"## {title}\n\nNo results.\n"

    def summary(summarise: Callable[[Iterable[float]], float]) -> list[str]:
        return [
            f"**{summarise(values.values()):.2f}**" if isinstance(column, Ratio) else "-"
            for column, values in columns.items()
        ]

    values_of = columns.values()
    rows = [[name, *(f"{column[name]:.2f}" if name in column else "-" for column in values_of)] for name in results]
    rows += [["**geometric mean**", *summary(geometric_mean)], ["**worst**", *summary(max)]]
    return markdown(title, [column.title for column in columns], rows)


def targets_table(measured: dict[str, Results], targets: list[Target]) -> str:
    """One row for each target that has a value; empty if none has."""
    rows = [
        [
            f"{target.title}: {target.ratio.title}",
            str(len(values)),
            *(f"{figure:.2f}" for figure in (geometric_mean(values), target.mean, max(values), target.worst)),
        ]
        for target in targets
        if (values := target.values(measured))
    ]
    return markdown("Targets", ["benchmarks", "geometric mean", "target", "worst", "target"], rows) if rows else ""
