"""Time per decision through `Stream.push`, beside runtimes that compute the whole window. One thread, float32."""

import logging
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import networks
import numpy as np
import onnx
from common import arguments, table

import tsedge
from tsedge.runtime.bench import decider, race
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.runtime.session import open_session
from tsedge_exporters.graph import Builder, assemble, float_value

sys.modules["openvino_telemetry"] = None  # OpenVINO then uses its own stub, which sends nothing
logging.disable(logging.WARNING)
FILES = Path(__file__).parent / "results" / "networks"
SECONDS = 0.5


def files(name, window, hop):
    folder = FILES / f"{name}-{window}-{hop}"
    if not all((folder / file).exists() for file in ("model.onnx", "plain.onnx")):
        folder.mkdir(parents=True, exist_ok=True)
        networks.export(name, window, hop, folder)
    return folder


def whole_window_peers(folder, window):
    import openvino

    session = open_session((folder / "plain.onnx").read_bytes())
    x, given = networks.noise(window, 1)[0], session.get_inputs()[0]
    fed = x if given.shape[1] == networks.CHANNELS else np.ascontiguousarray(x.swapaxes(1, 2))
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = openvino.Core().compile_model(folder / "plain.onnx", "CPU", options).create_infer_request()
    peers = {
        "onnxruntime": lambda: session.run(None, {given.name: fed})[0],
        "OpenVINO": lambda: request.infer([fed], share_inputs=True, share_outputs=True)[0],
    }
    ours = tsedge.load(folder / "model.onnx").predict_proba(x)
    np.testing.assert_allclose(peers["onnxruntime"](), ours, atol=2e-3)  # the same network
    return peers


def gemm_peak():
    """A call of a large matrix product, and its multiply-adds."""
    builder, x = Builder("gemm"), np.ones((256, 512), np.float32)
    builder.add("MatMul", "x", np.ones((512, 256), np.float32), output="y")
    session = open_session(
        assemble(
            builder.nodes, builder.constants, [float_value("x", x.shape)], [float_value("y", (256, 256))]
        ).SerializeToString()
    )
    return lambda: session.run(None, {"x": x}), 256 * 512 * 256


def hop_multiply_adds(folder, window, hop):
    """Of the plain network's convolutions and products, for one hop of samples."""
    model = onnx.shape_inference.infer_shapes(onnx.load(folder / "plain.onnx"), data_prop=True)
    shapes = {one.name: [size.dim_value for size in one.type.tensor_type.shape.dim] for one in model.graph.value_info}
    weights = {one.name: one.dims for one in model.graph.initializer}
    inner = {"Conv": lambda dims: np.prod(dims[1:]), "MatMul": lambda dims: dims[0]}
    nodes = [node for node in model.graph.node if node.op_type in inner and node.input[1] in weights]
    return (
        sum(np.prod(shapes.get(node.output[0], 0)) * inner[node.op_type](weights[node.input[1]]) for node in nodes)
        * hop
        / window
    )


def compare(cases):
    rows, (gemm, work) = [], gemm_peak()
    for name, window, hop, target in cases:
        folder = files(name, window, hop)
        calls = {
            "ours": decider(tsedge.load(folder / "model.onnx")),
            "windowed": decider(ExportedModel(Graph((folder / "model.onnx").read_bytes()))),
        }
        times = {
            key: timing.median_us
            for key, timing in race(calls | whole_window_peers(folder, window) | {"gemm": gemm}, SECONDS).items()
        }
        gain = min(times["onnxruntime"], times["OpenVINO"]) / times["ours"]
        limit = hop_multiply_adds(folder, window, hop) * times.pop("gemm") / work
        rows.append(
            [
                name,
                f"{window} / {hop}",
                round(times.pop("ours")),
                round(limit),
                *map(round, times.values()),
                f"{gain:.1f}×",
                target and f"{target}×",
            ]
        )
    table(
        ["Network", "window / hop", "push, µs", "limit", "model.onnx", "onnxruntime", "OpenVINO", "gain", "target"],
        rows,
    )


def targets():
    shapes = [(128, 16, 3), (512, 8, 12), (2048, 16, 30)]
    compare(
        [(name, *shape) for name in ("fcn", "disjoint-cnn", "torch FCN") for shape in shapes]
        + [(name, 1024, 8, 8) for name in ("resnet", "disjoint-resnet", "aeon FCN")]
        + [("aeon Inception", 1024, 8, 5)]
    )


def others():
    models = "edge-rocket disjoint-fcn t-cnn s-cnn st-cnn mc-cnn mlstm-fcn attention cnn siamese grid-1nn"
    shapes = [
        ("fcn", 300, 7),
        ("disjoint-cnn", 250, 1),
        ("resnet", 100, 50),
        ("fcn", 64, 100),
        ("edge-rocket", 1000, 25),
        ("edge-rocket", 50, 50),
    ]
    compare(
        [(name, 512, 8, None) for name in [*models.split(), "aeon ResNet", "torch TCN"]]
        + [(*shape, None) for shape in shapes]
    )


def growth():
    rows = []
    for name in ("fcn", "disjoint-cnn", "edge-rocket"):
        short, long = race(
            {str(size): decider(tsedge.load(files(name, size, 8) / "model.onnx")) for size in (512, 4096)}, SECONDS
        ).values()
        rows.append([name, round(short.median_us), round(long.median_us), f"{long.median_us / short.median_us:.2f}×"])
    table(["Hop 8", "window 512, µs", "window 4096, µs", "growth"], rows)


