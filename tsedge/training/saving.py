"""Puts a finished run into its folder."""

from pathlib import Path

from tsedge.reports.run_page import write_report
from tsedge.runs.folder import replace_run
from tsedge.runs.run import Run
from tsedge.tasks.results import Results


def save(run: Run, folder: Path, results: Results) -> None:
    with replace_run(folder) as staged:
        run.write(staged)
        write_report(staged / "report.html", run, results)
