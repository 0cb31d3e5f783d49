"""The plain, LSTM and GRU cells. Each projects its whole input, as `i2h`, before the recurrence."""

from collections.abc import Sequence
from typing import Any

from doppio import brew
from doppio._models.cell_base import ExtraInputs, RNNCell, StateInitializer, States
from doppio._models.parameters import ZEROS, constant, parameter
from doppio.model_helper import ModelHelper
from doppio.proto.caffe2_pb2 import TensorProto


class LSTMInitializer:
    """First states that are parameters, and start as zeros."""

    def __init__(self, hidden_size: int) -> None:
        self.hidden_size = hidden_size

    def create_states(self, model: ModelHelper) -> States:
        names = ("initial_hidden_state", "initial_cell_state")
        return [parameter(model, name, [self.hidden_size], None, ZEROS) for name in names]


class _GatedCell(RNNCell):
    """`memory_optimization` makes the gradient run each step again. With `drop_states`, an item
    that is past its length gets zeros, and not its previous states.
    """

    _GATES = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        forget_bias: float = 0.0,
        memory_optimization: bool = False,
        drop_states: bool = False,
        initializer: StateInitializer | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            initializer=initializer or self._default_initializer(hidden_size), **kwargs
        )
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.gates_size = self._GATES * hidden_size
        self.forget_bias = float(forget_bias)
        self.memory_optimization = memory_optimization
        self.drop_states = drop_states
        if memory_optimization:
            self.recompute_blobs = [self.scope("gates_t")]

    def _default_initializer(self, hidden_size: int) -> StateInitializer | None:
        return None

    def prepare_input(self, model: ModelHelper, input_blob: Any) -> Any:
        name = self.scope("i2h")
        return brew.fc(model, input_blob, name, self.input_size, self.gates_size, axis=2)

    def get_state_names_override(self) -> Sequence[str]:
        return ["hidden_t"]

    def get_output_dim(self) -> int:
        return self.hidden_size

    def get_input_params(self) -> dict[str, str]:
        return {"weights": self.scope("i2h_w"), "biases": self.scope("i2h_b")}

    def _project(
        self, model: ModelHelper, hidden: Any, name: str, size: int, extra: ExtraInputs = None
    ) -> Any:
        """A fully connected layer on the hidden state, joined with the extra inputs."""
        width = self.hidden_size
        if extra:
            parts = [hidden, *(blob for blob, _ in extra)]
            hidden = brew.concat(model, parts, "gates_concatenated_input_t", axis=2)
            width += sum(size for _, size in extra)
        return brew.fc(model, hidden, name, width, size, axis=2)

    def _unit(
        self, operator: Any, inputs: States, seq_lengths: Any, timestep: Any, outputs: Sequence[str]
    ) -> Any:
        lengths = [] if seq_lengths is None else [seq_lengths]
        return operator(
            [*inputs, *lengths, timestep],
            list(outputs),
            forget_bias=self.forget_bias,
            drop_states=self.drop_states,
            sequence_lengths=bool(lengths),
        )


