"""The light descriptions that hooks return. Heavy code is named, not imported, so discovery stays fast."""

import pkgutil
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from tsedge.plugin.settings import NoSettings

Form = Literal["series", "image", "tokens"]


@dataclass(frozen=True)
class Spec:
    kind: ClassVar[str]
    name: str
    summary: str
    target: Any  # "package.module:name", or the object itself
    settings: type = NoSettings

    def load(self) -> Any:
        return pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target


@dataclass(frozen=True)
class RepresentationSpec(Spec):
    """`target` is a subclass of `tsedge.Representation`."""

    kind = "representation"
    yields: Form = "series"


@dataclass(frozen=True)
class ModelSpec(Spec):
    """`target` is a subclass of `tsedge.Model`."""

    kind = "model"
    accepts: tuple[Form, ...] = ("series",)
    representation: str = "series"
    wraps: str | None = None  # a setting that names another model, whose input and representation then apply


@dataclass(frozen=True)
class ReaderSpec(Spec):
    """`target` takes a `tsedge.data.recordings.Request` and returns recordings, or None to decline the file."""

    kind = "reader"
    suffixes: tuple[str, ...] = ()
    general: bool = False  # asked after the other readers of a suffix


@dataclass(frozen=True)
class ExporterSpec(Spec):
    """`target` takes a `tsedge.exporting.Job` and returns a `tsedge.exporting.Exported`."""

    kind = "exporter"
    suffixes: tuple[str, ...] = ()  # "" stands for a run folder


@dataclass(frozen=True)
class SourceSpec(Spec):
    """`target` is a subclass of `tsedge.runtime.source.Source`. It serves addresses that start with `name://`."""

    kind = "source"
