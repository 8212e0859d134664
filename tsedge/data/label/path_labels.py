"""The classes that folders and file names give, where no option says which part of a path is the label."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from tsedge.data.recordings import label_key
from tsedge.errors import TsedgeError
from tsedge.tables.cells import for_shell

_DATE = r"20\d\d[-_]?[01]\d[-_]?[0-3]\d(?:[-_T .]\d+)*"  # with or without the time of day
_NUMBERED = re.compile(rf"(?P<word>.*?)(?P<mark>[ _.\-(]*)(?P<number>(?P<date>{_DATE})|\d+)(?P<close>\)?)")
_WITH_DECIMALS = re.compile(r"[^.]*\d\.(?P<decimals>\d{1,3})(?P<unit>[ _]?[^\W\d]*)")
_CLASS = re.compile(r"class|label|gesture|activity|action|state|mode|fault", re.I)  # what numbers classes
_NO_CLASS = re.compile(  # what a number counts when it counts no classes
    r"subject|subj|sub|user|person|participant|patient|volunteer|session|day|trial|take|rec|recording|file|log|"
    r"data|dataset|capture|measurement|experiment|exp",
    re.I,
)
_PART = re.compile(r"test|testing|val|valid|validation", re.I)


def among_known(root: Path, files: Sequence[Path], known: Collection[str]) -> dict[Path, str]:
    """The class of each file, where a trained model's classes are `known`."""
    keys = {label_key(name).casefold() for name in known}
    labels = {}
    for file in files:
        folders = file.relative_to(root).parts[:-1] if root != file else ()
        names = [*folders, file.stem, _before_id(file), file.absolute().parent.name]
        unknown = names[0] if root != file else ""
        labels[file] = next((name for name in names if label_key(name).casefold() in keys), unknown)
    return labels


def guess(root: Path, files: Sequence[Path]) -> dict[Path, str]:
    """The class of each file, from its folder or its name. Empty where the names only count recordings."""
    if list(files) == [root]:
        return {}
    folders = _top_folders(root, files)
    if len(set(folders.values())) > 1:
        _check_folders(root, folders)
        return folders
    if len(folders) == len(files):
        return guess(root / folders[files[0]], files)
    has_ids = not _have_decimals(files)
    labels = {file: _before_id(file) if has_ids else file.stem for file in files}
    if len(set(labels.values())) < len(files):
        return labels
    numbers = _numbers_by_word(file.stem for file in files)
    if len(numbers) == 1 and len(files) > 1 and _counts_recordings(files[0].stem):
        return {}
    if len(numbers) > 1 and max(map(len, numbers.values())) > 1:
        example = next(file for file in files if _NUMBERED.fullmatch(file.stem))
        raise TsedgeError(
            f"the number in {example.name} may count recordings or be part of the class name; give --label COLUMN, "
            f"--pattern '{{label}}{_numbering(example.stem)}{example.suffix}' or --pattern '{{label}}{example.suffix}'"
        )
    return labels


def class_folders(root: Path, files: Sequence[Path]) -> dict[Path, str]:
    """The folder of each file, if there are several and they are named in words as classes are."""
    folders = _top_folders(root, files)
    return folders if len(_numbers_by_word(set(folders.values()))) > 1 else {}


def pattern_at(root: Path, file: Path, level: int, field: str = "{label}") -> str:
    """The pattern that takes the label from one level of the paths that are as deep as this one."""
    depth = len(file.relative_to(root).parts)
    parts = [field if at == level else "*" for at in range(depth)]
    return "/".join(parts) + (file.suffix if level == depth - 1 else "")


def _top_folders(root: Path, files: Sequence[Path]) -> dict[Path, str]:
    return {file: file.relative_to(root).parts[0] for file in files if root not in (file, file.parent)}


