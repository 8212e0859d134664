"""Everything that decides a training, from options, a TOML file or an earlier run. Imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tsedge.errors import TsedgeError
from tsedge.options import merged
from tsedge.plugin.method import Method, choose, default_model, settings_of_task
from tsedge.read_options import ReadOptions

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Config:
    data: str | None = None
    test: str | None = None
    task: str | None = None  # by default the model's own
    model: str | None = None  # by default the task's own
    representation: str | None = None  # by default the model's own
    settings: dict[str, Any] = field(default_factory=dict)
    window: str | None = None
    hop: str | None = None
    stride: str | None = None
    test_groups: tuple[str, ...] = ()
    folds: int | None = None
    seed: int = 0
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.folds is not None and self.folds < 2:
            raise TsedgeError(f"--folds must be at least 2, not {self.folds}")
        if not 0 <= self.seed <= MAX_SEED:
            raise TsedgeError(f"--seed must be from 0 to {MAX_SEED}, not {self.seed}")

    def method(self) -> Method:
        return choose(self.model, self.representation, self.settings, self.task)

    def updated(self, options: Mapping[str, Any]) -> "Config":
        """With these options. Settings add to the present ones, but another model starts from its own defaults."""
        base = self
        if options.get("model") not in (None, self.model or default_model(self.task)):
            base = replace(self, representation=None, settings=settings_of_task(self.task, self.settings))
        config = merged(base, options)
        return replace(config, settings=base.settings | config.settings)

    def anchored(self, folder: Path) -> "Config":
        """With its paths made absolute, from `folder`."""

        def absolute(path: str | None) -> str | None:
            return str((folder / path).resolve()) if path else path

        reading = replace(self.reading, intervals=absolute(self.reading.intervals))
        return replace(self, data=absolute(self.data), test=absolute(self.test), reading=reading)


def read_toml(path: Path) -> Config:
    import tomli

    try:
        return Config().updated(tomli.loads(path.read_text(encoding="utf-8-sig"))).anchored(path.parent)
    except ValueError as error:
        raise TsedgeError(f"{path}: {error}") from None
