"""Reads the regions that Label Studio exports for time series and audio.

A task is one recording. In the export JSON, it has the recording's address under `data`, and its regions under
`annotations`. JSON-MIN and CSV have a flat record for each annotation, with the address and a list of regions under
keys that the project has chosen.
"""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from tsedge.data.label.intervals.interval import AUDIO_SECONDS, Interval, Unit
from tsedge.data.wording import listed
from tsedge.errors import TsedgeError

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\]')
_REGIONS_IN_A_CELL = re.compile(r'"\[\{.*""(timeseries)?labels""')

# The key that holds a region's labels tells what was labelled.
_UNITS = {"timeserieslabels": Unit(is_as_plotted=True), "labels": AUDIO_SECONDS}

_ADDRESS = re.compile(r".*/.*\.[a-z]\w{1,7}|[^/@]*\.[a-z]\w{1,7}", re.I)  # an annotator's e-mail address is none
_SHOWN_BESIDE = re.compile(r".*\.(mp4|webm|mov|avi|png|jpe?g|html?)", re.I)  # to help with the labelling
_UPLOADED = re.compile(r"(^|.*/)upload/(\d+/)?([0-9a-f]{8}-)?(?P<name>[^/]+)")

_Task = dict[str, Any]


def is_export(text: str) -> bool:
    return bool(_JSON_START.match(text) or _REGIONS_IN_A_CELL.search(text))


def read(path: Path, text: str) -> list[Interval]:
    try:
        tasks = _tasks_of_json(text) if _JSON_START.match(text) else _tasks_of_csv(text)
    except ValueError as error:
        raise TsedgeError(f"{path} holds no valid JSON ({error})") from None
    except csv.Error as error:
        raise TsedgeError(f"{path} cannot be read as CSV ({error}); export the project as JSON") from None

    intervals = []
    for number, task in enumerate(tasks, 1):
        intervals += _intervals_of(task, where=f"{path}, task {task.get('id', number)}")
    if not intervals:
        raise TsedgeError(f"{path} holds no labelled regions of time series or audio, as Label Studio exports them")
    without_file = list(dict.fromkeys(interval.where for interval in intervals if not interval.file))
    if len(without_file) > 1:
        raise TsedgeError(f"{without_file[0]}: names no file, so its regions cannot be told from those of other tasks")
    return intervals


def _tasks_of_json(text: str) -> list[_Task]:
    parsed = json.loads(text)
    return [parsed] if isinstance(parsed, dict) else _objects(parsed)


def _tasks_of_csv(text: str) -> list[_Task]:
    """A cell holds all regions of a task, so a line may be longer than `cells.split` takes."""
    delimiter = max(",\t;", key=text.partition("\n")[0].count)
    tasks = []
    for row in csv.DictReader(io.StringIO(text), delimiter=delimiter):
        tasks.append({key: json.loads(cell) if str(cell).startswith("[{") else cell for key, cell in row.items()})
    return tasks


def _intervals_of(task: _Task, where: str) -> list[Interval]:
    if isinstance(task.get("data"), dict):
        inputs = task["data"]
        annotations = [one for one in _objects(task.get("annotations")) if not one.get("was_cancelled")]
        regions = _objects([result.get("value") for one in annotations for result in _objects(one.get("result"))])
    else:
        inputs = task
        regions = [region for value in task.values() for region in _objects(value)]

    intervals = []
    for region in regions:
        key = next((key for key in _UNITS if region.get(key)), None)
        if key is None or "start" not in region:  # another kind of answer, such as a transcript
            continue
        if region["start"] is None or region.get("end") is None:
            raise TsedgeError(f"{where}: a region needs both a start and an end")
        intervals.append(
            Interval(
                where=where,
                file=_recording(inputs.values(), where),
                start=str(region["start"]),
                end=str(region["start"] if region.get("instant") else region["end"]),
                label=_only_label(region[key], where),
                unit=_UNITS[key],
                file_is_remote=True,
            )
        )
    return intervals


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _only_label(labels: object, where: str) -> str:
    names = list(map(str, labels if isinstance(labels, list) else [labels]))
    if len(names) > 1:
        raise TsedgeError(f"{where}: a region has the labels {listed(names)}, and a sample can have only one")
    return names[0].strip()


def _recording(inputs: Iterable[object], where: str) -> str:
    """The path of the task's recording. Empty if the task holds the samples themselves."""
    paths = [_path_in(value) for value in inputs if isinstance(value, str)]
    paths = [path for path in paths if _ADDRESS.fullmatch(path) and not _SHOWN_BESIDE.fullmatch(path)]
    by_name = {path.rpartition("/")[2]: path for path in sorted(paths, key=len)}
    if len(by_name) > 1:
        raise TsedgeError(f"{where}: has several files, {listed(list(by_name))}; keep one recording in each task")
    return next(iter(by_name.values()), "")


def _path_in(address: str) -> str:
    """An uploaded file keeps its name behind eight hexadecimal digits. One in local storage has its path in ?d=."""
    try:
        url = urlsplit(address)
    except ValueError:
        return ""
    local_paths = parse_qs(url.query).get("d")
    if local_paths:
        return local_paths[0]
    uploaded = _UPLOADED.fullmatch(url.path)
    return unquote(uploaded["name"] if uploaded else url.path)
