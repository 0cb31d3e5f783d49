"""Operators that Python functions compute, which compiled code calls back.

For nets in Caffe2's manner:

    make = python_operator(f, grad_f, pass_workspace=True)
    op = make(["x"], ["y"])                      # an OperatorDef, with its gradient_net

    prepared = prepare(net, blobs)               # once for each net; None without such operators
    results = prepared.run(execute)              # for each run

`execute(message, operators)` compiles a NetDef or a PlanDef and runs it on the workspace's blobs.
It returns the results and changes nothing, since `run` also calls it on parts of the net, and again
when a result turns out to have another type. `operators` is the same object each time.

For functions on arrays, which the caller passes in `operators` itself:

    op = call_operator("f", ["x"], ["y"], ["f32[3]"], gradient="df")
"""

from doppio._custom.definitions import call_operator, python_operator
from doppio._custom.prepared import Prepared, prepare
from doppio._custom.workspace_view import pending

__all__ = [
    "Prepared",
    "call_operator",
    "pending",
    "prepare",
    "python_operator",
]
