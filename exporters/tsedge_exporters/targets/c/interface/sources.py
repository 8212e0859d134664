"""The three files of an exported folder, from a step and the model's decoder."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from tsedge import limits
from tsedge.errors import TsedgeError, quoted
from tsedge.runtime.decoders.base import Decoder
from tsedge.signal.clock import MAX_HOLE
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import FAULTS
from tsedge_exporters.targets.c import syntax
from tsedge_exporters.targets.c.interface import sensor_faults, text
from tsedge_exporters.targets.c.interface.decoders import decoder_code
from tsedge_exporters.targets.c.interface.reserved_names import RESERVED_NAMES
from tsedge_exporters.targets.c.step_code import HEADERS, StepCode

MARK = "Written by tsedge export"

_TEMPLATES = Path(__file__).parent / "templates"
_NAME = re.compile("[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")  # C and C++ reserve other uses of the underscore
_MAX_NAME = 64

# On a 32-bit chip.
_WORD_BYTES = 4
_STREAM_ALIGNMENT = 8
_COUNTER_BYTES = 44  # of a stream's members before its samples
_CHECK_BYTES = 6  # of one row in the table of sensor checks
_STREAM_CODE_BYTES = 550  # on a Cortex-M4 at -O2


@dataclass(frozen=True)
class Sources:
    header: str  # NAME.h
    source: str  # NAME.c
    cmake: str  # CMakeLists.txt, which is the same for every model, so that several can share a folder
    ram_bytes: int  # of one stream on a 32-bit chip, without the stack
    flash_bytes: int  # an estimate for a Cortex-M4 at -O2, where the firmware calls every function


def check_name(name: str) -> None:
    """Refuse a name that would not serve for the files, and as the prefix of functions and macros."""
    if not _NAME.fullmatch(name) or len(name) > _MAX_NAME:
        raise TsedgeError(
            f"--name {quoted(name)} cannot begin a name in C; give a letter, then up to {_MAX_NAME - 1} letters, "
            "digits and single underscores between them, as in --name my_model"
        )
    if owner := RESERVED_NAMES.get(name.lower()):
        raise TsedgeError(f"--name {name} is the name of {owner}; give another, such as --name {name}_model")


def sources(step: StepCode, decoder: Decoder, notes: Sequence[str] = ()) -> Sources:
    """`notes` are lines for the header's opening comment."""
    check_name(step.name)
    card = decoder.card
    decoding = decoder_code(decoder, step)
    problems = sensor_faults.problems(card)
    checks = sensor_faults.channel_checks(card) if FAULTS in step.outputs else []
    values = {
        "mark": MARK,
        "notes": notes,
        "headers": HEADERS,
        "step": step,
        "card": card,
        "max_hole": MAX_HOLE,
        "magnitude": limits.MAGNITUDE,
        "magnitude_bits": int(np.float32(limits.MAGNITUDE).view(np.uint32)),
        "output": step.outputs[decoder.output],
        "output_names": decoding.output_names,
        "fault_scores": step.outputs.get(FAULTS),
        "problems": problems,
        "checks": checks,
        "decoder_templates": decoding.templates,
        **decoding.values,
    }
    templates = _templates(step.name)
    table_bytes = _text_bytes([*decoding.output_names, *card.channels, *problems]) + _CHECK_BYTES * len(checks)
    return Sources(
        header=templates.get_template("model.h.j2").render(values),
        source=templates.get_template("model.c.j2").render(values),
        cmake=_templates("model").get_template("CMakeLists.txt.j2").render(mark=MARK),
        ram_bytes=_stream_bytes(step, card),
        flash_bytes=step.constant_bytes + step.code_bytes + _STREAM_CODE_BYTES + decoding.flash_bytes + table_bytes,
    )


def _templates(name: str) -> jinja2.Environment:
    """They are written for the name `model`, so that they read as C. It is replaced before any text is filled in."""
    prefixes = {"model_": f"{name}_", "MODEL_": f"{name.upper()}_"}

    def load(file_name: str) -> str:
        template = (_TEMPLATES / file_name).read_text(encoding="utf-8")
        return re.sub(r"(?<![\w.])(model|MODEL)_", lambda found: prefixes[found[0]], template)

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(load),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        c_string=text.c_string, remark=text.remark, comment_lines=text.comment_lines, c_float=syntax.float_literal
    )
    environment.globals.update(constant_array=syntax.constant_array)
    return environment


def _stream_bytes(step: StepCode, card: Card) -> int:
    samples = (card.hop + MAX_HOLE) * len(card.channels) * _WORD_BYTES
    size = _COUNTER_BYTES + samples
    for members in (tuple(step.outputs.values()), step.state, step.work):
        alignment = max([_WORD_BYTES, *(member.dtype.itemsize for member in members)])
        size = _aligned(size, alignment) + _aligned(_end_of(members), alignment)
    return _aligned(size, _STREAM_ALIGNMENT)


def _end_of(members: Iterable[syntax.Member]) -> int:
    """The bytes of a struct up to the end of its last member. One without members has a placeholder."""
    end = 0
    for member in members:
        end = _aligned(end, member.dtype.itemsize) + member.size
    return end or _WORD_BYTES


def _text_bytes(texts: Iterable[str]) -> int:
    """With the NUL that ends each, and the pointer to it."""
    return sum(_aligned(len(text.encoded(one)) + 1, _WORD_BYTES) + _WORD_BYTES for one in texts)


def _aligned(size: int, alignment: int) -> int:
    return size + -size % alignment
