"""Lays sections out as a page: one file of HTML, without scripts or outside resources."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tsedge.plugin.sections import Gallery, Plot, Section, colour
from tsedge.reports.drawing import draw_all

if TYPE_CHECKING:
    import jinja2


def render_page(title: str, heading: str, sections: Sequence[Section]) -> bytes:
    plots = list(_plots_in(sections))
    drawings = dict(zip(map(id, plots), draw_all(plots), strict=True))
    page = _template().render(
        title=title,
        heading=heading,
        sections=sections,
        drawing_of=lambda plot: drawings[id(plot)],
    )
    return page.encode(errors="replace")  # a file's name may hold bytes that are no text


def _plots_in(sections: Sequence[Section]) -> Iterator[Plot]:
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Plot):
                yield block
            elif isinstance(block, Gallery):
                yield from block.plots


@cache
def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals["colour"] = colour
    environment.globals["kind_of"] = lambda value: type(value).__name__
    return environment.get_template("page.html")
