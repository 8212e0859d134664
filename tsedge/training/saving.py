"""Puts a finished run into its folder."""

from pathlib import Path

from tsedge.data.windows import Windows
from tsedge.evaluation.predictions import Predictions
from tsedge.training.report import write_report
from tsedge.training.run import Run
from tsedge.training.run_folder import replace_run


def save(run: Run, folder: Path, predictions: Predictions | None, training: Windows) -> None:
    with replace_run(folder) as staged:
        run.write(staged)
        write_report(staged / "report.html", run, predictions, training)
