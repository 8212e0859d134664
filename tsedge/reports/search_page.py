"""search.html: the trials of a search, as a plot of score against latency and as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tsedge.plugin.sections import Cell, Plot, Section, Styled, Table, Text
from tsedge.reports.page import render_page

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WINNER_COLOUR = "#009e73"
_WITHIN_BUDGET_COLOUR = "#1f77b4"
_OVER_BUDGET_COLOUR = "#b5b9be"
_BUDGET_LINE_COLOUR = "#d55e00"
_DENSE_TICKS = (1, 2, 3, 5, 7)  # within each power of ten
_DENSE_TICKS_RANGE = 100  # the ratio of slowest to fastest from which the powers of ten are ticks enough
_LATENCY_MARGIN = 1.5  # the factor by which the axis reaches beyond the fastest and the slowest trial


@dataclass(frozen=True)
class Entry:
    """A trial that worked."""

    name: str
    figures: Mapping[str, float]  # by their titles; trials are ranked by the first
    latency_us: float
    size_kb: float
    within_budget: bool
    is_winner: bool

    @property
    def score(self) -> float:
        return next(iter(self.figures.values()))


def search_page(entries: Sequence[Entry], failures: Mapping[str, str], max_latency_us: float | None) -> bytes:
    """`entries` come best first. `failures` has the error of each other trial, by its name."""
    score_title = next(iter(entries[0].figures))
    explanation = (
        f"Validation {score_title} against the median time per decision on the searching machine, on a log scale. "
        "Green is the winner; grey is over the budget. The winner's own score is a little hopeful, having been chosen."
    )
    plot = _scatter(entries, score_title, max_latency_us)
    sections = [
        Section("", [Text(Styled(explanation, "quiet")), plot], wide=True),
        Section("Trials", [_table(entries, failures)], wide=True),
    ]
    return render_page("tsedge search", "Accuracy against latency", sections)


def _scatter(entries: Sequence[Entry], score_title: str, max_latency_us: float | None) -> Plot:
    """Each point bears its number in the table."""
    numbered = list(enumerate(entries, 1))
    latencies = [entry.latency_us for entry in entries]
    if max_latency_us:
        latencies.append(max_latency_us)

    def draw(axes: "Axes") -> None:
        for number, entry in sorted(numbered, key=lambda pair: pair[1].is_winner):  # the winner lies on top
            point = (entry.latency_us, entry.score)
            axes.plot(*point, "o", markersize=12, color=_colour(entry), gid=str(number))
            axes.annotate(str(number), point, xytext=(9, 0), textcoords="offset points", va="center")
        if max_latency_us:
            axes.axvline(max_latency_us, color=_BUDGET_LINE_COLOUR, linestyle="dashed")
        _set_latency_axis(axes, min(latencies), max(latencies))
        axes.set_ylabel(score_title)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid()

    tooltips = {str(number): entry.name for number, entry in numbered}
    return Plot(draw, width=760, height=460, tooltips=tooltips)


def _set_latency_axis(axes: "Axes", fastest: float, slowest: float) -> None:
    from matplotlib.ticker import LogLocator

    axes.set_xscale("log")
    axes.set_xlim(fastest / _LATENCY_MARGIN, slowest * _LATENCY_MARGIN)
    axes.minorticks_off()
    if slowest / fastest < _DENSE_TICKS_RANGE:
        axes.xaxis.set_major_locator(LogLocator(subs=_DENSE_TICKS))
    axes.xaxis.set_major_formatter("{x:,.12g}")
    axes.set_xlabel("µs per decision")


def _colour(entry: Entry) -> str:
    if entry.is_winner:
        return _WINNER_COLOUR
    return _WITHIN_BUDGET_COLOUR if entry.within_budget else _OVER_BUDGET_COLOUR


def _standing(entry: Entry) -> str:
    if entry.is_winner:
        return "winner"
    return "" if entry.within_budget else "over budget"


def _table(entries: Sequence[Entry], failures: Mapping[str, str]) -> Table:
    header = ["trial", *entries[0].figures, "µs", "kB", ""]
    rows: list[list[str | Cell]] = []
    for number, entry in enumerate(entries, 1):
        figures = [f"{value:.3f}" for value in entry.figures.values()]
        costs = [f"{entry.latency_us:.0f}", f"{entry.size_kb:.0f}"]
        rows.append([f"{number}. {entry.name}", *figures, *costs, Cell(_standing(entry), align="left")])
    for name, error in failures.items():
        rows.append([name, Cell(f"failed: {error}", columns=len(header) - 1, align="left")])
    return Table(header, rows)
