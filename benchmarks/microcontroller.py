"""`tsedge export --c` on emulated chips, with the MotionSense recordings. It counts instructions, not cycles."""

import logging
import sys
from dataclasses import dataclass
from functools import cache

import emulator
import numpy as np
import onnx
import pandas
import torch
from cache import ROOT, results_folder
from common import load, run_on_data, table, with_mean
from field import MOTIONSENSE
from networks import reference_network, torch_export

import tsedge
from tsedge.data.windows import cut

logging.disable(logging.WARNING)

HOP = 8
SEEDS = range(5)
SPLIT = MOTIONSENSE | {"test_groups": [10, 11, 12, 13], "window": 128, "hop": 64}
ACCELERATION = [f"userAcceleration.{axis}" for axis in "xyz"]
MOTION = [f"rotationRate.{axis}" for axis in "xyz"] + ACCELERATION
RECORDING = "recordings/motionsense/wlk_15/sub_10.csv"  # of a test subject
SMALL_KERNELS = 192
REFERENCE_EPOCHS = 30
BATCH = 32


@dataclass(frozen=True)
class Peer:
    """TensorFlow Lite Micro on the reference network, in int8. docs/benchmarks.md says how it was built and counted."""

    usual: int  # instructions
    tuned: int  # with the options of CMSIS-NN that make it fastest


TFLITE_MICRO = {
    ("cortex-m4", 128): Peer(usual=1_911_425, tuned=1_786_700),
    ("cortex-m4", 512): Peer(usual=7_623_810, tuned=7_125_075),
    ("cortex-m3", 128): Peer(usual=2_583_180, tuned=2_453_925),
    ("cortex-m3", 512): Peer(usual=10_306_965, tuned=9_790_255),
}


def kb(size):
    return f"{size / 1000:.1f}"


def cost_cells(cost):
    return [f"{cost.instructions:,}", kb(cost.ram_bytes), kb(cost.flash_bytes)]


@cache
def trained_reference(data):
    """Trained, so that int8 has a real loss to measure, and the branches on the chip are taken as in use."""
    dataset, _ = load(data / "recordings/motionsense", channels=ACCELERATION, **SPLIT)
    x = torch.tensor(dataset.windows.values())
    y = torch.tensor(dataset.windows.targets).long()
    torch.manual_seed(0)
    network = reference_network()
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
    for _ in range(REFERENCE_EPOCHS):
        for batch in torch.randperm(len(x)).split(BATCH):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network[:-1](x[batch]), y[batch]).backward()
            optimiser.step()
    return network.eval()


def reference_file(data, window):
    path = results_folder() / f"reference-{window}.onnx"
    torch_export(trained_reference(data), window, path, len(ACCELERATION))
    return path


