"""The find stage."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsedge.data.binary_files import is_binary, why_unread
from tsedge.data.find import paths, patterns, sensor_names
from tsedge.data.find.stray_formats import stray_files
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import label_key
from tsedge.data.renames import Renames
from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ReaderSpec
from tsedge.read_options import LABEL, ReadOptions


@dataclass(frozen=True)
class PathNames:
    """The names that the path of each file gives it."""

    labels: dict[Path, str]  # from {label} in --pattern
    groups: dict[Path, str]  # from {group} in --pattern
    model_classes: dict[Path, str]  # for a trained model, where --pattern gives no labels


@dataclass(frozen=True)
class Found:
    root: Path  # the file or folder that the user gave
    files: list[Path]  # to be read, in order
    names: PathNames
    unfit: list[Path]  # files that do not fit --pattern
    near_misses: list[Path]  # those of the unfit files that nearly do
    foreign: list[Path]  # files that look like data, in a format that no reader knows
    stray: list[Path]  # files in a format that is read, but is not that of the folder's recordings


def find_files(root: Path, purpose: Purpose) -> Found:
    listing = _list_files(root, purpose.options)
    fitting = _match_pattern(root, listing.data, purpose).files
    stray = stray_files(listing.data, fitting or listing.data, discover().all(ReaderSpec))
    left_out = set(stray)
    listing = replace(listing, data=[file for file in listing.data if file not in left_out])
    match = _match_pattern(root, listing.data, purpose)
    files = _files_meant(root, listing.data, match, purpose)

    model_classes = {}
    labels = match.labels
    if purpose.model and not match.labels:
        class_keys = set(map(_class_key, purpose.model.labels))
        renames = Renames(purpose)
        model_classes = {file: _model_class(root, file, class_keys, renames) for file in files}
        labels = {file: name for file, name in model_classes.items() if renames.class_of(name) in purpose.model.labels}
    sensor_names.refuse_different_sensors(root, files, labels, purpose)

    meant = set(files)
    unfit = [file for file in listing.data if file not in meant]
    of_this_sensor = [file for file in unfit if not sensor_names.two_sensors(root, [files[0], file], labels)]
    return Found(
        root=root,
        files=files,
        names=PathNames(match.labels, match.groups, model_classes),
        unfit=unfit,
        near_misses=patterns.near_misses(purpose.options.pattern or "", root, of_this_sensor),
        foreign=listing.foreign,
        stray=stray,
    )


def _list_files(root: Path, options: ReadOptions) -> paths.Listing:
    if not root.exists():
        raise TsedgeError(f"{root}: no such file or folder")
    if not root.is_dir():
        return paths.Listing(data=[root], foreign=[])

    suffixes = {suffix for reader in discover().all(ReaderSpec) for suffix in reader.suffixes}
    listing = paths.list_folder(root, suffixes)
    files = listing.data
    foreign = listing.foreign
    if options.intervals:
        interval_table = Path(options.intervals).resolve()
        files = [file for file in files if file.resolve() != interval_table]
        foreign = [file for file in foreign if file.resolve() != interval_table]
    if not files:
        unread = next(filter(is_binary, listing.foreign), None)
        if unread:
            raise TsedgeError(f"{root} holds no data files: {why_unread(unread)}")
        raise TsedgeError(f"{root} holds no data files ({', '.join(sorted(suffixes))})")
    return paths.Listing(files, foreign)


def _match_pattern(root: Path, files: Sequence[Path], purpose: Purpose) -> patterns.Match:
    pattern = purpose.options.pattern
    if not pattern:
        return patterns.Match(files=[], labels={}, groups={})
    match = patterns.match(pattern, root, files)
    # A model brings the pattern of its training, which later data need not follow.
    if not match.files and purpose.model is None:
        raise TsedgeError(f"--pattern {quoted(pattern)} fits no file; one is {files[0]}")
    return match


def _files_meant(root: Path, files: list[Path], match: patterns.Match, purpose: Purpose) -> list[Path]:
    """Those that fit the pattern, if any do. In data to predict on, the pattern only chooses among sensors."""
    if not match.files:
        return files
    if purpose.predicting and not sensor_names.two_sensors(root, files, match.labels):
        return files
    return match.files


def _model_class(root: Path, file: Path, class_keys: Collection[str], renames: Renames) -> str:
    """The first name in a path that is a class of the model, or is renamed to one.

    Without one, the top folder or the file's name is a new class, except for a file that was given alone.
    """
    is_alone = file == root
    folders = () if is_alone else file.relative_to(root).parts[:-1]
    _refuse_two_renamed_folders(file, folders, renames)
    before_id = file.name.partition(".")[0]
    names = [*folders, file.stem, before_id, file.absolute().parent.name]
    for name in names:
        if _class_key(renames.class_of(name)) in class_keys:
            return name
    return "" if is_alone else names[0]


def _refuse_two_renamed_folders(file: Path, folders: Sequence[str], renames: Renames) -> None:
    """A glob may fit a folder by chance, as D* does in Day1/F01."""
    renamed = [folder for folder in folders if renames.claiming(folder)]
    if len(set(map(renames.class_of, renamed))) < 2:
        return
    names_below = ["*"] * (len(folders) - folders.index(renamed[-1]))
    raise TsedgeError(
        f"--rename fits both {quoted(renamed[0])} and {quoted(renamed[-1])} in {file}; say which is the label, "
        f"as in --pattern {for_shell('/'.join([LABEL, *names_below]))}"
    )


def _class_key(name: str) -> str:
    return label_key(name).casefold()
