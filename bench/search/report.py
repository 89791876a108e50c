"""Means with standard errors, as Markdown tables and as a plot."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float

    @classmethod
    def of(cls, sample: Iterable[float]) -> "Estimate":
        values = list(sample)
        return cls(statistics.mean(values), statistics.stdev(values) / math.sqrt(len(values)))

    def __str__(self) -> str:
        return f"{self.mean:.3g} ± {self.error:.2g}" if self.error else f"{self.mean:.3g}"


# For each tuner, its regret at each budget.
Panel = dict[str, dict[int, Estimate]]


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [heading, *rows]]
    lines.insert(1, "|" + "---|" * len(heading))
    return "\n".join(lines)


def table_of_counts(by_task: dict[str, Counter[str]]) -> str:
    """A row for each task and one for their sum. All have the same keys, in the same order."""
    total: Counter[str] = Counter()
    for counts in by_task.values():
        total.update(counts)
    rows = [[name, *counts.values()] for name, counts in (by_task | {"All": total}).items()]
    return table(["Task", *total], rows)


def plot(panels: dict[str, Panel], path: Path) -> None:
    columns = 5
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(3 * columns, 2.2 * rows + 0.6), layout="constrained")
    for index, (name, panel) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, index, title=name, yscale="log")
        for tuner, curve in panel.items():
            axes.plot(list(curve), [point.mean for point in curve.values()], label=tuner)
            lows = [max(point.mean - point.error, point.mean / 10) for point in curve.values()]
            highs = [point.mean + point.error for point in curve.values()]
            axes.fill_between(list(curve), lows, highs, alpha=0.2)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("Trials")
    figure.supylabel("Mean regret, with its standard error")
    figure.savefig(path, dpi=80)
