"""The light descriptions that hooks return. Heavy code is named, not imported, so discovery stays fast."""

import pkgutil
import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from tsedge.errors import TsedgeError
from tsedge.plugin.settings import NoSettings

Form = Literal["series", "image", "tokens"]

DEFAULT_MODEL = "edge-rocket"
ANY_TASK = "*"  # among a model's tasks: it is fitted by descent, so it can minimise any task's loss


@dataclass(frozen=True)
class Spec:
    kind: ClassVar[str]
    name: str
    summary: str
    target: Any  # "package.module:name", or the object itself
    settings: type = NoSettings

    def load(self) -> Any:
        return _resolve(self.target)


def _resolve(target: Any) -> Any:
    if not isinstance(target, str):
        return target
    try:
        return pkgutil.resolve_name(target)
    except AttributeError as error:
        raise TsedgeError(f"a plugin names {target}, which cannot be loaded: {error}") from error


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
    tasks: tuple[str, ...] = ("classification",)  # those that it can be trained for; the first is the default


@dataclass(frozen=True)
class TaskSpec(Spec):
    """`target` is a subclass of `tsedge.Task`."""

    kind = "task"
    decoder: Any = None  # a subclass of `tsedge.Decoder`, named as `target` is
    model: str = ""  # the one that is trained where the user names none
    refines: str | None = None  # a more general task, for which this one's models may be asked too

    def __post_init__(self) -> None:
        if self.decoder is None or not self.model:
            raise TypeError(f"the task {self.name} needs a decoder and a default model")

    def load_decoder(self) -> Any:
        return _resolve(self.decoder)


@dataclass(frozen=True)
class ReaderSpec(Spec):
    """`target` takes a `tsedge.data.recordings.Request` and returns recordings, or None to decline the file."""

    kind = "reader"
    suffixes: tuple[str, ...] = ()
    general: bool = False  # asked after the other readers of a suffix
    may_be_stray: bool = False  # such files also lie beside recordings, so a folder's other formats go first


@dataclass(frozen=True)
class ImporterSpec(Spec):
    """`target` takes a `tsedge.exporting.Job` and returns a `tsedge.exporting.Imported`."""

    kind = "importer"
    suffixes: tuple[str, ...] = ()  # of the files that it takes
    runs: bool = False  # whether it takes tsedge's own runs

    def __post_init__(self) -> None:
        for suffix in self.suffixes:
            if not re.fullmatch(r"\.[^.]+", suffix):
                raise TypeError(f"the suffixes of the importer {self.name} must be like ('.h5',), not {self.suffixes}")


@dataclass(frozen=True)
class TargetSpec(Spec):
    """`target` is a subclass of `tsedge.exporting.Target`. `tsedge export --target` takes its name."""

    kind = "target"


@dataclass(frozen=True)
class StreamingRuleSpec(Spec):
    """`target` takes a node's `Context` and returns its result as a `View`, or raises `NotLocal`."""

    kind = "streaming rule"
    operators: tuple[str, ...] = ()  # the ONNX operators that it is asked about

    def __post_init__(self) -> None:
        if isinstance(self.operators, str) or not self.operators:
            raise TypeError(f"the streaming rule {self.name} needs operators, like ('CumSum',)")


@dataclass(frozen=True)
class SourceSpec(Spec):
    """`target` is a subclass of `tsedge.runtime.source.Source`. It serves addresses that start with `name://`."""

    kind = "source"
