"""What --rename makes of a label."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tsedge.data.purpose import Purpose
from tsedge.data.recordings import is_label, label_key
from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.read_options import split_rename


@dataclass(frozen=True)
class Rename:
    old: str  # a label, or a glob
    new: str

    def __str__(self) -> str:
        return f"--rename {for_shell(f'{self.old}={self.new}')}"

    def names(self, label: str) -> bool:
        """Whether it spells this label out."""
        return label_key(self.old) == label_key(label)

    def fits(self, label: str) -> bool:
        return is_label(label) and (self.names(label) or fnmatchcase(label_key(label), label_key(self.old)))


class Renames:
    """Each label is renamed once at most, so the order of the options does not matter."""

    def __init__(self, purpose: Purpose) -> None:
        options = purpose.options
        self.all = [Rename(*split_rename(text)) for text in options.rename]

        # Globs pass over what other options name, and over classes that a model has under their own names.
        spared = [*options.ignore_labels, options.background or ""]
        if purpose.model:
            new_names = {rename.new for rename in self.all}
            spared += [label for label in purpose.model.labels if label not in new_names]
        self._spared_keys = set(map(label_key, spared))

    def class_of(self, label: str) -> str:
        claims = self.claiming(label)
        for other in claims[1:]:
            if label_key(other.new) != label_key(claims[0].new):
                raise TsedgeError(
                    f"the label {quoted(label)} fits both {claims[0]} and {other}; change one so that it does not"
                )
        return claims[0].new if claims else label

    def claiming(self, label: str) -> Sequence[Rename]:
        if label_key(label) in self._spared_keys:
            return [rename for rename in self.all if rename.names(label)]
        return [rename for rename in self.all if rename.fits(label)]
