"""Gives recordings their labels: from a table of intervals, from their paths, or from their own column."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsedge.data.label import intervals, path_labels
from tsedge.data.recordings import Recording, Runs, label_key
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.tables import cells
from tsedge.tables.columns import MayBeLabels, TakenAsLabels

log = logging.getLogger(__name__)

Files = dict[Path, list[Recording]]

_MANY_CHANNELS = 32
_OPTIONS = "give a folder per class, --label COLUMN, --pattern or --intervals"


class NoLabels(TsedgeError):
    pass


@dataclass(frozen=True)
class Labelled:
    files: Files  # without the recordings that have no labels
    from_paths: bool = False  # whether no option said that the paths give the labels


def some(names: Sequence[object]) -> str:
    more = f" (and {len(names) - 3} more)" if len(names) > 3 else ""
    return ", ".join(map(str, names[:3])) + more


def leave_out(names: Sequence[object], reason: str) -> None:
    if names:
        log.warning("left out %s: %s", some(names), reason)


def label(
    root: Path,
    found: Files,
    fields: dict[Path, dict[str, str]],
    reading: ReadOptions,
    known: Collection[str] | None,
    rate: float | None,
) -> Labelled:
    """`known` are a trained model's classes, and `rate` is that of recordings without a time column."""
    own = [file for file, group in found.items() if any(one.labels is not None for one in group)]
    from_paths = False
    if reading.intervals and (tabled := _from_table(root, found, reading, known, rate)):
        found = tabled
    elif fields and reading.labels_in_paths:
        found = _with_labels(found, {file: values["label"] for file, values in fields.items()})
    elif own:
        if not reading.label:
            _check_own_labels(root, found, own, training=known is None)
    elif known is not None:
        names = path_labels.among_known(root, list(found), known)
        if not reading.label or set(names.values()) <= set(known):
            found = _with_labels(found, names)
    elif not reading.label:
        names = path_labels.guess(root, list(found))
        _check_left_out_columns(root, found, names)
        found, from_paths = _with_labels(found, names), True
    kept = {file: [one for one in group if one.labels and any(one.labels.names)] for file, group in found.items()}
    if not any(kept.values()):
        raise _no_labels(root, next(iter(found.values()))[0], reading)
    unlabelled = [file for file in found if not kept[file]]
    if unlabelled and from_paths:
        raise TsedgeError(
            f"{some(unlabelled)} lies beside the folders of the classes; move it into one, or leave it out with "
            "--pattern '{label}/*'"
        )
    leave_out(unlabelled, "no labels")
    return Labelled(kept, from_paths)


def _with_labels(found: Files, names: dict[Path, str]) -> Files:
    return {
        file: [replace(one, labels=Runs.constant(names[file])) for one in group] if file in names else group
        for file, group in found.items()
    }


def _no_labels(root: Path, first: Recording, reading: ReadOptions) -> TsedgeError:
    channels = first.channel_names
    if reading.label:
        return TsedgeError(
            f"{root} has no label column {quoted(reading.label)}; its channels are {', '.join(channels[:20])}"
        )
    hint = ". For a whole series in each row, give --row-channels N too" if len(channels) > _MANY_CHANNELS else ""
    return NoLabels(f"{root} has no labels; {_OPTIONS}{hint}")


def _check_own_labels(root: Path, found: Files, own: Sequence[Path], training: bool) -> None:
    """Stop where no option names the label column, and the other files or the folders speak against it."""
    if len(own) < len(found):
        other = next(file for file in found if file not in own)
        raise TsedgeError(
            f"{own[0]} has labels of its own, and {other} has none. Move the first away to take the labels from the "
            "paths; or give it as --intervals if it lists them; or give --label COLUMN to use only the files that "
            "have that"
        )
    guessed = next((note for note in found[own[0]][0].notes if isinstance(note, TakenAsLabels)), None)
    folders = path_labels.class_folders(root, own)
    if not training or guessed is None or not folders:
        return
    pairs = {
        (folder, label_key(name))
        for file, folder in folders.items()
        for one in found[file]
        for name in (one.labels.names if one.labels else ())
    }
    if not len(pairs) == len(set(folders.values())) == len({name for _, name in pairs}):
        pattern = path_labels.pattern_at(root, own[0], 0)
        raise TsedgeError(
            f"the classes may be the folders of {root} or the numbers in column {quoted(guessed.column)}; give "
            f"--pattern {cells.for_shell(pattern)} or --label {cells.for_shell(guessed.column)}"
        )


def _check_left_out_columns(root: Path, found: Files, names: dict[Path, str]) -> None:
    """Stop where a column is as likely to hold the labels as the paths are.

    Several files for a class speak for the paths, unless the column marks anomalies.
    """
    one_file_a_class = len(set(names.values())) == len(names)
    for file, name in names.items():
        for note in found[file][0].notes:
            if isinstance(note, MayBeLabels) and (one_file_a_class or cells.key(note.column) == "anomaly"):
                parts = file.relative_to(root).parts
                level = parts.index(name) if name in parts else len(parts) - 1
                field = "{label}" if name in (*parts, file.stem) else "{label}.{id}"
                pattern = path_labels.pattern_at(root, file, level, field)
                raise TsedgeError(
                    f"the classes may be the values of column {quoted(note.column)} "
                    f"or names such as {quoted(name)} in the paths; "
                    f"give --label {cells.for_shell(note.column)} or --pattern {cells.for_shell(pattern)}"
                )


def _from_table(
    root: Path, found: Files, reading: ReadOptions, known: Collection[str] | None, rate: float | None
) -> Files | None:
    """One table may serve the training and the test data, so a row need not concern these files.

    None for later data that the table does not list, and that has labels of its own or in its paths.
    """
    rows, elsewhere = intervals.by_file(intervals.read_intervals(Path(str(reading.intervals))), list(found))
    unlisted = [file for file in found if not rows[file]]
    if len(unlisted) == len(found):
        if known is not None and _is_labelled_otherwise(root, found, reading, known):
            return None
        if known is None or not reading.background:
            raise TsedgeError(f"{reading.intervals} names none of the data files, such as {unlisted[0].name}")
    if unlisted and not reading.background:
        raise TsedgeError(
            f"{reading.intervals} has no interval for {some(unlisted)}. If nothing happens in such a file, name that "
            "class, as in --background none; to leave out all that the table does not cover, give "
            "--background none --ignore-label none"
        )
    if lost := intervals.not_nearby(elsewhere, root, unlisted[0] if unlisted else next(iter(found))):
        level = logging.WARNING if unlisted else logging.INFO  # a misspelt name makes its file background
        log.log(level, "%s also lists files that are not among these: %s", reading.intervals, some(lost))
    if unlisted:
        log.info("%d of %d files have no interval, and are all %r", len(unlisted), len(found), reading.background)
    listed = [(one, rows[file]) for file, group in found.items() if rows[file] for one in group]
    runs = iter(intervals.label_runs(listed, reading, rate))
    background = Runs.constant(reading.background or "")
    return {
        file: [replace(one, labels=next(runs) if rows[file] else background) for one in group]
        for file, group in found.items()
    }


def _is_labelled_otherwise(root: Path, found: Files, reading: ReadOptions, known: Collection[str]) -> bool:
    if reading.labels_in_paths or any(one.labels for group in found.values() for one in group):
        return True
    names = path_labels.among_known(root, list(found), known).values()
    return set(map(label_key, names)) <= set(map(label_key, known))
