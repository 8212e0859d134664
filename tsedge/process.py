"""Everything that tsedge changes for the whole process, each with its reason.

Ray's environment is set only while a search runs; see `tsedge.searching`.
"""

import atexit
import gc
import logging
import os

# Each library reads its variable once, when it is first imported. A value that the user has set is kept.
_ENVIRONMENT = {
    # onnxruntime would otherwise report its use to its makers.
    "ORT_DISABLE_TELEMETRY": "1",
    # With OpenMP's long default spin, training is over ten times slower as soon as anything else uses a core.
    "GOMP_SPINCOUNT": "2000",
}
_LARGE_BLOCK_BYTES = 31 << 20  # just under the most to which glibc raises its threshold for mmap
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def set_environment() -> None:
    """Called when tsedge is imported."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def quieten_tensorflow() -> None:
    """Called before Keras is imported.

    TensorFlow would print a page about the processor and absent GPUs, and tf2onnx one about optimisers that it skips.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)


def keep_freed_memory() -> None:
    """Called before gradient descent, which frees and allocates the same large buffers in every step.

    glibc returns such buffers to the kernel, and a third of the time then goes to page faults. Once it has freed one
    large block, it keeps smaller ones instead (mallopt(3), on the dynamic mmap threshold).
    """
    block = bytes(_LARGE_BLOCK_BYTES)  # its pages are never touched, so it costs no memory
    del block


def collect_garbage_seldom() -> None:
    """Called by the `tsedge` command alone, since a program that embeds tsedge has its own needs.

    torch makes millions of lasting objects. Collecting among them takes a sixth of an export, and a second at exit.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