class BasicRNNCell(_GatedCell):
    """h' = f(i2h + W h + b), where the `activation` f is "tanh" or "relu"."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        forget_bias: float = 0.0,
        memory_optimization: bool = False,
        drop_states: bool = False,
        initializer: StateInitializer | None = None,
        activation: str | None = None,
        **kwargs: Any,
    ) -> None:
        settings = (forget_bias, memory_optimization, drop_states, initializer)
        super().__init__(input_size, hidden_size, *settings, **kwargs)
        if activation not in ("tanh", "relu"):
            raise ValueError(f"a basic cell's activation is 'tanh' or 'relu', not {activation!r}")
        self.activation = activation

    def apply_override(
        self, model: ModelHelper, input_t: Any, seq_lengths: Any, states: States, timestep: Any
    ) -> States:
        net = model.net
        gates = self._project(model, states[0], "gates_t", self.hidden_size)
        net.Sum([gates, input_t], gates)
        activate = net.Tanh if self.activation == "tanh" else net.Relu
        if seq_lengths is None:
            return [activate(gates, "hidden_t")]
        running = net.ExpandDims(net.GT([seq_lengths, timestep], "running"), "valid", dims=[0, 2])
        valid = net.Cast(running, "valid_share", to=TensorProto.FLOAT)
        parts = [net.Mul([activate(gates, "activated"), valid], "hidden_valid")]
        if not self.drop_states:
            ended = net.Cast(net.Not(running, "invalid"), "invalid_share", to=TensorProto.FLOAT)
            parts.append(net.Mul([states[0], ended], "hidden_invalid"))
        return [net.Sum(parts, "hidden_t")]


class LSTMCell(_GatedCell):
    """The states are the hidden one and the cell. The gates are in the order i, f, o, g."""

    _GATES = 4
    _NEW_STATES = ("hidden_state", "cell_state")

    def _default_initializer(self, hidden_size: int) -> StateInitializer | None:
        return LSTMInitializer(hidden_size)

    def get_state_names_override(self) -> Sequence[str]:
        return ["hidden_t", "cell_t"]

    def get_recurrent_params(self) -> dict[str, str]:
        return {"weights": self.scope("gates_t_w"), "biases": self.scope("gates_t_b")}

    def apply_override(
        self,
        model: ModelHelper,
        input_t: Any,
        seq_lengths: Any,
        states: States,
        timestep: Any,
        extra_inputs: ExtraInputs = None,
    ) -> Any:
        inputs = [*states, self._gates(model, input_t, states[0], extra_inputs)]
        return self._unit(model.net.LSTMUnit, inputs, seq_lengths, timestep, self._NEW_STATES)

    def _gates(self, model: ModelHelper, input_t: Any, hidden: Any, extra: ExtraInputs) -> Any:
        gates = self._project(model, hidden, "gates_t", self.gates_size, extra)
        return model.net.Sum([gates, input_t], gates)


class LayerNormLSTMCell(LSTMCell):
    """An LSTM whose gates are normalised."""

    _NEW_STATES = ("hidden_t", "cell_t")

    def _gates(self, model: ModelHelper, input_t: Any, hidden: Any, extra: ExtraInputs) -> Any:
        gates = super()._gates(model, input_t, hidden, extra)
        return brew.layer_norm(model, gates, "gates_t_norm", self.gates_size, axis=-1)[0]


class MILSTMCell(LSTMCell):
    """An LSTM with multiplicative integration: gates = (alpha x + beta1) (W h) + beta2 x + b."""

    _NEW_STATES = ("hidden_t_intermediate", "cell_t")

    def get_recurrent_params(self) -> dict[str, str]:
        return {"weights": self.scope("prev_t_w"), "biases": self.scope("prev_t_b")}

    def _gates(self, model: ModelHelper, input_t: Any, hidden: Any, extra: ExtraInputs) -> Any:
        net = model.net
        projected = self._project(model, hidden, "prev_t", self.gates_size, extra)
        alpha, beta1, beta2, b = (
            parameter(model, name, [self.gates_size], None, constant(value))
            for name, value in (("alpha", 1), ("beta1", 1), ("beta2", 1), ("b", 0))
        )
        factor = net.ElementwiseLinear([input_t, alpha, beta1], "factor", axis=2)
        shift = net.ElementwiseLinear([input_t, beta2, b], "shift", axis=2)
        return net.Sum([net.Mul([factor, projected], "product"), shift], "gates_t")


class GRUCell(_GatedCell):
    """The gates are reset, update and output. With `linear_before_reset`, the reset gate scales
    the projected state, as in PyTorch, and not the state itself.
    """

    _GATES = 3

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        forget_bias: float = 0.0,
        memory_optimization: bool = False,
        drop_states: bool = False,
        linear_before_reset: bool = False,
        **kwargs: Any,
    ) -> None:
        settings = (forget_bias, memory_optimization, drop_states)
        super().__init__(input_size, hidden_size, *settings, **kwargs)
        self.linear_before_reset = linear_before_reset

    def apply_override(
        self, model: ModelHelper, input_t: Any, seq_lengths: Any, states: States, timestep: Any
    ) -> States:
        net, hidden, size = model.net, states[0], self.hidden_size
        shares = net.Split(input_t, ["input_t_reset", "input_t_update", "input_t_output"], axis=2)
        reset = self._project(model, hidden, "reset_gate_t", size)
        update = self._project(model, hidden, "update_gate_t", size)
        opening = net.Sigmoid(net.Sum([reset, shares[0]], reset), "reset_gate_t_sigmoid")
        if self.linear_before_reset:
            projected = self._project(model, hidden, "output_gate_t", size)
            output = net.Mul([opening, projected], "output_gate_t_mul")
        else:
            kept = net.Mul([opening, hidden], "modified_hidden_t_prev")
            output = self._project(model, kept, "output_gate_t", size)
        net.Sum([update, shares[1]], update)
        output = net.Sum([output, shares[2]], "output_gate_t_summed")
        gates = brew.concat(model, [reset, update, output], "gates_t", axis=2)
        return [self._unit(net.GRUUnit, [hidden, gates], seq_lengths, timestep, ["hidden_t"])]
