"""An ensemble of small networks, trained side by side in NumPy and exported as one ONNX graph."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast_models.cascades.examples import Ints

Singles = NDArray[np.float32]

HIDDEN = (32, 32)
RATE = 0.015
DECAY = 0.07
NOISE = 0.03
"""Added to the inputs in training, in standard deviations. It keeps the networks smooth."""


class Ensemble(NamedTuple):
    """Inputs are held to the range seen in training, so that it never extrapolates."""

    lowest: Singles
    highest: Singles
    mean: Singles
    scale: Singles
    weights: list[Singles]
    """For each layer: [members, inputs, outputs]."""
    biases: list[Singles]

    def members(self, features: Singles) -> Singles:
        """Each member's outputs: [members, rows, outputs]."""
        return self.layers(self.standardized(features))[-1]

    def standardized(self, features: Singles) -> Singles:
        return (np.clip(features, self.lowest, self.highest) - self.mean) * self.scale

    def layers(self, inputs: Singles) -> list[Singles]:
        values = [inputs]
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            values.append(np.maximum(values[-1] @ weight + bias, 0))
        return [*values, values[-1] @ self.weights[-1] + self.biases[-1]]


def fit(
    features: Singles,
    outputs: int,
    draws: Ints,
    gradient: Callable[[Singles, Ints, float], NDArray[np.floating]],
    rng: np.random.Generator,
) -> Ensemble:
    """AdamW. `draws` is the rows to learn from: [steps, members, batch].

    `gradient` takes the outputs, their rows, and the share of the steps that is done.
    """
    steps, members, batch = draws.shape
    ensemble = _untrained(features, outputs, members, rng)
    inputs = ensemble.standardized(features)
    noise = NOISE * rng.standard_normal((16 * batch, members, features.shape[1]), np.float32).swapaxes(0, 1)
    parameters = [*ensemble.weights, *ensemble.biases]
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    for step, rows in enumerate(draws, 1):
        start = rng.integers(15 * batch)
        values = ensemble.layers(inputs[rows] + noise[:, start : start + batch])
        slope = (
            gradient(values[-1].reshape(-1, outputs), rows.ravel(), step / steps).astype(np.float32) / batch
        )
        slopes = _backward(ensemble, values, slope.reshape(members, batch, outputs))
        rate = RATE * min(step / 30, 1) * (1 + math.cos(math.pi * step / steps)) / 2
        for parameter, slope, mean, square in zip(parameters, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            parameter -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        for weight in ensemble.weights:
            weight *= 1 - rate * DECAY
    return ensemble


def _untrained(features: Singles, outputs: int, members: int, rng: np.random.Generator) -> Ensemble:
    lowest, highest = features.min(0), features.max(0)
    scale = (highest > lowest) / np.maximum(features.std(0), 0.1)
    shapes = list(itertools.pairwise((features.shape[1], *HIDDEN, outputs)))
    weights = [rng.standard_normal((members, *shape), np.float32) / math.sqrt(shape[0]) for shape in shapes]
    weights[-1] *= 0.1
    biases = [np.zeros((members, 1, width), np.float32) for _, width in shapes]
    return Ensemble(lowest, highest, features.mean(0), scale, weights, biases)


def _backward(ensemble: Ensemble, values: list[Singles], slope: Singles) -> list[Singles]:
    weights: list[Singles] = []
    biases: list[Singles] = []
    for layer in reversed(range(len(ensemble.weights))):
        weights.insert(0, values[layer].swapaxes(1, 2) @ slope)
        biases.insert(0, slope.sum(1, keepdims=True))
        if layer:
            slope = slope @ ensemble.weights[layer].swapaxes(1, 2) * (values[layer] > 0)
    return weights + biases


def export(ensemble: Ensemble, metadata: dict[str, str]) -> bytes:
    """The mean of the members, as a model file."""
    from onnx import helper, numpy_helper

    from ripplecast_models.runtime import FEATURES, VALUES, Graph, pack_regressor

    steps: list[tuple[str, Singles | None]] = [
        ("Max", ensemble.lowest),
        ("Min", ensemble.highest),
        ("Sub", ensemble.mean),
        ("Mul", ensemble.scale),
    ]
    for weight, bias in zip(ensemble.weights, ensemble.biases, strict=True):
        steps += [("MatMul", weight), ("Add", bias), ("Relu", None)]
    nodes, weights, value = [], [], FEATURES
    for index, (operation, operand) in enumerate(steps[:-1]):
        operands = [value]
        if operand is not None:
            operands.append(f"weight{index}")
            weights.append(numpy_helper.from_array(operand, operands[-1]))
        value = f"value{index}"
        nodes.append(helper.make_node(operation, operands, [value]))
    weights.append(numpy_helper.from_array(np.zeros(1, np.int64), "members"))
    nodes.append(helper.make_node("ReduceMean", [value, "members"], [VALUES], keepdims=0))
    graph = Graph(FEATURES, len(ensemble.mean), nodes, weights)
    return pack_regressor(graph, ensemble.biases[-1].shape[-1], metadata)
