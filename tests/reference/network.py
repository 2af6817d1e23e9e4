"""A direct NumPy implementation of the network, its Jacobian and its mean squared error."""

import numpy as np
from scipy.special import expit

ACTIVATIONS = (
    (np.tanh, lambda h: 1 - h**2),
    (expit, lambda h: h * (1 - h)),
    (lambda z: np.maximum(z, 0), lambda h: (h > 0) * 1.0),
)


def unpack_weights(weights, net):
    d, H, outputs, _ = net
    W1, b1, W2, b2 = np.split(weights, np.cumsum([H * d, H, outputs * H]))
    return W1.reshape(H, d), b1, W2.reshape(outputs, H), b2


def compute_hidden_outputs(weights, net, X):
    W1, b1, _, _ = unpack_weights(weights, net)
    return ACTIVATIONS[net[3]][0](X @ W1.T + b1)


def compute_outputs(weights, net, X):
    _, _, W2, b2 = unpack_weights(weights, net)
    return compute_hidden_outputs(weights, net, X) @ W2.T + b2


def compute_jacobian(weights, net, X):
    """Return an array of shape (n_rows, n_outputs, n_weights)."""
    h, W2, identity = compute_hidden_outputs(weights, net, X), unpack_weights(weights, net)[2], np.eye(net[2])
    delta = ACTIVATIONS[net[3]][1](h)[:, None, :] * W2
    parts = (
        np.einsum("roj,ri->roji", delta, X),
        delta,
        np.einsum("op,rj->ropj", identity, h),
        np.tile(identity, (len(X), 1, 1)),
    )
    return np.concatenate([part.reshape(len(X), net[2], -1) for part in parts], axis=2)


class Problem:
    """The mean squared error of a network on some rows."""

    def __init__(self, net, X, Y, weight_decay=0.0):
        self.net, self.X, self.Y, self.weight_decay = net, X, Y, weight_decay

    def compute_residuals(self, w):
        return (compute_outputs(w, self.net, self.X) - self.Y).ravel()

    def compute_jacobian(self, w):
        return compute_jacobian(w, self.net, self.X).reshape(-1, len(w))

    def compute_error(self, w):
        return np.mean(self.compute_residuals(w) ** 2) + self.weight_decay * w @ w

    def compute_gradient(self, w):
        return (
            2 * self.compute_jacobian(w).T @ self.compute_residuals(w) / self.Y.size
            + 2 * self.weight_decay * w
        )
