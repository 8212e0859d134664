"""From a plan to the C of its step."""

from collections.abc import Mapping

from tsedge.arrays import Array
from tsedge_exporters.compiler.layers import Layer
from tsedge_exporters.compiler.plan import Plan
from tsedge_exporters.targets.c.processors import Processor
from tsedge_exporters.targets.c.step import graphs
from tsedge_exporters.targets.c.step.products import Products
from tsedge_exporters.targets.c.step.program import Program
from tsedge_exporters.targets.c.step.rings import Rings
from tsedge_exporters.targets.c.step.rows import Rows
from tsedge_exporters.targets.c.step.stages import Stages
from tsedge_exporters.targets.c.step_code import StepCode


def step_code(
    plan: Plan, name: str, processor: Processor, graph_inputs: Mapping[str, Array], largest: Mapping[Layer, float]
) -> StepCode:
    """`graph_inputs` replace the defaults of the tail's further inputs.

    A quantised plan needs `largest`: for each float32 layer, the largest size that it reached in calibration.
    """
    program = Program(name, processor)
    rows = Rows(program, plan, largest)
    products = Products(program)
    stages = Stages(program, plan, rows, products)
    rings = Rings(program, plan, rows, products)
    for layer, stage in plan.stages.items():
        stages.write(stage)
        rings.take(layer)
    return program.finish(graphs.tail(program, plan, rows, rings, graph_inputs))
