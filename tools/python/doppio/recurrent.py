"""Runs a step net along a sequence."""

from collections.abc import Mapping, Sequence
from typing import Any

from doppio import core, workspace
from doppio._models.blobs import Blob, exactly, reads_and_writes, resolve
from doppio._workspace.named import replay
from doppio.proto import caffe2_pb2

__all__ = ["recurrent_net", "retrieve_step_blobs"]

# The last output of these is no tensor.
_HANDLE_WRITERS = ("CreateScope", "RecurrentNetwork")


def recurrent_net(
    net: core.Net,
    cell_net: core.Net,
    inputs: Sequence[tuple[Blob, Blob]],
    initial_cell_inputs: Sequence[tuple[Blob, Blob]],
    links: Mapping[Any, Blob],
    timestep: Blob | None = None,
    scope: str | None = None,
    outputs_with_grads: Sequence[int] = (0,),
    recompute_blobs_on_backward: Sequence[Blob] | None = None,
    forward_only: bool = False,
) -> tuple[core.BlobReference, ...]:
    """Adds a RecurrentNetwork to `net`. Returns `X_all` and `X_last` for each new state X.

    `inputs` pairs a blob of the step with the sequence `[T, N, ...]` whose rows it takes.
    `initial_cell_inputs` pairs each previous state with its first value, and `links` maps it to
    the blob in which the step leaves the new state. The step sees its number as `timestep`.

    Gradients flow through all results, whatever `outputs_with_grads` and `forward_only` say. With
    any `recompute_blobs_on_backward`, the gradient keeps only the states, and runs steps again.
    """
    if not inputs or not initial_cell_inputs:
        raise ValueError("a recurrence needs a sequence in inputs, and a state")
    prefix = net.NextName("recurrent") if scope is None else scope
    clock = "timestep" if timestep is None else str(timestep)
    read, written = reads_and_writes(cell_net.Proto())
    previous = [str(name) for name, _ in initial_cell_inputs]
    following = _new_states(previous, links, written)
    if bad := [n for n in outputs_with_grads if not 0 <= n < 2 * len(previous)]:
        raise ValueError(
            f"outputs_with_grads names the result {bad[0]}, but there are {2 * len(previous)}"
        )

    given = [resolve(outer) for _, outer in (*inputs, *initial_cell_inputs)]
    rows = [str(name) for name, _ in inputs]
    captured = [name for name in read if name not in (*rows, *previous, clock)]
    buffers = [f"{prefix}/{name}_states" for name in previous]
    twice = [buffer for buffer in buffers for _ in range(2)]
    results = [f"{name}_{part}" for name in following for part in ("all", "last")]
    backward = {
        "outputs_with_grads": list(outputs_with_grads),
        "recompute_blobs_on_backward": list(map(str, recompute_blobs_on_backward or ())),
    }
    outputs = net.RecurrentNetwork(
        [*given, *exactly(captured)],
        [*exactly(results), net.NextScopedBlob(f"{prefix}/step_workspaces")],
        step_net=cell_net.Proto(),
        timestep=clock,
        recurrent_states=buffers,
        initial_recurrent_state_ids=list(range(len(rows), len(given))),
        link_internal=[n for pair in zip(previous, following, strict=True) for n in pair] + rows,
        link_external=twice + [str(sequence) for sequence in given[: len(rows)]],
        link_offset=[0, 1] * len(buffers) + [0] * len(rows),
        alias_src=twice,
        alias_dst=results,
        alias_offset=[1, -1] * len(buffers),
        **({} if forward_only else backward),
    )
    return tuple(outputs[:-1])


def _new_states(previous: list[str], links: Mapping[Any, Blob], written: list[str]) -> list[str]:
    following = {str(old): str(new) for old, new in links.items()}
    for old in previous:
        if old not in following:
            raise ValueError(f"links does not say which blob is the next value of '{old}'")
    for old, new in following.items():
        if old not in previous:
            raise ValueError(f"the state '{old}' has no first value in initial_cell_inputs")
        if new not in written:
            raise ValueError(f"the step net does not write '{new}', the next value of '{old}'")
    return [following[old] for old in previous]


def retrieve_step_blobs(net: core.Net, prefix: str = "rnn") -> list[bytes]:
    """Puts each step's blobs, from the last run of `net`, into the workspace. Returns their names.

    The blob X of step 3 is `rnn_X3`. If the net has several recurrences that use a name, the last
    one's blob remains.
    """
    names = []
    for op in net.Proto().op:
        if op.type == "RecurrentNetwork":
            for blob, steps in _all_steps(op.output[-1]).items():
                for t in range(len(steps)):
                    names.append(f"{prefix}_{blob}{t}")
                    workspace.FeedBlob(core.BlobReference(names[-1]), steps[t, 0, 0, 0, 0, ...])
    return [name.encode() for name in names]


def _all_steps(handle: str) -> dict[str, Any]:
    """Each blob of the recurrence that writes `handle`, as `[T, 1, 1, 1, 1, ...]`."""
    copies: dict[str, str] = {}

    def add_copies(net: caffe2_pb2.NetDef) -> list[str]:
        recurrence = next(op for op in reversed(net.op) if handle in op.output)
        step = next(arg.n for arg in recurrence.arg if arg.name == "step_net")
        read, written = reads_and_writes(step)
        for name in dict.fromkeys([*(n for n in read if n not in recurrence.input), *written]):
            if any(name in op.output[-1:] and op.type in _HANDLE_WRITERS for op in step.op):
                continue
            copy = f"{handle}/{name}"
            copies[copy] = name
            # The compiler joins steps of rank 3 in a way of their own, so no copy has that rank.
            source, target = exactly([name, copy])
            step.op.append(core.CreateOperator("ExpandDims", source, target, dims=[0, 1, 2, 3]))
        return list(copies)

    try:
        results = replay(handle, add_copies)
    except KeyError:
        raise RuntimeError(f"run the net that writes '{handle}' before reading its steps") from None
    return {copies[copy]: steps for copy, steps in results.items()}