def _check_folders(root: Path, folders: dict[Path, str]) -> None:
    """Stop where the folders may be subjects, trials or parts of the data as well as classes."""
    names, example = set(folders.values()), next(iter(folders))
    as_classes = f"--pattern {for_shell(pattern_at(root, example, 0))}"
    if part := next((name for name in sorted(names) if _PART.fullmatch(name)), None):
        raise TsedgeError(
            f"the folder {root / part} would be a class. If it is held-out data, move it away and give it as --test; "
            f"if it is a class, give {as_classes}"
        )
    numbers = _numbers_by_word(names)
    counted = [word for word, found in numbers.items() if any(number + 1 in found for number in found)]
    dated = Counter(match["word"] for match in map(_NUMBERED.fullmatch, sorted(names)) if match and match["date"])
    counted += [word for word, count in dated.items() if count > 1 and word not in counted]
    if len(counted) > 1:
        example = next(file for file, name in folders.items() if _word(name) == counted[0] != name)
        as_trials = pattern_at(root, example, 0, "{label}" + _numbering(folders[example]))
        raise TsedgeError(
            f"the number in the folder {folders[example]} may count recordings or be part of the class name; give "
            f"--label COLUMN, --pattern {for_shell(as_trials)} or {as_classes}"
        )
    inside: defaultdict[str, set[str]] = defaultdict(set)  # the folders that hold a file or folder of each name
    for file, folder in folders.items():
        inside[_word(_before_id(Path(file.relative_to(root).parts[1])))].add(folder)
    shared = [word for word, holders in inside.items() if word and len(holders) > 1]
    word = _word(folders[example])
    may_be_subjects = _NO_CLASS.fullmatch(word) or dated or (len(shared) > 1 and not _CLASS.fullmatch(word))
    if len(numbers) == 1 and may_be_subjects:
        inner = Path(example.relative_to(root).parts[1])
        field = "{label}" + (".{id}" if "." in inner.stem else _numbering(inner.stem))
        by_inner = "{group}" + pattern_at(root, example, 1, field).removeprefix("*")
        other = f"--pattern {for_shell(by_inner)}" if len(shared) > 1 else "--label COLUMN or --intervals"
        raise TsedgeError(
            f"folders such as {folders[example]} may be subjects or sessions, and not classes; give {other}, or, if "
            f"they are the classes, {as_classes}"
        )


def _word(name: str) -> str:
    """A name less the number at its end."""
    numbered = _NUMBERED.fullmatch(name)
    return numbered["word"] if numbered else name


def _numbers_by_word(names: Iterable[str]) -> dict[str, list[int]]:
    """The numbers that follow each word; -2, which no number follows, where the word stands alone."""
    numbers = defaultdict(list)
    for name in sorted(names):
        numbered = _NUMBERED.fullmatch(name)
        numbers[_word(name)].append(int(re.sub(r"\D", "", numbered["number"])) if numbered else -2)
    return numbers


def _numbering(name: str) -> str:
    """The number at the end of a name, as a field of a pattern."""
    numbered = _NUMBERED.fullmatch(name)
    if not numbered:
        return ""
    return numbered["mark"] + re.sub(r"\d+", "{n}", numbered["number"]) + numbered["close"]


def _counts_recordings(name: str) -> bool:
    """Whether a numbered name is that of a recording, such as session_3 or a date, and not of a class."""
    return bool(_NO_CLASS.fullmatch(_word(name))) or sum(map(str.isdecimal, name)) >= 6


def _have_decimals(files: Sequence[Path]) -> bool:
    """Whether the points in the names are those of numbers, as in 0.5kg.csv, and set off no ids, as in 3.1.csv."""
    matches = [_WITH_DECIMALS.fullmatch(file.stem) for file in files if "." in file.stem]
    numbers = [match for match in matches if match]
    if not numbers or len(numbers) < len(matches):
        return False
    decimals = {int(number["decimals"]) for number in numbers}
    count_up = min(decimals) <= 1 and max(decimals) - min(decimals) < len(decimals)
    return all(number["unit"] for number in numbers) or not count_up


def _before_id(file: Path) -> str:
    return file.name.partition(".")[0]
