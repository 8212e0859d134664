"""The limits within which a search's winner must stay."""

from dataclasses import asdict, dataclass

from tsedge.errors import TsedgeError
from tsedge.exporting import Footprint

# The footprint of a rough fit may be this many times that of the real one, since some sizes follow from the data.
_ROUGH_FIT_ERROR = 1.25


@dataclass(frozen=True)
class Budget:
    # Of the ONNX file that streams.
    latency_us: float | None
    size_kb: float | None

    # Of the C export.
    flash_kb: float | None = None
    ram_kb: float | None = None

    def __post_init__(self) -> None:
        for name, limit in asdict(self).items():
            if limit is not None and not limit >= 0:
                raise TsedgeError(f"--max-{name.replace('_', '-')} must be above 0, not {limit}")

    @property
    def is_for_microcontroller(self) -> bool:
        return bool(self.flash_kb or self.ram_kb)

    def allows(self, latency_us: float, size_kb: float, footprint: Footprint | None = None) -> bool:
        fast_enough = not self.latency_us or latency_us <= self.latency_us
        small_enough = not self.size_kb or size_kb <= self.size_kb
        fits_chip = self._holds(footprint) if footprint else not self.is_for_microcontroller
        return fast_enough and small_enough and fits_chip

    def rules_out(self, rough_footprint: Footprint) -> bool:
        """Whether a model whose rough fit has this footprint is not worth training."""
        return not self._holds(rough_footprint, _ROUGH_FIT_ERROR)

    def _holds(self, footprint: Footprint, allowance: float = 1.0) -> bool:
        fits_flash = not self.flash_kb or footprint.flash_kb <= allowance * self.flash_kb
        fits_ram = not self.ram_kb or footprint.ram_kb <= allowance * self.ram_kb
        return fits_flash and fits_ram
