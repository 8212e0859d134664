"""Finished trials on disk, from which an interrupted search resumes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from tsedge.searching.budget import Budget
from tsedge.searching.candidates import Candidate
from tsedge.searching.trials import Trial
from tsedge.storage.files import replace_files
from tsedge.storage.json_fields import from_stored
from tsedge.storage.onnx_file import read_card

_NAME_LENGTH = 24  # hexadecimal digits of a hash


class Journal:
    def __init__(self, folder: Path, identity: str, budget: Budget) -> None:
        """`identity` stands for the data and the options. Trials that ran with others are not found."""
        self._budget = budget
        self.folder = folder
        self._identity = identity

    def add(self, trial: Trial, model_file: bytes) -> None:
        replace_files(
            {
                self._path(trial.candidate, ".onnx"): model_file,
                self._path(trial.candidate, ".json"): json.dumps(asdict(trial)).encode(),
            }
        )

    def find(self, candidate: Candidate) -> Trial | None:
        """None if the trial has not run, or must run again: its files are damaged, or it does not serve the budget."""
        path = self._path(candidate, ".json")
        try:
            trial = from_stored(Trial, json.loads(path.read_bytes()), path)
            if not trial.error:
                read_card(self.model_file(candidate), path)  # which checks the file against its checksum
        except (FileNotFoundError, ValueError):
            return None
        return trial if trial.serves(self._budget) else None

    def trials_of(self, candidates: Sequence[Candidate]) -> list[Trial]:
        """Of those candidates that have been tried."""
        found = [self.find(candidate) for candidate in candidates]
        return [trial for trial in found if trial is not None]

    def still_to_try(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """One that failed may have lacked a GPU, an extra or a node, so it gets another try, after all that is new."""
        new = []
        failed = []
        for candidate in candidates:
            trial = self.find(candidate)
            if trial is None:
                new.append(candidate)
            elif trial.error and not trial.is_ruled_out:
                failed.append(candidate)
        return new + failed

    def model_file(self, candidate: Candidate) -> bytes:
        return self._path(candidate, ".onnx").read_bytes()

    def _path(self, candidate: Candidate, suffix: str) -> Path:
        digest = hashlib.sha256(f"{self._identity} {candidate.name}".encode()).hexdigest()
        return self.folder / (digest[:_NAME_LENGTH] + suffix)
