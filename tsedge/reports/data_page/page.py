"""What `inspect` says of the data, and then the sections that show it."""

from collections.abc import Sequence
from pathlib import Path

from tsedge.data.dataset import Dataset
from tsedge.data.summary import Summary
from tsedge.errors import printable
from tsedge.plugin.sections import Block, Facts, Note, Section, Styled, Tile, Tiles
from tsedge.reports.data_page import balance, channels, gaps, signals, spectra, wording
from tsedge.reports.data_page.selection import select
from tsedge.reports.page import render_page

MOST_WARNINGS = 30


def data_page(data: Path, dataset: Dataset, summary: Summary, warnings: Sequence[str], refusal: str | None) -> bytes:
    """`refusal` says why the data cannot be trained on."""
    corpus = dataset.corpus
    figures = channels.measure(corpus)
    selection = select(dataset, figures, data)

    sections = [_headline(summary, len(corpus.labels), warnings, refusal), _understood(summary, data)]
    if corpus.labels:
        sections.append(balance.by_class(dataset, selection))
    if summary.groups:
        sections.append(balance.by_group(dataset, selection, summary.groups))
    sections.append(channels.section(corpus, figures, data))
    if selection.channels and any(len(one.starts) for one in selection.classes):
        sections.append(signals.section(dataset, selection, figures, data))
        sections.append(spectra.section(dataset, selection))
    else:
        reason = "There is no window to plot." if selection.channels else "No channel varies."
        sections.append(Section("Signals and spectra", [Note(reason)], wide=True))
    if not corpus.whole:
        sections.append(gaps.section(dataset, selection, data))

    name = wording.name(data.resolve().name)
    return render_page(f"tsedge: {name}", f"The data in {name}", sections)


def _headline(summary: Summary, classes: int, warnings: Sequence[str], refusal: str | None) -> Section:
    blocks: list[Block] = []
    if refusal:
        blocks.append(Note((Styled("Cannot be trained on: ", "bold"), printable(refusal))))
    blocks += [Note((Styled("Warning: ", "bold"), printable(warning))) for warning in warnings[:MOST_WARNINGS]]
    if len(warnings) > MOST_WARNINGS:
        blocks.append(Note(f"The command printed {len(warnings):,} warnings, of which these are the first."))

    rate = f"at {summary.rate:g} Hz" if summary.rate else "at an unknown rate"
    groups = f"in {wording.counted(len(summary.groups), 'group')}" if summary.groups else ""
    window = f"of {wording.length(summary.window, summary.rate)}"
    if summary.whole_series:
        tiles = [Tile("Series", f"{summary.recordings:,}", window)]
    else:
        tiles = [
            Tile("Recordings", f"{summary.recordings:,}", f"{wording.length(summary.samples, summary.rate)} in all"),
            Tile("Windows", f"{sum(summary.windows.values()):,}", window),
            Tile("Gaps", f"{summary.gaps:,}"),
        ]
    tiles.append(Tile("Channels", f"{len(summary.channels):,}", rate))
    tiles.append(Tile("Classes", f"{classes:,}" if classes else "none", groups))
    return Section("", [*blocks, Tiles(tiles)], wide=True)


def _understood(summary: Summary, data: Path) -> Section:
    rows = summary.rows() | summary.rows(short=True)  # every row, with long lists cut short
    facts = Facts([(heading, printable(text)) for heading, text in rows.items()])
    remark = wording.remark("Of a folder with a training and a test part, only the training part is shown.")
    return Section("What was understood", [facts, remark] if data.is_dir() else [facts])