def minirocket():
    from aeon.classification.convolution_based import MiniRocketClassifier

    rows = []
    for window, hop in ((512, 8), (128, 16)):
        x, y = networks.noise(window, 60)
        peer, model = (
            MiniRocketClassifier(random_state=0).fit(x, y),
            files("edge-rocket", window, hop) / "model.stream.onnx",
        )
        ours, theirs = race(
            {"ours": decider(tsedge.load(model)), "peer": lambda peer=peer, x=x: peer.predict(x[:1])}, 2 * SECONDS
        ).values()
        rows.append(
            [
                f"{window} / {hop}",
                round(ours.median_us),
                round(theirs.median_us),
                f"{theirs.median_us / ours.median_us:.1f}×",
                model.stat().st_size // 1000,
            ]
        )
    table(["window / hop", "edge-rocket, µs", "MiniRocket, µs", "gain", "step file, kB"], rows)


def int8():
    rows = []
    for name in ("fcn", "disjoint-cnn", "resnet"):
        run, folder = networks.trained(name, 512), files(name, 512, 8)
        small = tsedge.export(run, folder / "int8.onnx", hop=8, int8=True, max_loss=100).step.content
        large = (folder / "model.stream.onnx").read_bytes()
        fast, slow = race(
            {str(len(file)): decider(ExportedModel(Graph(file))) for file in (small, large)}, SECONDS
        ).values()
        rows.append([name, f"{len(large) / len(small):.1f}×", f"{slow.median_us / fast.median_us:.2f}×"])
    table(["int8 at 512 / 8", "smaller", "faster"], rows)


def faults():
    """The same run with and without its check for failed sensors, on samples that show no fault."""
    rows = []
    shapes = [(name, 512, 8) for name in ("edge-rocket", "fcn", "disjoint-cnn", "resnet", "attention", "cnn", "s-cnn")]
    for name, window, hop in [*shapes, ("edge-rocket", 128, 16), ("edge-rocket", 4096, 8), ("fcn", 300, 7)]:
        folder = files(name, window, hop)
        if not (folder / "unchecked.onnx").exists():
            run = networks.trained(name, window)
            run.predictor.check, run.record = None, replace(run.record, card=replace(run.card, faults=()))
            tsedge.export(run, folder / "unchecked.onnx", hop=hop)
        calls = {file: decider(tsedge.load(folder / file)) for file in ("unchecked.onnx", "model.onnx")}
        without, checked = (timing.median_us for timing in race(calls, 2 * SECONDS, rounds=50).values())
        rows.append([name, f"{window} / {hop}", round(without), round(checked), f"{checked / without - 1:.1%}"])
    table(["Sensor check", "window / hop", "without, µs", "with, µs", "more"], rows)


def above_the_call(folder):
    """The two take turns every few calls, and the differences are paired, since the machine drifts by more."""
    model = tsedge.load(folder / "model.stream.onnx")
    runner = model.runner(1)
    runner.samples[0] = networks.noise(model.hop, 1)[0][0].T
    session, binding = runner._session, runner._bindings[0]
    calls = {"push": decider(model), "call": lambda: session.run_with_iobinding(binding)}
    pairs = [race(calls, 0.003, rounds=1) for _ in range(1000)]
    return f"{np.median([pair['push'].median_us - pair['call'].median_us for pair in pairs]):.1f} µs"


def replay(folder):
    """The median of five turns. The command's start-up counts."""
    path, samples = folder / "model.stream.onnx", np.random.default_rng(0).standard_normal((400_000, 6), np.float32)
    np.savetxt(folder / "long.csv", samples, "%.4f", ",")
    stream, shares = tsedge.load(path).stream(), []
    for _ in range(5):
        start = time.perf_counter()
        for hop in samples.reshape(-1, 16, 6):
            stream.push(hop)
        middle = time.perf_counter()
        command = [sys.executable, "-m", "tsedge", "stream", path, folder / "long.csv"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        shares.append((middle - start) / (time.perf_counter() - middle))
    return f"{np.median(shares):.0%}"


def overhead():
    folder = files("edge-rocket", 128, 16)
    model, one = tsedge.load(folder / "model.stream.onnx"), np.zeros((1, 6), np.float32)
    stream, group, many = model.stream(), model.streams(64), np.zeros((64, 16, 6), np.float32)
    stream.push(one.repeat(200, 0))
    group.push(many.repeat(8, 1))
    calls = {
        "push": decider(model),
        "sample": lambda: stream.push(one),
        "group": lambda: group.push(many),
    }
    times = {name: timing.median_us for name, timing in race(calls, 2 * SECONDS, rounds=200).items()}
    rows = [
        ["`Stream.push` above the bare onnxruntime call", above_the_call(folder)],
        ["the same for `fcn` at 512 / 8", above_the_call(files("fcn", 512, 8))],
        ["a push that completes no hop", f"{times['sample']:.1f} µs"],
        [
            "a decision in `Streams.push` of 64, against one stream",
            f"{times['group'] / 64:.0f} µs, {times['push']:.0f} µs",
        ],
        ["`tsedge stream` on 400,000 lines, against `Stream.push`", replay(folder)],
    ]
    table(["edge-rocket at 128 / 16", ""], rows)


if __name__ == "__main__":
    for part in arguments(
        __doc__,
        {part.__name__: part for part in (targets, others, growth, minirocket, int8, faults, overhead)},
        data=False,
    )[1]:
        part()
