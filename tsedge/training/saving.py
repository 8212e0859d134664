"""Puts a finished run into its folder."""

import logging
import shutil
from itertools import count
from pathlib import Path

from tsedge.data.windows import Windows
from tsedge.evaluation.predictions import Predictions
from tsedge.files import replace_folder
from tsedge.training.record import RUN_FILES
from tsedge.training.report import write_report
from tsedge.training.run import Run

log = logging.getLogger(__name__)


def save(run: Run, folder: Path, predictions: Predictions | None, training: Windows) -> None:
    with replace_folder(folder) as staged:
        run.write(staged)
        write_report(staged / "report.html", run, predictions, training)
        # What else a replaced run's folder holds is the user's. Its exports are set aside, lest they pass for new.
        kept = [path for path in folder.glob("*") if path.name not in RUN_FILES]
        stale = [path for path in kept if path.name.endswith((".onnx", ".enrolled.json"))]
        aside = next(name for number in count(1) if not (folder / (name := f"earlier-{number}")).exists())
        for path in kept:
            target = staged / aside / path.name if path in stale else staged / path.name
            target.parent.mkdir(exist_ok=True)
            shutil.copytree(path, target, symlinks=True) if path.is_dir() else shutil.copy2(path, target)
    if stale:
        log.warning("the earlier run's exports and enrolments are now in %s", folder / aside)
