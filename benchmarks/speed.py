"""Time per decision through `Stream.push`, beside runtimes that compute the whole window. One thread, float32."""

import logging
import subprocess
import sys
from dataclasses import dataclass, replace

import networks
import numpy as np
import onnx
from cache import results_folder
from common import TSEDGE, chosen_parts, seconds, table
from networks import CHANNELS
from onnx import helper, numpy_helper

import tsedge
from tsedge.runs.run import Run
from tsedge.runtime.bench import decider, race
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.runtime.session import open_session

sys.modules["openvino_telemetry"] = None  # OpenVINO then uses its own stub, which sends nothing
logging.disable(logging.WARNING)

SECONDS = 0.5  # for which each call is timed
GEMM_ROWS = 256
GEMM_INNER = 512
GEMM_COLUMNS = 256


@dataclass(frozen=True)
class Case:
    network: str
    window: int
    hop: int
    target: int | None = None  # the gain that it should reach


UNTUNED_SHAPES = [
    Case("fcn", 300, 7),
    Case("disjoint-cnn", 250, 1),
    Case("resnet", 100, 50),
    Case("fcn", 64, 100),
    Case("edge-rocket", 1000, 25),
    Case("edge-rocket", 50, 50),
]


def files(name, window, hop):
    """The folder with a network's exports."""
    folder = results_folder() / "networks" / f"{name}-{window}-{hop}"
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.part")
        unfinished.mkdir(parents=True, exist_ok=True)
        networks.export(name, window, hop, unfinished)
        unfinished.rename(folder)
    return folder


def median_times(calls, seconds_each=SECONDS, rounds=5):
    """Microseconds for each of the named calls, which take turns."""
    return {name: latency.median_us for name, latency in race(calls, seconds_each, rounds).items()}


def decider_of(content):
    """A call that makes one decision with exactly this file, where `tsedge.load` would take the step file beside it."""
    return decider(ExportedModel(Graph(content)))


def whole_window_peers(folder, window):
    import openvino

    session = open_session((folder / "plain.onnx").read_bytes())
    (plain_input,) = session.get_inputs()
    model = tsedge.load(folder / "model.onnx")
    x = networks.noise(window, 1)[0][:, : len(model.channels)]
    channels_first = plain_input.shape[1] == len(model.channels)
    fed = x if channels_first else np.ascontiguousarray(x.swapaxes(1, 2))
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = openvino.Core().compile_model(folder / "plain.onnx", "CPU", options).create_infer_request()
    peers = {
        "onnxruntime": lambda: session.run(None, {plain_input.name: fed})[0],
        "OpenVINO": lambda: request.infer([fed], share_inputs=True, share_outputs=True)[0],
    }
    ours = model.predict_proba(x)
    np.testing.assert_allclose(peers["onnxruntime"](), ours, atol=2e-3, err_msg="the peers run another network")
    return peers


