"""Puts a finished run into its folder."""

import logging
from pathlib import Path

from tsedge.reports.run_page import write_report
from tsedge.runs.folder import replace_run
from tsedge.runs.run import Run
from tsedge.tasks.results import Results

log = logging.getLogger(__name__)


def save(run: Run, folder: Path, results: Results) -> None:
    """A fault in a plugin's part of the report costs only the report, and is raised once the run is safe."""
    report_fault = None
    with replace_run(folder) as staged:
        run.write(staged)
        try:
            write_report(staged / "report.html", run, results)
        except OSError:
            raise
        except Exception as error:
            report_fault = error
    if report_fault:
        log.warning("the run is saved in %s, but without its report, which failed", folder)
        raise report_fault
