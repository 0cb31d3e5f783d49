"""A linear-chain conditional random field over one sequence."""

from collections.abc import Callable
from typing import Any

from doppio import core, recurrent
from doppio._models.blobs import Blob, resolve
from doppio._models.parameters import parameter
from doppio.model_helper import ModelHelper
from doppio.proto.caffe2_pb2 import TensorProto

__all__ = ["CRFWithLoss"]

_IMPOSSIBLE = -1000.0


class CRFWithLoss:
    """Scores a path of labels by its predictions and its transitions.

    `transitions[i, j]` scores label j after label i. It has two more classes than the predictions:
    the start is `num_classes`, and the end follows it. It is the parameter `crf_transitions`,
    unless `transitions_blob` gives another.
    """

    def __init__(
        self, model: ModelHelper, num_classes: int, transitions_blob: Blob | None = None
    ) -> None:
        if num_classes < 1:
            raise ValueError(f"a CRF cannot have {num_classes} classes")
        self.model = model
        self.num_classes = num_classes
        self.num_classes_padded = num_classes + 2
        if transitions_blob is None:
            fill = ("UniformFill", {"min": -1.0, "max": 1.0})
            shape = [self.num_classes_padded] * 2
            self.transitions = parameter(model, "crf_transitions", shape, None, fill)
        else:
            self.transitions = resolve(transitions_blob)
            if str(self.transitions) not in map(str, model.params):
                model.AddParameter(self.transitions)

    def crf_loss(self, predictions: Blob, labels: Blob, seq_lengths: Blob | None = None) -> Any:
        """The negative log-likelihood of `labels`, `[T]`, given `predictions`, `[T, K]`.

        All T rows are one sequence: `seq_lengths` has no effect, as in Caffe2.
        """
        net = self.model.net
        labels = net.Cast(net.FlattenToVec(labels), to=TensorProto.INT64)
        chosen = net.OneHot([labels, self._integer(self.num_classes)])
        unary = net.DotProduct([net.FlattenToVec(chosen), net.FlattenToVec(predictions)])
        before = _join(net, [self._integer(self.num_classes), labels], 0)
        after = _join(net, [labels, self._integer(self.num_classes + 1)], 0)
        pairs = net.Add([net.Mul([before, self._integer(self.num_classes_padded)]), after])
        binary = net.Gather([net.FlattenToVec(self.transitions), pairs], dense_gradient=True)
        path = net.Add([net.SumElements(binary), net.SumElements(unary)])
        last = self.build_crf_net(self._rows(predictions), self._only(0), self.transitions)
        every_path = _reshape(net, _log_sum_exp(net, _reshape(net, last, [-1, 1])), [])
        return net.Sub([every_path, path], net.NextScopedBlob("crf_loss"))

    def build_crf_net(self, input_blob: Blob, initial_state: Blob, transitions: Blob) -> Any:
        """The log-sum-exp of the paths through `input_blob`, `[T, 1, K + 2]`, by last class."""
        return self._forward(input_blob, initial_state, resolve(transitions), _log_sum_exp)[1]

    def viterbi_path(self, predictions: Blob) -> Any:
        """The labels of the best path through `predictions`, `[T, K]`, as int64 `[T]`."""
        net, width = self.model.net, self.num_classes_padded
        best, _ = self._forward(self._rows(predictions), self._only(0), self.transitions, _maximum)
        # The last row is that of the end. Each earlier label is the best before the one after it.
        best = net.Slice(best, starts=[0, 0, 0], ends=[-2, -1, -1])
        count = net.Cast(net.Shape(best, axes=[0]), to=TensorProto.INT32)
        step, scores, later = self._step_net()
        arriving = step.MatMul([_reshape(step, later, [1, width]), self.transitions], trans_b=1)
        total = _reshape(step, step.Add([scores, arriving]), [width])
        size = step.ConstantFill([], shape=[1], value=width, dtype=TensorProto.INT64)
        label = step.OneHot([step.ArgMax(total, axis=0, keepdims=True), size])
        end = self._constant([float(k == width - 1) for k in range(width)])
        backwards, _ = recurrent.recurrent_net(
            net,
            step,
            [(scores, net.ReversePackedSegs([best, count]))],
            [(later, end)],
            {later: label},
        )
        labels = net.ArgMax(net.ReversePackedSegs([backwards, count]), axis=2, keepdims=False)
        return net.FlattenToVec(labels, net.NextScopedBlob("crf_path"))

    def update_predictions(self, classes: Blob) -> Any:
        """`classes`, `[T, K]`, with each row's largest score moved to the best path's label."""
        net, width = self.model.net, self._integer(self.num_classes)
        on_path = net.OneHot([self.viterbi_path(classes), width])
        on_top = net.OneHot([net.ArgMax(classes, axis=1, keepdims=False), width])
        ones = net.ConstantFill(on_path, value=1.0)
        result = resolve(classes)
        for place, source in ((on_top, on_path), (on_path, on_top)):
            score = net.ReduceSum(net.Mul([classes, source]), axes=[1], keepdims=True)
            result = net.Add([net.Mul([result, net.Sub([ones, place])]), net.Mul([place, score])])
        return net.StopGradient(result, net.NextScopedBlob("post_crf_classes"))

    def _forward(
        self, rows: Blob, first: Blob, transitions: Blob, merge: Callable[[core.Net, Any], Any]
    ) -> tuple[core.BlobReference, ...]:
        """For each row and class, the merged scores of the paths that end there."""
        step, row, previous = self._step_net()
        column = _reshape(step, previous, [self.num_classes_padded, 1])
        scores = step.Add([row, merge(step, step.Add([column, transitions]))])
        return recurrent.recurrent_net(
            self.model.net, step, [(row, rows)], [(previous, first)], {previous: scores}
        )

    def _step_net(self) -> tuple[core.Net, core.BlobReference, core.BlobReference]:
        step = core.Net("crf_step")
        row, state = (step.AddExternalInput(resolve(f"{step.Name()}/{n}")) for n in ("x", "state"))
        return step, row, state

    def _rows(self, predictions: Blob) -> Any:
        """The predictions and then the end, as `[T + 1, 1, K + 2]`."""
        net = self.model.net
        column = net.ConstantFill(
            net.Slice(predictions, starts=[0, 0], ends=[-1, 1]), value=_IMPOSSIBLE
        )
        padded = _join(net, [predictions, column, column], 1)
        return net.ExpandDims(_join(net, [padded, self._only(1)], 0), dims=[1])

    def _only(self, mark: int) -> Any:
        """A row that allows only the start (0) or the end (1)."""
        row = [_IMPOSSIBLE] * self.num_classes_padded
        row[self.num_classes + mark] = 0.0
        return self._constant(row)

    def _constant(self, row: list[float]) -> Any:
        return self.model.net.GivenTensorFill([], shape=[1, len(row)], values=row)

    def _integer(self, value: int) -> Any:
        return self.model.net.ConstantFill([], shape=[1], value=value, dtype=TensorProto.INT64)


def _join(net: core.Net, blobs: list[Any], axis: int) -> Any:
    return net.Concat(blobs, 2, axis=axis)[0]


def _reshape(net: core.Net, blob: Any, shape: list[int]) -> Any:
    return net.Reshape(blob, 2, shape=shape)[0]


def _maximum(net: core.Net, matrix: Any) -> Any:
    return net.ReduceMax(matrix, axes=[0], keepdims=True)


def _log_sum_exp(net: core.Net, matrix: Any) -> Any:
    """Down each column. The result does not depend on the shift, which keeps exp in range."""
    shift = net.StopGradient(_maximum(net, matrix))
    total = net.ReduceSum(net.Exp(net.Sub([matrix, shift])), axes=[0], keepdims=True)
    return net.Add([net.Log(total), shift])