def large_gemm():
    """A call of a matrix product that is large enough to show the most multiply-adds that this CPU can do."""
    x = np.ones((GEMM_ROWS, GEMM_INNER), np.float32)
    graph = helper.make_graph(
        nodes=[helper.make_node("MatMul", ["x", "weights"], ["y"])],
        name="gemm",
        inputs=[helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, x.shape)],
        outputs=[helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, (GEMM_ROWS, GEMM_COLUMNS))],
        initializer=[numpy_helper.from_array(np.ones((GEMM_INNER, GEMM_COLUMNS), np.float32), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", networks.OPSET)], ir_version=9)
    session = open_session(model.SerializeToString())
    return lambda: session.run(None, {"x": x})


def window_multiply_adds(folder):
    """Of the plain network's convolutions and matrix products."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(folder / "plain.onnx"), data_prop=True).graph
    shapes = {value.name: [size.dim_value for size in value.type.tensor_type.shape.dim] for value in graph.value_info}
    weight_shapes = {weights.name: weights.dims for weights in graph.initializer}
    total = 0
    for node in graph.node:
        if node.op_type in ("Conv", "MatMul") and node.input[1] in weight_shapes and node.output[0] in shapes:
            weight_shape = weight_shapes[node.input[1]]
            per_output = np.prod(weight_shape[1:]) if node.op_type == "Conv" else weight_shape[0]
            total += np.prod(shapes[node.output[0]]) * per_output
    return total


def compare(cases):
    gemm = large_gemm()
    rows = []
    for case in cases:
        folder = files(case.network, case.window, case.hop)
        calls = {
            "push": decider(tsedge.load(folder / "model.onnx")),
            "windowed": decider_of((folder / "model.onnx").read_bytes()),
            **whole_window_peers(folder, case.window),
            "gemm": gemm,
        }
        times = median_times(calls)
        gain = min(times["onnxruntime"], times["OpenVINO"]) / times["push"]
        multiply_add_us = times["gemm"] / (GEMM_ROWS * GEMM_INNER * GEMM_COLUMNS)
        times["limit"] = window_multiply_adds(folder) * case.hop / case.window * multiply_add_us
        shown = [round(times[name]) for name in ("push", "limit", "windowed", "onnxruntime", "OpenVINO")]
        target = f"{case.target}×" if case.target else None
        rows.append([case.network, f"{case.window} / {case.hop}", *shown, f"{gain:.1f}×", target])
    header = ["Network", "window / hop", "push, µs", "limit", "model.onnx", "onnxruntime", "OpenVINO", "gain", "target"]
    table(header, rows)


def targets():
    cases = []
    for name in ("fcn", "disjoint-cnn", "torch FCN"):
        cases += [Case(name, 128, 16, target=3), Case(name, 512, 8, target=12), Case(name, 2048, 16, target=30)]
    cases += [Case(name, 1024, 8, target=8) for name in ("resnet", "disjoint-resnet", "aeon FCN")]
    cases.append(Case("aeon Inception", 1024, 8, target=5))
    compare(cases)


def others():
    convolutional = ["edge-rocket", "disjoint-fcn", "t-cnn", "s-cnn", "st-cnn", "mc-cnn", "mlstm-fcn"]
    names = [*convolutional, "attention", "cnn", "siamese", "grid-1nn", "aeon ResNet", "torch TCN"]
    compare([Case(name, 512, 8) for name in names] + UNTUNED_SHAPES)


def library():
    """`export --c --build` from the windowed file, against the step file and against the peers' whole window."""
    cases = [Case("edge-rocket", 512, 8, target=4), Case("reference", 512, 8, target=4)]
    cases += [Case("fcn", 512, 8, target=1), Case("disjoint-cnn", 512, 8, target=1)]
    others = ["resnet", "disjoint-resnet", "t-cnn", "mc-cnn", "mlstm-fcn", "attention", "cnn", "grid-1nn"]
    cases += [Case(name, 512, 8) for name in (*others, "torch TCN", "aeon Inception")]
    rows = []
    for case in cases + UNTUNED_SHAPES:
        folder = files(case.network, case.window, case.hop)
        tsedge.export(folder / "model.onnx", folder / "c", target="c", build=True)
        calls = {
            "library": decider(tsedge.load(folder / "c/model.so")),
            "onnxruntime push": decider(tsedge.load(folder / "model.onnx")),
            **whole_window_peers(folder, case.window),
        }
        ours, on_onnxruntime, *whole_window = median_times(calls, rounds=20).values()
        times = [f"{ours:.1f}", f"{on_onnxruntime:.1f}"]
        target = f"{case.target}×" if case.target else None
        gains = [f"{on_onnxruntime / ours:.1f}×", target, f"{min(whole_window) / ours:.1f}×"]
        rows.append([case.network, f"{case.window} / {case.hop}", *times, *gains])
    table(["Network", "window / hop", "library, µs", "onnxruntime", "gain", "target", "over the whole window"], rows)


def growth():
    rows = []
    for name in ("fcn", "disjoint-cnn", "edge-rocket"):
        calls = {window: decider(tsedge.load(files(name, window, 8) / "model.onnx")) for window in (512, 4096)}
        short, long = median_times(calls).values()
        rows.append([name, round(short), round(long), f"{long / short:.2f}×"])
    table(["Hop 8", "window 512, µs", "window 4096, µs", "growth"], rows)


def minirocket():
    from aeon.classification.convolution_based import MiniRocketClassifier

    def row(window, hop):
        x, y = networks.noise(window, 60)
        peer = MiniRocketClassifier(random_state=0).fit(x, y)
        step_file = files("edge-rocket", window, hop) / "model.stream.onnx"
        calls = {"ours": decider(tsedge.load(step_file)), "peer": lambda: peer.predict(x[:1])}
        ours, theirs = median_times(calls, 2 * SECONDS).values()
        size_kb = step_file.stat().st_size // 1000
        return [f"{window} / {hop}", round(ours), round(theirs), f"{theirs / ours:.1f}×", size_kb]

    table(["window / hop", "edge-rocket, µs", "MiniRocket, µs", "gain", "step file, kB"], [row(512, 8), row(128, 16)])


def int8():
    rows = []
    for name in ("fcn", "disjoint-cnn", "resnet"):
        folder = files(name, 512, 8)
        tsedge.export(networks.trained(name, 512), folder / "int8.onnx", hop=8, int8=True, max_loss=100)
        small = (folder / "int8.stream.onnx").read_bytes()
        large = (folder / "model.stream.onnx").read_bytes()
        times = median_times({"int8": decider_of(small), "float": decider_of(large)})
        rows.append([name, f"{len(large) / len(small):.1f}×", f"{times['float'] / times['int8']:.2f}×"])
    table(["int8 at 512 / 8", "smaller", "faster"], rows)


def export_without_sensor_check(case, path):
    run = networks.trained(case.network, case.window)
    run.predictor.check = None
    record = replace(run.record, card=replace(run.card, faults=()))
    tsedge.export(Run(record, run.predictor, run.windows), path, hop=case.hop)


def faults():
    """The same run with and without its check for failed sensors, on samples that show no fault."""
    names = ("edge-rocket", "fcn", "disjoint-cnn", "resnet", "attention", "cnn", "s-cnn")
    cases = [Case(name, 512, 8) for name in names]
    cases += [Case("edge-rocket", 128, 16), Case("edge-rocket", 4096, 8), Case("fcn", 300, 7)]
    rows = []
    for case in cases:
        folder = files(case.network, case.window, case.hop)
        if not (folder / "unchecked.onnx").exists():
            export_without_sensor_check(case, folder / "unchecked.onnx")
        calls = {file: decider(tsedge.load(folder / file)) for file in ("unchecked.onnx", "model.onnx")}
        without, checked = median_times(calls, 2 * SECONDS, rounds=50).values()
        more = f"{checked / without - 1:.1%}"
        rows.append([case.network, f"{case.window} / {case.hop}", round(without), round(checked), more])
    table(["Sensor check", "window / hop", "without, µs", "with, µs", "more"], rows)


def above_the_call(folder):
    """The two take turns every few calls, and the differences are paired, since the machine drifts by more."""
    model = tsedge.load(folder / "model.stream.onnx")
    runner = model.runner(1)
    x, _ = networks.noise(model.hop, 1)
    runner.samples[0] = x[0].T
    session = runner._session
    binding = runner._bindings[0]
    calls = {"push": decider(model), "call": lambda: session.run_with_iobinding(binding)}
    pairs = [median_times(calls, seconds_each=0.003, rounds=1) for _ in range(1000)]
    return f"{np.median([pair['push'] - pair['call'] for pair in pairs]):.1f} µs"


def replay(folder):
    """The speed of `tsedge stream`, start-up included, over that of `Stream.push`. The median of five turns."""
    samples = np.random.default_rng(0).standard_normal((400_000, CHANNELS), np.float32)
    np.savetxt(folder / "long.csv", samples, fmt="%.4f", delimiter=",")
    model = tsedge.load(folder / "model.stream.onnx")
    stream = model.stream()
    command = [*TSEDGE, "stream", folder / "model.stream.onnx", folder / "long.csv"]

    def push_all():
        for hop in samples.reshape(-1, model.hop, CHANNELS):
            stream.push(hop)

    shares = []
    for _ in range(5):
        pushing = seconds(push_all)
        streaming = seconds(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
        shares.append(pushing / streaming)
    return f"{np.median(shares):.0%}"


def overhead():
    sensors = 64
    folder = files("edge-rocket", 128, 16)
    model = tsedge.load(folder / "model.stream.onnx")

    stream = model.stream()
    stream.push(np.zeros((200, CHANNELS), np.float32))
    one_sample = np.zeros((1, CHANNELS), np.float32)

    group = model.streams(sensors)
    group.push(np.zeros((sensors, model.window, CHANNELS), np.float32))
    hop_of_each = np.zeros((sensors, model.hop, CHANNELS), np.float32)

    calls = {
        "push": decider(model),
        "sample": lambda: stream.push(one_sample),
        "group": lambda: group.push(hop_of_each),
    }
    times = median_times(calls, 2 * SECONDS, rounds=200)
    group_against_one = f"{times['group'] / sensors:.0f} µs, {times['push']:.0f} µs"
    rows = [
        ["`Stream.push` above the bare onnxruntime call", above_the_call(folder)],
        ["the same for `fcn` at 512 / 8", above_the_call(files("fcn", 512, 8))],
        ["a push that completes no hop", f"{times['sample']:.1f} µs"],
        [f"a decision in `Streams.push` of {sensors}, against one stream", group_against_one],
        ["`tsedge stream` on 400,000 lines, against `Stream.push`", replay(folder)],
    ]
    table(["edge-rocket at 128 / 16", ""], rows)


if __name__ == "__main__":
    for part in chosen_parts(__doc__, [targets, others, library, growth, minirocket, int8, faults, overhead]):
        part()
