"""Views of the layers in a matrix of flat weight vectors."""

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.forward import Net, weight_count


def split_layers(weights: Floats, net: Net) -> tuple[Floats, Floats, Floats, Floats]:
    """Return views of W1, b1, W2 and b2, each with a first axis for the rows of ``weights``."""
    network_count, b1, w2 = len(weights), net.hidden * net.inputs, net.hidden * (net.inputs + 1)
    return (
        weights[:, :b1].reshape(network_count, net.hidden, net.inputs),
        weights[:, b1:w2],
        weights[:, w2 : -net.outputs].reshape(network_count, net.outputs, net.hidden),
        weights[:, -net.outputs :],
    )


def merge_outputs(weights_by_output: list[Floats], net: Net) -> Floats:
    """Merge single-output networks into one, in which each output reads only its own hidden units."""
    if len(weights_by_output) == 1:
        return weights_by_output[0]
    merged_net = net._replace(hidden=net.hidden * len(weights_by_output), outputs=len(weights_by_output))
    merged = np.zeros((len(weights_by_output[0]), weight_count(merged_net)))
    w1, b1, w2, b2 = split_layers(merged, merged_net)
    for output, weights in enumerate(weights_by_output):
        units, outputs = slice(output * net.hidden, (output + 1) * net.hidden), slice(output, output + 1)
        w1[:, units], b1[:, units], w2[:, outputs, units], b2[:, outputs] = split_layers(weights, net)
    return merged
