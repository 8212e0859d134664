"""Geometry for the report's SVG plots. It holds numbers only; text is escaped by the templates."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tsedge.arrays import Array

WIDTH, HEIGHT = 600, 200


@dataclass(frozen=True)
class Lines:
    paths: list[str]
    low: float
    high: float


def scaled(values: Array, size: float, margin: float = 0.0) -> Array:
    span = float(np.ptp(values))
    result: Array = margin + (size - 2 * margin) * (
        (values - values.min()) / span if span else np.full(values.shape, 0.5)
    )
    return result


def lines(series: Array) -> Lines:
    """Polylines for (lines, steps) on one scale. Long ones keep each stretch's lowest and highest value."""
    if series.shape[1] > WIDTH:
        edges = np.linspace(0, series.shape[1], WIDTH // 2, endpoint=False).astype(int)
        ends = np.minimum.reduceat(series, edges, axis=1), np.maximum.reduceat(series, edges, axis=1)
        series = np.stack(ends, axis=2).reshape(len(series), -1)
    xs, heights = np.linspace(0, WIDTH, series.shape[1]), HEIGHT - scaled(series, HEIGHT, 4)
    paths = [" ".join(f"{x:.0f},{y:.0f}" for x, y in zip(xs, row, strict=True)) for row in heights]
    return Lines(paths, float(series.min()), float(series.max()))


def bands(positions: Array, classes: Array, step: int, total: int) -> list[tuple[float, float, int]]:
    """Left edge, width and class of each run of evenly spaced decisions."""
    first = np.r_[True, (np.diff(classes) != 0) | (np.diff(positions) > step)]
    starts, stops = positions[first] * WIDTH / total, (positions[np.roll(first, -1)] + step) * WIDTH / total
    return list(zip(starts.round(2).tolist(), (stops - starts).round(2).tolist(), classes[first].tolist(), strict=True))


def cells(image: Array) -> list[tuple[int, int, float]]:
    """Column, row and shade of the cells that are not blank."""
    shades = scaled(image, 1).round(2)
    return [(int(column), int(row), float(shades[row, column])) for row, column in np.argwhere(shades > 0)]


def plane(points: Array) -> Array:
    """(n, 2) positions along the two principal components."""
    centred = points - points.mean(axis=0)
    flat = centred @ np.linalg.svd(centred, full_matrices=False)[2][[0, min(1, len(points) - 1)]].T
    return np.stack([scaled(flat[:, 0], WIDTH, 10), scaled(flat[:, 1], 2 * HEIGHT, 10)], axis=1).round(1)


@cache
def _environment() -> Any:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    return jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )


def render(template: str, path: Path, **values: Any) -> None:
    page = _environment().get_template(template).render(width=WIDTH, height=HEIGHT, **values)
    path.write_text(page, encoding="utf-8", errors="replace")
