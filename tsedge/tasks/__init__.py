"""What a model is trained to answer. `base.py` has the seam, and each folder one task.

Every command that looks for plugins imports this file, so it names its classes and imports none.
"""

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.specs import DEFAULT_MODEL, TaskSpec


@hookimpl
def tsedge_tasks() -> list[TaskSpec]:
    return [
        TaskSpec(
            "classification",
            "A class for each window (the default)",
            f"{__name__}.classification.task:Classification",
            decoder="tsedge.runtime.decoders.classes:ClassDecoder",
            model=DEFAULT_MODEL,
        ),
        TaskSpec(
            "embedding",
            "Classification that rejects unknown input and enrols classes",
            f"{__name__}.embedding.task:Embedding",
            decoder="tsedge.runtime.decoders.prototypes:PrototypeDecoder",
            model="edge-embedder",
            refines="classification",
        ),
    ]
