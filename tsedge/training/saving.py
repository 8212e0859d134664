"""Puts a finished run into its folder."""

from pathlib import Path

from tsedge.data.windows import Windows
from tsedge.reports.run_page import write_report
from tsedge.runs.folder import replace_run
from tsedge.runs.run import Run
from tsedge.tasks.classification.predictions import Predictions


def save(run: Run, folder: Path, predictions: Predictions | None, training: Windows) -> None:
    with replace_run(folder) as staged:
        run.write(staged)
        write_report(staged / "report.html", run, predictions, training)
