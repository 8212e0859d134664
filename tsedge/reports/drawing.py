"""Draws plots with matplotlib, as SVG to put within a page.

matplotlib's settings belong to the whole process, and the user may have their own. A page does not depend on those,
and leaves them as they were.
"""

import contextlib
import importlib
import io
import logging
import os
import re
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from tsedge.plugin.sections import PALETTE, Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger(__name__)

_PIXELS_PER_INCH = 72  # matplotlib measures SVG in points, and the page shows a point as a pixel
_TEXT_COLOUR = "#566273"
_STYLE = {
    "svg.fonttype": "none",  # text stays text, which the browser sets in a font that has its script
    "svg.hashsalt": "tsedge",  # the same plot gives the same bytes
    "text.parse_math": False,  # a $ is a dollar sign
    "text.color": _TEXT_COLOUR,
    "font.size": 12,
    "path.simplify_threshold": 0.5,  # in pixels; of a long signal, only what can be seen is written
    "figure.facecolor": "none",
    "axes.facecolor": "#f7f9fb",
    "axes.edgecolor": "none",
    "axes.labelcolor": _TEXT_COLOUR,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # spares the slow search for a free place
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.formatter.limits": (-3, 5),  # powers of ten beyond which tick labels would outgrow their margin
    "axes.axisbelow": True,
    "grid.color": "#e2e7ee",
    "lines.linewidth": 1.2,
    "xtick.color": _TEXT_COLOUR,
    "ytick.color": _TEXT_COLOUR,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.minor.size": 0,
    "ytick.minor.size": 0,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])

# Margins around the axes, in pixels. Measuring the text to fit them would take as long as drawing it.
_LEFT_MARGIN = 50
_RIGHT_MARGIN = 14
_BOTTOM_MARGIN = 20
_TOP_MARGIN = 16  # holds the power of ten of very large or small values
_LABEL_MARGIN = 18  # more, on a side with a label or a title

_OPENING_TAG = re.compile(r"<svg [^>]*>")
_GROUP = re.compile(r'<g id="([^"]*)"([^>]*)>')

_settings_lock = threading.Lock()


def draw_all(plots: Sequence[Plot]) -> list[str]:
    """An <svg> element for each plot."""
    if not plots:
        return []
    with _settings_lock, _without_notices():
        try:
            matplotlib = _import_matplotlib()
        except UnicodeDecodeError:  # which must not cost the user the training that the page is about
            log.warning("the page has no plots, since matplotlib cannot read your file matplotlibrc; save it as UTF-8")
            return [""] * len(plots)
        defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
        with matplotlib.rc_context(defaults | _STYLE):
            return [_as_element(_svg_file(plot), plot) for plot in plots]


@contextlib.contextmanager
def _without_notices() -> Iterator[None]:
    """matplotlib remarks on its font cache, on a home folder that it cannot write to, on the user's matplotlibrc, and
    on characters that its own font lacks. None of that bears on the page."""
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)


def _import_matplotlib() -> Any:
    """The import fails if MPLBACKEND names a backend that is not installed, as in a command that a notebook starts
    from another Python environment. A page needs no backend, so the variable is only applied afterwards."""
    if "matplotlib" in sys.modules or not os.environ.get("MPLBACKEND"):
        return importlib.import_module("matplotlib")
    backend = os.environ.pop("MPLBACKEND")
    try:
        matplotlib = importlib.import_module("matplotlib")
    finally:
        os.environ["MPLBACKEND"] = backend
    with contextlib.suppress(ValueError):
        matplotlib.rcParams["backend"] = backend
    return matplotlib


def _svg_file(plot: Plot) -> str:
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    figure = Figure(figsize=(plot.width / _PIXELS_PER_INCH, plot.height / _PIXELS_PER_INCH), dpi=_PIXELS_PER_INCH)
    axes = figure.add_axes((0, 0, 1, 1))
    plot.draw(axes)
    if plot.ticks:
        _leave_margins(axes, plot)
        _label_log_scales_plainly(axes)
    else:
        axes.set_axis_off()
    file = io.StringIO()
    FigureCanvasSVG(figure).print_svg(file, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    return file.getvalue()


def _leave_margins(axes: "Axes", plot: Plot) -> None:
    left = _LEFT_MARGIN + (_LABEL_MARGIN if axes.get_ylabel() else 0)
    bottom = _BOTTOM_MARGIN + (_LABEL_MARGIN if axes.get_xlabel() else 0)
    top = _TOP_MARGIN + (_LABEL_MARGIN if axes.get_title() else 0)
    width = plot.width - left - _RIGHT_MARGIN
    height = plot.height - bottom - top
    axes.set_position((left / plot.width, bottom / plot.height, width / plot.width, height / plot.height))


def _label_log_scales_plainly(axes: "Axes") -> None:
    """matplotlib labels a log scale with formulas, which are turned off here for the sake of users' text."""
    from matplotlib.ticker import LogFormatter, LogFormatterMathtext

    for axis in (axes.xaxis, axes.yaxis):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(LogFormatter())


def _as_element(svg_file: str, plot: Plot) -> str:
    """Without the file's prologue and namespaces, and with a size that the page may change."""
    _, content = _OPENING_TAG.split(svg_file, maxsplit=1)
    opening = f'<svg viewBox="0 0 {plot.width} {plot.height}" role="img">'
    return opening + _with_tooltips(content, plot.tooltips)


def _with_tooltips(svg: str, tooltips: Mapping[str, str]) -> str:
    """The groups lose their ids, which every plot of a page would repeat."""

    def rewritten(group: re.Match[str]) -> str:
        gid, attributes = group.groups()
        title = f"<title>{escape(tooltips[gid])}</title>" if gid in tooltips else ""
        return f"<g{attributes}>{title}"

    return _GROUP.sub(rewritten, svg)
