"""Nets and plans as messages: making them, asking about them, and adding to their front."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from doppio._errors import CompileError
from doppio._nets import catalog
from doppio._nets import plan as plans
from doppio._nets.arguments import all_nets, top_nets
from doppio._nets.net import Net
from doppio.proto.caffe2_pb2 import CUDA, HIP, ExecutionStep, NetDef, OperatorDef, PlanDef

Message: TypeAlias = NetDef | PlanDef

_PROLOGUE = "(prologue)"


def as_net(net: Net | NetDef | bytes) -> NetDef:
    if isinstance(net, bytes):
        return NetDef.FromString(net)
    if not isinstance(net, Net | NetDef):
        raise TypeError(f"expected a Net or a NetDef, not {type(net).__name__}")
    return net.Proto() if isinstance(net, Net) else net


def net_of(operators: Iterable[OperatorDef | bytes]) -> NetDef:
    return NetDef(op=[OperatorDef.FromString(o) if isinstance(o, bytes) else o for o in operators])


def as_plan(plan: object) -> PlanDef:
    if isinstance(plan, bytes):
        return PlanDef.FromString(plan)
    if isinstance(plan, plans.ExecutionStep | plans.StepBuilder | Net | list | tuple):
        plan = plans.Plan(plans.to_execution_step(plan))
    if not isinstance(plan, plans.Plan | PlanDef):
        raise TypeError(f"expected a plan or a step, not {type(plan).__name__}")
    return plan.Proto() if isinstance(plan, plans.Plan) else plan


def operators_in(message: Message) -> Iterator[OperatorDef]:
    return (op for top in top_nets(message) for net in all_nets(top) for op in net.op)


def require_known_operators(message: Message) -> None:
    """The compiler drops an operator without outputs unseen, which suits no Assert or Save."""
    for net in top_nets(message):
        for op in net.op:
            if not catalog.IsOperator(op.type):
                raise CompileError(catalog.describe_unknown(op.type))


def gpu_of(message: Message) -> int | None:
    """The GPU that the device options name. All operators run there if any does."""
    options = [
        op.device_option if op.HasField("device_option") else net.device_option
        for net in top_nets(message)
        for op in net.op
    ]
    if any(option.device_type == HIP for option in options):
        raise CompileError("doppio has no target for HIP devices; it has CPU and CUDA")
    gpus = {option.device_id for option in options if option.device_type == CUDA}
    if len(gpus) > 1:
        raise CompileError(f"a net runs on one GPU, but its device options name {sorted(gpus)}")
    return gpus.pop() if gpus else None


def behind(prologue: Sequence[OperatorDef], message: Message) -> Message:
    """The message, with these operators run first."""
    if not prologue:
        return message
    longer = copy.deepcopy(message)
    if isinstance(longer, NetDef):
        for position, op in enumerate(prologue):
            longer.op.insert(position, op)
    else:
        longer.network.add(name=_PROLOGUE, op=prologue)
        longer.execution_step.insert(0, ExecutionStep(name=_PROLOGUE, network=[_PROLOGUE]))
    return longer
