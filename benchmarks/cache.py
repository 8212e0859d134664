"""Keeps results, so that an interrupted benchmark resumes. They are served only to the code that they were measured on.

Each commit has a folder of its own in benchmarks/results, and so has each state of uncommitted changes.
"""

import functools
import hashlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MEASURED_PATHS = ("tsedge", "plugins", "exporters", "benchmarks", "pyproject.toml", "constraints.txt")
HASH_LENGTH = 12  # hexadecimal digits


def git(root, *arguments):
    return subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True).stdout


def code_version(root):
    """The commit, followed by a hash of any uncommitted changes that could move a figure."""
    commit = git(root, "rev-parse", "HEAD").decode()[:HASH_LENGTH]
    changed = git(root, "diff", "--name-only", "--no-renames", "--relative", "-z", "HEAD", "--", *MEASURED_PATHS)
    new = git(root, "ls-files", "--others", "--exclude-standard", "-z", "--", *MEASURED_PATHS)
    names = sorted(name for name in (changed + new).split(b"\0") if name)
    if not names:
        return commit
    digest = hashlib.sha256()
    for name in names:
        path = root / os.fsdecode(name)
        content = path.read_bytes() if path.is_file() else None
        digest.update(repr((name, content)).encode())
    return f"{commit}-{digest.hexdigest()[:HASH_LENGTH]}"


@functools.cache
def results_folder(root=ROOT):
    """It is settled once, since a running benchmark goes on with the code that it has imported."""
    results = root / "benchmarks" / "results"
    results.mkdir(parents=True, exist_ok=True)
    try:
        folder = results / code_version(root)
    except (FileNotFoundError, subprocess.CalledProcessError):  # without git, no earlier result can be trusted
        return Path(tempfile.mkdtemp(prefix="no-commit-", dir=results))
    folder.mkdir(exist_ok=True)
    return folder


def remembered(name, measure, root=ROOT):
    """The result of `measure()`, which JSON must be able to hold."""
    path = results_folder(root) / f"{name}.json"
    if not path.exists():
        unfinished = path.with_suffix(".part")
        unfinished.write_text(json.dumps(measure()))
        unfinished.replace(path)
    return json.loads(path.read_text())