def held_out_cases(data, window):
    _, test = load(data / "recordings/motionsense", channels=ACCELERATION, **SPLIT)
    windows = cut(test, window, window // 2)
    return windows.values(), windows.targets


def reference(data):
    rows = []
    for window in (128, 512):
        source = reference_file(data, window)
        for numbers, chips in (("float32", ["cortex-m4"]), ("int8", ["cortex-m4", "cortex-m3", "riscv32"])):
            folder = results_folder() / f"reference-{window}-{numbers}"
            in_int8 = {"int8": True, "data": held_out_cases(data, window)} if numbers == "int8" else {}
            exported = tsedge.export(source, folder, target="c", hop=HOP, channel_names=ACCELERATION, **in_int8)
            print(f"{window}, {numbers}: {'; '.join(exported.notes)}", file=sys.stderr)
            for chip in chips:
                cost = emulator.stream_cost(folder, data / RECORDING, chip)
                peer = TFLITE_MICRO.get((chip, window))
                gains = (
                    [f"{count / cost.instructions:.1f}×" for count in (peer.usual, peer.tuned)] if peer else ["", ""]
                )
                rows.append([numbers, chip, window, *cost_cells(cost), *gains])
    header = [
        "Reference network",
        "chip",
        "window",
        "instructions",
        "RAM, kB",
        "flash, kB",
        "gain",
        "over the tuned peer",
    ]
    table(header, sorted(rows, key=lambda row: row[0]))


def whole_window(data):
    """The reference network as emx-onnx-cgen writes it, with its temporaries on the stack."""
    from emx_onnx_cgen.compiler import Compiler, CompilerOptions

    rows = []
    for window in (128, 512):
        folder = results_folder() / f"whole-window-{window}"
        folder.mkdir(exist_ok=True)
        options = CompilerOptions(model_name="whole_window", large_temp_threshold_bytes=sys.maxsize)
        (folder / "model.c").write_text(Compiler(options).compile(onnx.load(reference_file(data, window))))
        x = held_out_cases(data, window)[0][:1]
        (folder / "window.c").write_text(f"const float window[] = {{{', '.join(map(str, x.ravel().tolist()))}}};\n")

        sources = [ROOT / "benchmarks/whole_window.c", folder / "model.c", folder / "window.c"]
        wanted = trained_reference(data)(torch.tensor(x)).detach()[0]
        for optimisation in ("-O2", "-Ofast"):
            instructions, stack, *found = emulator.program_output(sources, folder, "cortex-m4", optimisation).split()
            np.testing.assert_allclose(np.array(found, float), wanted, atol=1e-4, err_msg="it is another network")
            flash = emulator.flash_bytes(folder / "model.c", "cortex-m4", optimisation)
            rows.append([optimisation, window, *cost_cells(emulator.Cost(int(instructions), int(stack), flash))])
    table(["emx-onnx-cgen on cortex-m4", "window", "instructions", "RAM, kB", "flash, kB"], rows)


def rocket(data):
    """The small model beside the full one, and on the chip beside Python."""
    source = data / "recordings/motionsense"
    rows = []
    for seed in SEEDS:
        full = tsedge.train(source, channels=MOTION, seed=seed, **SPLIT)
        small = tsedge.train(source, channels=MOTION, seed=seed, settings={"kernels": SMALL_KERNELS}, **SPLIT)
        folder = results_folder() / f"rocket-{seed}"
        tsedge.export(small, folder, target="c", hop=HOP)
        tsedge.export(small, folder / "model.onnx", hop=HOP)
        cost = emulator.stream_cost(folder, data / RECORDING, "cortex-m4")
        scores = [full.record.test.macro_f1, small.record.test.macro_f1]
        rows.append([seed, *scores, *cost_cells(cost), *agreement(folder, data / RECORDING)])
    header = [
        "edge-rocket, seed",
        "macro F1, full",
        f"of {SMALL_KERNELS} kernels",
        "instructions",
        "RAM, kB",
        "flash, kB",
    ]
    table([*header, "labels as in Python", "largest difference"], with_mean(rows))


def agreement(folder, recording):
    samples = pandas.read_csv(recording)[MOTION].to_numpy()
    wanted = tsedge.load(folder / "model.onnx").stream().push(samples)
    found = emulator.decisions(folder, recording, "cortex-m4")
    same_labels = 0
    largest = 0.0
    for (index, label, fields), decision in zip(found, wanted, strict=True):
        probabilities = np.array(fields[: len(decision.probabilities)], float)
        same_labels += index == decision.index and label == (decision.label or "fault")
        largest = max(largest, np.abs(probabilities - decision.probabilities).max())
    return f"{same_labels} of {len(wanted)}", f"{largest:.0e}"


def rocket_in_int8(data):
    settings = {"kernels": SMALL_KERNELS}
    run = tsedge.train(data / "recordings/motionsense", channels=MOTION, settings=settings, **SPLIT)
    rows = []
    for numbers in ("float32", "int8"):
        folder = results_folder() / f"rocket-{numbers}"
        exported = tsedge.export(run, folder, target="c", hop=HOP, int8=numbers == "int8")
        print(*exported.notes, sep="\n", file=sys.stderr)
        for chip in ("cortex-m4", "cortex-m3", "riscv32"):
            rows.append([numbers, chip, *cost_cells(emulator.stream_cost(folder, data / RECORDING, chip))])
    table([f"edge-rocket of {SMALL_KERNELS} kernels", "chip", "instructions", "RAM, kB", "flash, kB"], rows)


if __name__ == "__main__":
    run_on_data(__doc__, [reference, whole_window, rocket, rocket_in_int8])
