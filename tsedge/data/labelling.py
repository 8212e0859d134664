"""Gives recordings their labels: from a table of intervals, from their paths, or from their own column."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from tsedge.data import intervals, paths
from tsedge.data.recordings import Recording, Runs
from tsedge.errors import TsedgeError
from tsedge.samples.reading import Reading

log = logging.getLogger(__name__)

Files = dict[Path, list[Recording]]


class NoLabels(TsedgeError):
    pass


def leave_out(names: Sequence[object], reason: str) -> None:
    if names:
        more = f" (and {len(names) - 3} more)" if len(names) > 3 else ""
        log.warning("left out %s%s: %s", ", ".join(map(str, names[:3])), more, reason)


def label(
    root: Path, found: Files, fields: dict[Path, dict[str, str]], reading: Reading, known: Collection[str] | None
) -> tuple[Files, bool]:
    """The labelled recordings of each file, and whether their labels were taken from file names."""
    own = [file for file, group in found.items() if any(one.labels is not None or one.whole for one in group)]
    names: dict[Path, str] = {}
    by_name = False
    if reading.intervals and (tabled := _from_table(found, reading, required=known is None)):
        found = tabled
    elif fields and reading.labels_in_paths:
        names = {file: values["label"] for file, values in fields.items()}
    elif not own and (not reading.label or known is not None):
        names = paths.path_labels(root, list(found), known)
        by_name = all(name == file.stem for file, name in names.items())
        names = names if not reading.label or set(names.values()) <= set(known or ()) else {}
    elif own and not reading.label and 2 * len(own) < len(found):
        raise TsedgeError(
            f"{own[0]} has labels of its own, and most files have none. Move it away to take the labels from the "
            "paths, or give --label COLUMN to use only the files that have that"
        )
    for file, name in names.items():
        found[file] = [replace(one, labels=Runs.constant(name)) for one in found.get(file, [])]
    kept = {file: [one for one in group if one.labels and any(one.labels.names)] for file, group in found.items()}
    if not any(kept.values()):
        channels = next(iter(found.values()))[0].channel_names
        if reading.label:
            raise TsedgeError(
                f"{root} has no label column {reading.label!r}; its channels are {', '.join(channels[:20])}"
            )
        wide = ". A series in each row is read from .tsv, label first and no header" if len(channels) > 32 else ""
        raise NoLabels(f"{root} has no labels; give a folder per class, --label COLUMN, --pattern or --intervals{wide}")
    leave_out([file for file in found if not kept[file]], "no labels")
    return kept, by_name


def _from_table(found: Files, reading: Reading, required: bool) -> Files | None:
    """One table may serve the training and the test data, so a row need not concern these files."""
    rows: dict[Path, list[intervals.Interval]] = {file: [] for file in found}
    elsewhere: list[intervals.Interval] = []
    table = intervals.read_intervals(Path(str(reading.intervals)))
    for interval in table:
        concerned = [file for file in found if intervals.concerns(interval, file)]
        if len(concerned) > 1:
            raise TsedgeError(
                f"{interval.where}: fits {len(concerned)} of the data files; its file column must name one"
            )
        (rows[concerned[0]] if concerned else elsewhere).append(interval)
    if len(elsewhere) == len(table):
        if required:
            raise TsedgeError(f"{reading.intervals} names none of the data files, such as {next(iter(found)).name}")
        return None
    leave_out(list(dict.fromkeys(one.file for one in elsewhere)), "named in --intervals, but not among these files")
    return {
        file: [
            replace(one, labels=intervals.label_runs(one, rows[file], reading) if rows[file] else None) for one in group
        ]
        for file, group in found.items()
    }
