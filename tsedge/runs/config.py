"""Everything that decides a training, from options, a TOML file or an earlier run. Imports no torch."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_type_hints

from tsedge.errors import TsedgeError, unknown
from tsedge.plugin.method import DEFAULT_MODEL
from tsedge.read_options import ReadOptions
from tsedge.storage.json_fields import convert

_TEXTS = ("window", "hop", "stride", "label", "group", "time", "background", "test_groups", "ignore_labels", "channels")


@dataclass(frozen=True)
class Config:
    data: str | None = None
    test: str | None = None
    model: str = DEFAULT_MODEL
    representation: str | None = None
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
        if not 0 <= self.seed < 2**32:
            raise TsedgeError(f"--seed must be from 0 to {2**32 - 1}, not {self.seed}")

    def updated(self, options: Mapping[str, Any]) -> "Config":
        """With these options, which are this class's fields and those of `ReadOptions`, side by side."""
        hints = get_type_hints(Config) | get_type_hints(ReadOptions)
        del hints["reading"]
        values: dict[str, Any] = {}
        for given, value in options.items():
            name = given.replace("-", "_")
            if name not in hints:
                raise unknown("option", given, hints)
            if value is None or (isinstance(value, tuple | dict) and not value):
                continue
            if isinstance(value, Path) or name in _TEXTS:
                value = [str(item) for item in value] if isinstance(value, list | tuple) else str(value)
            if isinstance(value, dict):
                value = {key: _plain(item) for key, item in value.items()}
            try:
                values[name] = convert(hints[name], _plain(value))
            except TypeError as error:
                raise TsedgeError(f"option {given}: {error}") from None
        reading = dataclasses.replace(
            self.reading, **{key: values.pop(key) for key in vars(self.reading) if key in values}
        )
        same_model = values.get("model", self.model) == self.model
        values["settings"] = (self.settings if same_model else {}) | values.get("settings", {})
        values.setdefault("representation", self.representation if same_model else None)
        return dataclasses.replace(self, **values, reading=reading)

    def anchored(self, folder: Path) -> "Config":
        """With its paths made absolute, from `folder`."""
        data, test, intervals = (
            path and str((folder / path).resolve()) for path in (self.data, self.test, self.reading.intervals)
        )
        return dataclasses.replace(
            self, data=data, test=test, reading=dataclasses.replace(self.reading, intervals=intervals)
        )


def _plain(value: Any) -> Any:
    """Python's own number for one of numpy's, which JSON cannot hold."""
    return value.item() if hasattr(value, "item") else value


def read_toml(path: Path) -> Config:
    import tomli

    try:
        return Config().updated(tomli.loads(path.read_text(encoding="utf-8-sig"))).anchored(path.parent)
    except ValueError as error:
        raise TsedgeError(f"{path}: {error}") from None
