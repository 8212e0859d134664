"""Stops where no option says where the labels are, and both a column and the paths may hold them."""

from collections.abc import Sequence
from pathlib import Path

from tsedge.data.label import path_labels
from tsedge.data.recordings import RecordingsByFile, label_key
from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.tables import cells


def refuse_files_without_column(files: RecordingsByFile, with_label_column: Sequence[Path]) -> None:
    """One file with a label column, such as earlier predictions, must not displace all the others."""
    if len(with_label_column) == len(files):
        return
    without_column = next(file for file in files if file not in with_label_column)
    raise TsedgeError(
        f"{with_label_column[0]} has labels of its own, and {without_column} has none. Move the first away to take "
        "the labels from the paths; or give it as --intervals if it lists them; or give --label COLUMN to use only "
        "the files that have that"
    )


def refuse_rival_folders(root: Path, files: RecordingsByFile, given_pattern: str | None) -> None:
    """Stop where a column of numbers was taken for the labels, and folders named like classes say something else."""
    first_file = next(iter(files))
    column = files[first_file][0].doubted_label
    if column is None:
        return
    folders = path_labels.class_folders(root, list(files))
    if not folders or _folders_match_labels(files, folders):
        return
    pattern = path_labels.pattern_at(root, first_file, level=0, given=given_pattern)
    raise TsedgeError(
        f"the classes may be the folders of {root} or the numbers in column {quoted(column)}; give "
        f"--pattern {for_shell(pattern)} or --label {for_shell(column)}"
    )


def refuse_rival_columns(
    root: Path, files: RecordingsByFile, classes: dict[Path, str], given_pattern: str | None
) -> None:
    """Stop where a column that was left out is as likely to hold the labels as the paths, which gave `classes`.

    Several files for a class speak for the paths, unless the column marks anomalies.
    """
    one_file_a_class = len(set(classes.values())) == len(classes)
    for file, name in classes.items():
        columns = files[file][0].possible_labels
        rivals = [column for column in columns if one_file_a_class or cells.key(column) == "anomaly"]
        if rivals:
            pattern = _pattern_that_gives(name, root, file, given_pattern)
            raise TsedgeError(
                f"the classes may be the values of column {quoted(rivals[0])} "
                f"or names such as {quoted(name)} in the paths; "
                f"give --label {for_shell(rivals[0])} or --pattern {for_shell(pattern)}"
            )


def _folders_match_labels(files: RecordingsByFile, folders: dict[Path, str]) -> bool:
    """Whether each folder has one label, and each label one folder."""
    pairs = set()
    for file, folder in folders.items():
        for recording in files[file]:
            pairs |= {(folder, label_key(name)) for name in recording.label_names}
    labels = {label for _, label in pairs}
    return len(pairs) == len(set(folders.values())) == len(labels)


def _pattern_that_gives(label: str, root: Path, file: Path, given: str | None) -> str:
    parts = file.relative_to(root).parts
    if label in parts:
        return path_labels.pattern_at(root, file, level=parts.index(label), given=given)
    field = "{label}" if label == file.stem else "{label}.{id}"
    return path_labels.pattern_at(root, file, level=len(parts) - 1, given=given, field=field)
