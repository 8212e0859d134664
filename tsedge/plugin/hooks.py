"""The plugin contract. Every hook returns a list of things to register."""

from typing import TYPE_CHECKING

import pluggy

from tsedge.plugin.specs import (
    ImporterSpec,
    ModelSpec,
    ReaderSpec,
    RepresentationSpec,
    SourceSpec,
    StreamingRuleSpec,
    TargetSpec,
    TaskSpec,
)

if TYPE_CHECKING:
    import click

hookspec = pluggy.HookspecMarker("tsedge")
hookimpl = pluggy.HookimplMarker("tsedge")


@hookspec
def tsedge_representations() -> list[RepresentationSpec]:
    """Ways to turn a window into a series, an image or tokens."""
    raise NotImplementedError


@hookspec
def tsedge_models() -> list[ModelSpec]:
    """Models that can be trained."""
    raise NotImplementedError


@hookspec
def tsedge_tasks() -> list[TaskSpec]:
    """What models can be trained to answer."""
    raise NotImplementedError


@hookspec
def tsedge_readers() -> list[ReaderSpec]:
    """Data file formats."""
    raise NotImplementedError


@hookspec
def tsedge_importers() -> list[ImporterSpec]:
    """Ways from a trained model to one ONNX graph."""
    raise NotImplementedError


@hookspec
def tsedge_streaming_rules() -> list[StreamingRuleSpec]:
    """How the streaming compiler follows the time axis through ONNX operators."""
    raise NotImplementedError


@hookspec
def tsedge_targets() -> list[TargetSpec]:
    """Ways from an imported model to the files that a device runs."""
    raise NotImplementedError


@hookspec
def tsedge_sources() -> list[SourceSpec]:
    """Live inputs of `tsedge stream`."""
    raise NotImplementedError


@hookspec
def tsedge_commands() -> "list[click.Command]":
    """Further subcommands of `tsedge`."""
    raise NotImplementedError
