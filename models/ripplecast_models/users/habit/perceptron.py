"""A neural network with one hidden layer, trained in NumPy so that `habit` needs no PyTorch."""

from typing import NamedTuple

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from ripplecast_models.runtime import FEATURES
from ripplecast_models.users.habit.past import Table
from ripplecast_models.users.history import Flags
from ripplecast_models.users.interface import Probabilities

HIDDEN = 64
EPOCHS = 6
LARGEST_BATCH = 512
BATCHES_AN_EPOCH = 200
"""A small log gets smaller batches, so that there are still enough steps."""
LEARNING_RATE, WARM_UP_STEPS, WEIGHT_DECAY = 0.004, 50, 0.25
FLOOR = 0.2
"""Added to each feature, a count or a ratio, before its logarithm is taken."""
SHARED_NOISE = 0.5
"""In standard deviations. Without it, the network tells the windows apart by what all their rows share."""


class Perceptron(NamedTuple):
    hidden_weights: Table
    hidden_bias: Table
    output_weights: Table
    output_bias: Table

    def chances(self, features: Table) -> Probabilities:
        return self.forward(np.log(features + FLOOR))[1]

    def forward(self, inputs: Table) -> tuple[Table, Probabilities]:
        hidden = np.maximum(inputs @ self.hidden_weights + self.hidden_bias, 0)
        # The logistic function, in a form that cannot overflow.
        return hidden, (1 + np.tanh((hidden @ self.output_weights + self.output_bias) / 2)) / 2

    def gradients(self, inputs: Table, reacted: Flags) -> list[Table]:
        """Of the mean log loss, for each field."""
        hidden, chances = self.forward(inputs)
        error = ((chances - reacted) / len(inputs)).astype(np.float32)
        hidden_error = np.outer(error, self.output_weights) * (hidden > 0)
        return [inputs.T @ hidden_error, hidden_error.sum(axis=0), error @ hidden, error.sum(keepdims=True)]

    def nodes(self, output: str) -> list[NodeProto]:
        """`chances`, for ONNX Runtime."""
        return [
            helper.make_node("Constant", [], ["floor"], value_float=FLOOR),
            helper.make_node("Add", [FEATURES, "floor"], ["floored"]),
            helper.make_node("Log", ["floored"], ["inputs"]),
            helper.make_node("Gemm", ["inputs", "hidden_weights", "hidden_bias"], ["sums"]),
            helper.make_node("Relu", ["sums"], ["hidden"]),
            helper.make_node("MatMul", ["hidden", "output_weights"], ["sum"]),
            helper.make_node("Add", ["sum", "output_bias"], ["biased_sum"]),
            helper.make_node("Sigmoid", ["biased_sum"], [output]),
        ]

    def weights(self) -> list[TensorProto]:
        return [numpy_helper.from_array(array, name) for name, array in self._asdict().items()]


def fit_perceptron(features: Table, reacted: Flags, shared: slice, seed: int) -> Perceptron:
    """`shared` is the columns that are the same for all the rows of a window."""
    rng = np.random.default_rng(seed)
    sample = np.log(features[rng.integers(len(features), size=20_000)] + FLOOR)
    mean, deviation = sample.mean(axis=0), sample.std(axis=0) + 0.05

    def initial(*shape: int) -> Table:
        return rng.normal(0, 0.5 * shape[0] ** -0.5, shape).astype(np.float32)

    network = Perceptron(
        initial(len(mean), HIDDEN), np.zeros(HIDDEN, np.float32), initial(HIDDEN), np.zeros(1, np.float32)
    )
    averages = [(np.zeros_like(array), np.zeros_like(array)) for array in network]
    batch = min(len(features) // BATCHES_AN_EPOCH + 1, LARGEST_BATCH)
    steps = EPOCHS * len(features) // batch
    for step in range(steps):
        rows = rng.integers(len(features), size=batch)
        inputs = (np.log(features[rows] + FLOOR) - mean) / deviation
        inputs[:, shared] += rng.normal(0, SHARED_NOISE, inputs[:, shared].shape)
        rate = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
        gradients = network.gradients(inputs, reacted[rows])
        # AdamW (Loshchilov and Hutter, 2019). The warm-up stands in for its bias correction.
        for array, gradient, (momentum, square) in zip(network, gradients, averages, strict=True):
            momentum += 0.1 * (gradient - momentum)
            square += 0.01 * (gradient**2 - square)
            array -= rate * (momentum / (np.sqrt(square) + 1e-7) + WEIGHT_DECAY * array)

    # The first layer takes over the standardising.
    weights = network.hidden_weights / deviation[:, None]
    return network._replace(hidden_weights=weights, hidden_bias=network.hidden_bias - mean @ weights)
