"""search.html: the trials of a search, as a plot of score against latency and as a table."""

import math
import re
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
_LETTER_AND_DIGIT = re.compile(r"[a-z]\d")


@dataclass(frozen=True)
class RankedTrial:
    """A trial that worked."""

    name: str
    merit: float  # by which trials are ranked; higher is better
    figures: Mapping[str, float]  # by the names of their fields
    latency_us: float
    size_kb: float
    within_budget: bool
    is_winner: bool
    # Of its C export, in a search for a microcontroller.
    flash_kb: float | None = None
    ram_kb: float | None = None


def figure_title(name: str) -> str:
    """The name of a field as people write it: "macro F1" for `macro_f1`."""
    return " ".join(word.upper() if _LETTER_AND_DIGIT.fullmatch(word) else word for word in name.split("_"))


def search_page(
    entries: Sequence[RankedTrial],
    failures: Mapping[str, str],
    max_latency_us: float | None,
    ruled_out: Mapping[str, str] = {},
) -> bytes:
    """`entries` come best first. `failures` has the error of each trial that failed, by its name.

    `ruled_out` says the same of those that were too large to be worth training.
    """
    remarks = {**ruled_out, **{name: f"failed: {error}" for name, error in failures.items()}}
    columns = _score_columns(entries)
    score_title, scores = next(iter(columns.items()))
    explanation = (
        f"Validation {score_title} against the median time per decision on the searching machine, on a log scale. "
        "Green is the winner; grey is over the budget. The winner's own score is a little hopeful, having been chosen."
    )
    plot = _scatter(entries, score_title, scores, max_latency_us)
    sections = [
        Section("", [Text(Styled(explanation, "quiet")), plot], wide=True),
        Section("Trials", [_table(entries, columns, remarks)], wide=True),
    ]
    return render_page("tsedge search", "Score against latency", sections)


def _score_columns(entries: Sequence[RankedTrial]) -> dict[str, list[float]]:
    """Each figure of every trial, by its title. The first is the one that ranks them."""
    columns = {
        figure_title(name): [entry.figures.get(name, math.nan) for entry in entries] for name in entries[0].figures
    }
    merits = [entry.merit for entry in entries]
    errors = [-merit for merit in merits]  # a task that ranks by an error has its negative as the merit
    for title, values in columns.items():
        if values in (merits, errors):
            return {title: values} | columns
    return {"merit": merits} | columns


def _scatter(
    entries: Sequence[RankedTrial], score_title: str, scores: Sequence[float], max_latency_us: float | None
) -> Plot:
    """Each point bears its number in the table."""
    latencies = [entry.latency_us for entry in entries]
    if max_latency_us:
        latencies.append(max_latency_us)

    def draw(axes: "Axes") -> None:
        for number, (entry, score) in enumerate(zip(entries, scores, strict=True), 1):
            point = (entry.latency_us, score)
            layer = 3 if entry.is_winner else 2  # no other point hides the winner
            axes.plot(*point, "o", markersize=12, color=_colour(entry), zorder=layer, gid=str(number))
            axes.annotate(str(number), point, xytext=(9, 0), textcoords="offset points", va="center")
        if max_latency_us:
            axes.axvline(max_latency_us, color=_BUDGET_LINE_COLOUR, linestyle="dashed")
        _set_latency_axis(axes, min(latencies), max(latencies))
        axes.set_ylabel(score_title)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid()

    tooltips = {str(number): entry.name for number, entry in enumerate(entries, 1)}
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


def _colour(entry: RankedTrial) -> str:
    if entry.is_winner:
        return _WINNER_COLOUR
    return _WITHIN_BUDGET_COLOUR if entry.within_budget else _OVER_BUDGET_COLOUR


def _standing(entry: RankedTrial) -> str:
    if entry.is_winner:
        return "winner"
    return "" if entry.within_budget else "over budget"


def _table(entries: Sequence[RankedTrial], columns: Mapping[str, Sequence[float]], remarks: Mapping[str, str]) -> Table:
    has_footprints = any(entry.flash_kb for entry in entries)
    header = ["trial", *columns, "µs", "kB", *(["flash, kB", "RAM, kB"] if has_footprints else []), ""]
    rows: list[list[str | Cell]] = []
    for number, entry in enumerate(entries, 1):
        figures = [f"{values[number - 1]:.3f}" for values in columns.values()]
        costs = [f"{entry.latency_us:.0f}", f"{entry.size_kb:.0f}"]
        if has_footprints:
            costs += [f"{size:.1f}" if size else "" for size in (entry.flash_kb, entry.ram_kb)]
        rows.append([f"{number}. {entry.name}", *figures, *costs, Cell(_standing(entry), align="left")])
    for name, remark in remarks.items():
        rows.append([name, Cell(remark, columns=len(header) - 1, align="left")])
    return Table(header, rows)
