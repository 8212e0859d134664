"""The classes that folders and file names give, where no option says which part of a path is the label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tsedge.data.documents import is_prose, is_sound, may_be_memo, may_be_notes
from tsedge.data.join.joining import Joined
from tsedge.data.label import numbered_names
from tsedge.data.label.numbered_names import number_as_field, word_of
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import RecordingsByFile
from tsedge.data.renames import Renames
from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.read_options import LABEL, ReadOptions

# The words before a number that show what it counts.
_CLASS_WORD = re.compile(r"class|label|gesture|activity|action|state|mode|fault", re.I)
_RECORDING_WORD = re.compile(
    r"subject|subj|sub|user|person|participant|patient|volunteer|session|day|trial|take|rec|recording|file|log|"
    r"data|dataset|capture|measurement|experiment|exp",
    re.I,
)
_HELD_OUT_PART = re.compile(r"test|testing|val|valid|validation", re.I)
_WITH_DECIMALS = re.compile(r"[^.]*\d\.(?P<decimals>\d{1,3})(?P<unit>[ _]?[^\W\d]*)")
_MIN_DIGITS_OF_A_STAMP = 6  # a name with this many holds a date or a time, and names no class


def guess(root: Path, files: Sequence[Path], purpose: Purpose) -> dict[Path, str]:
    """The class of each file, from its folder or its name. Empty where the names only count recordings.

    Names that --rename fits are classes, whatever they look like.
    """
    if list(files) == [root]:
        return {}
    renames = Renames(purpose)
    given = purpose.options.pattern
    folders = _top_folders(root, files)
    if len(set(folders.values())) > 1:
        _refuse_held_out_folder(root, folders, given)
        if not any(map(renames.claiming, folders.values())):
            _refuse_trial_folders(root, folders, given)
            _refuse_subject_folders(root, folders, given)
        return folders
    all_in_one_folder = len(folders) == len(files)
    if all_in_one_folder:
        return guess(root / folders[files[0]], files, purpose)
    return _from_file_names(files, renames)


def class_folders(root: Path, files: Sequence[Path]) -> dict[Path, str]:
    """The top folder of each file, if there are several and they are named in words as classes are."""
    folders = _top_folders(root, files)
    words = {word_of(folder) for folder in folders.values()}
    return folders if len(words) > 1 else {}


def pattern_at(root: Path, file: Path, level: int, given: str | None, field: str = LABEL) -> str:
    """The pattern that takes the label from one level of the paths that are as deep as this one.

    At the other levels it keeps the `given` pattern of the user, which may choose a sensor or name the groups.
    """
    depth = len(file.relative_to(root).parts)
    names = ["*"] * depth + (given.split("/") if given else [])
    parts = names[-depth:]
    is_file_name = level == depth - 1
    parts[level] = field + file.suffix if is_file_name else field
    return "/".join(parts)


def check_class_folders(joined: Joined, labelled: RecordingsByFile, options: ReadOptions) -> None:
    """Where the top folders were taken for the classes, they must not be sensors, and none may vanish."""
    classes = {name for recordings in labelled.values() for recording in recordings for name in recording.label_names}
    top_names = {file.relative_to(joined.root).parts[0] for file in labelled}
    if classes != top_names:
        return
    if joined.folders_are_sensors:
        raise TsedgeError(joined.folders_are_sensors)
    if options.pattern:  # the user has chosen the files
        return
    among_sounds = any(map(is_sound, labelled))
    for file, folder in _top_folders(joined.root, joined.skipped.stray).items():
        if folder not in classes and not _is_notes_or_memo(file, among_sounds):
            raise TsedgeError(
                f"the class {quoted(folder)} would be lost, since its files, such as {file}, have another format than "
                "the other recordings; save them all in one format, or move the folder away"
            )
    unread = joined.skipped.foreign + joined.skipped.tableless
    for file, folder in _top_folders(joined.root, unread).items():
        if folder not in classes and not _is_notes_or_memo(file, among_sounds):
            raise TsedgeError(
                f"the class {quoted(folder)} would be lost, since none of its files can be read, such as {file}; "
                "save them in a format that `tsedge plugins` lists, or move the folder away"
            )


def _is_notes_or_memo(file: Path, among_sounds: bool) -> bool:
    """Where the recordings are sounds, what looks like a voice memo is one of them."""
    is_memo = may_be_memo(file) and not among_sounds
    return is_memo or (may_be_notes(file) and is_prose(file))


def _top_folders(root: Path, files: Sequence[Path]) -> dict[Path, str]:
    """For each file that lies in a folder below the root, the first such folder of its path."""
    return {file: file.relative_to(root).parts[0] for file in files if root not in (file, file.parent)}


def _folders_as_classes(root: Path, folders: dict[Path, str], given: str | None) -> str:
    """The option that takes the top folders for the classes."""
    return f"--pattern {for_shell(pattern_at(root, next(iter(folders)), level=0, given=given))}"


def _refuse_held_out_folder(root: Path, folders: dict[Path, str], given: str | None) -> None:
    held_out = sorted(name for name in set(folders.values()) if _HELD_OUT_PART.fullmatch(name))
    if held_out:
        raise TsedgeError(
            f"the folder {root / held_out[0]} would be a class. If it is held-out data, move it away and give it as "
            f"--test; if it is a class, give {_folders_as_classes(root, folders, given)}"
        )


def _refuse_trial_folders(root: Path, folders: dict[Path, str], given: str | None) -> None:
    """Stop at walk_1/, walk_2/, run_1/ and run_2/, or at the same with dates."""
    by_word = numbered_names.by_word(set(folders.values()))
    counted = [word for word, names in by_word.items() if numbered_names.count_up(names)]
    dated = [word for word, names in by_word.items() if sum(map(numbered_names.is_dated, names)) > 1]
    repeated_words = list(dict.fromkeys(counted + dated))
    if len(repeated_words) < 2:
        return
    word = repeated_words[0]
    example = next(file for file, name in folders.items() if name != word and word_of(name) == word)
    as_trials = pattern_at(root, example, level=0, given=given, field=LABEL + number_as_field(folders[example]))
    raise TsedgeError(
        f"the number in the folder {folders[example]} may count recordings or be part of the class name; give "
        f"--label COLUMN, --pattern {for_shell(as_trials)} or {_folders_as_classes(root, folders, given)}"
    )


def _refuse_subject_folders(root: Path, folders: dict[Path, str], given: str | None) -> None:
    """Stop at subject1/ and subject2/, at dates, and at s1/ and s2/ where both hold a walk.csv and a run.csv."""
    names = set(folders.values())
    words = set(map(word_of, names))
    if len(words) > 1:
        return
    word = words.pop()
    classes_lie_inside = len(_words_in_several_folders(root, folders)) > 1
    named_like_recordings = _RECORDING_WORD.fullmatch(word) or any(map(numbered_names.is_dated, names))
    named_like_classes = _CLASS_WORD.fullmatch(word)
    if not named_like_recordings and (named_like_classes or not classes_lie_inside):
        return

    example = next(iter(folders))
    as_subjects = "--label COLUMN or --intervals"
    if classes_lie_inside:
        as_subjects = f"--pattern {for_shell(_pattern_with_groups(root, example, given))}"
    raise TsedgeError(
        f"folders such as {folders[example]} may be subjects or sessions, and not classes; give {as_subjects}, or, if "
        f"they are the classes, {_folders_as_classes(root, folders, given)}"
    )


def _words_in_several_folders(root: Path, folders: dict[Path, str]) -> list[str]:
    """The words that name a file or folder in more than one of the top folders."""
    folders_with: defaultdict[str, set[str]] = defaultdict(set)
    for file, folder in folders.items():
        inner_name = file.relative_to(root).parts[1]
        folders_with[word_of(_before_id(inner_name))].add(folder)
    return [word for word, holders in folders_with.items() if word and len(holders) > 1]


def _pattern_with_groups(root: Path, example: Path, given: str | None) -> str:
    """The pattern that takes the top folders for groups, and the names within them for labels."""
    inner_stem = Path(example.relative_to(root).parts[1]).stem
    after_label = ".{id}" if "." in inner_stem else number_as_field(inner_stem)
    pattern = pattern_at(root, example, level=1, given=given, field=LABEL + after_label)
    return "{group}" + pattern[1:] if pattern.startswith("*/") else pattern


def _from_file_names(files: Sequence[Path], renames: Renames) -> dict[Path, str]:
    if _points_are_decimal(files):
        labels = {file: file.stem for file in files}
    else:
        labels = {file: _before_id(file.name) for file in files}
    some_class_has_several_files = len(set(labels.values())) < len(files)
    if some_class_has_several_files or any(map(renames.claiming, labels.values())):
        return labels

    by_word = numbered_names.by_word(file.stem for file in files)
    if len(by_word) == 1 and len(files) > 1 and _counts_recordings(files[0].stem):
        return {}
    if len(by_word) > 1 and any(len(names) > 1 for names in by_word.values()):
        example = next(file for file in files if numbered_names.has_running_number(file.stem))
        without_number = LABEL + number_as_field(example.stem) + example.suffix
        raise TsedgeError(
            f"the number in {example.name} may count recordings or be part of the class name; give --label COLUMN, "
            f"--pattern {for_shell(without_number)} or --pattern {for_shell(LABEL + example.suffix)}"
        )
    return labels


def _counts_recordings(name: str) -> bool:
    """Whether a numbered name is that of a recording, such as session_3 or a date, and not of a class."""
    digits = sum(map(str.isdecimal, name))
    return bool(_RECORDING_WORD.fullmatch(word_of(name))) or digits >= _MIN_DIGITS_OF_A_STAMP


def _points_are_decimal(files: Sequence[Path]) -> bool:
    """Whether the points in the names are those of numbers, as in 0.5kg.csv, and set off no ids, as in 3.1.csv."""
    matches = [_WITH_DECIMALS.fullmatch(file.stem) for file in files if "." in file.stem]
    numbers = [match for match in matches if match]
    if not numbers or len(numbers) < len(matches):
        return False
    if all(number["unit"] for number in numbers):
        return True
    after_point = {int(number["decimals"]) for number in numbers}
    count_like_ids = min(after_point) <= 1 and max(after_point) - min(after_point) < len(after_point)
    return not count_like_ids


def _before_id(name: str) -> str:
    """The label in Edge Impulse's walk.3f2a.csv."""
    return name.partition(".")[0]
