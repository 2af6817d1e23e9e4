"""LSSVM by its bordered linear system, and leave-one-out by refitting."""

import numpy as np
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import laplacian_kernel


def compute_kernel_matrix(A, B, kind, parameter, degree):
    if kind >= 64:
        (A1, A2), (B1, B2) = np.hsplit(A, 2), np.hsplit(B, 2)
        return compute_kernel_matrix(A1, B1, kind - 64, 1.0, 1) + parameter * laplacian_kernel(A2, B2, 1.0)
    if kind == 5:
        return laplacian_kernel(A, B, parameter**-0.5)
    if kind >= 3:
        return Matern(parameter**0.5, nu=kind - 1.5)(A, B)
    if kind == 0:
        return np.exp(-((A[:, None] - B[None]) ** 2).sum(axis=2) / (2 * parameter))
    return A @ B.T if kind == 1 else (A @ B.T + parameter) ** degree


def solve_bordered_system(X, Y, similarity, gamma):
    row_count = len(X)
    system = np.block(
        [
            [np.zeros((1, 1)), np.ones((1, row_count))],
            [np.ones((row_count, 1)), compute_kernel_matrix(X, X, *similarity) + np.eye(row_count) / gamma],
        ]
    )
    solution = np.linalg.solve(system, np.vstack([np.zeros(Y.shape[1]), Y]))
    return solution[1:], solution[0]


def predict(X, Y, similarity, gamma, queries):
    alpha, bias = solve_bordered_system(X, Y, similarity, gamma)
    return compute_kernel_matrix(queries, X, *similarity) @ alpha + bias


def compute_held_out_residuals(X, Y, similarity, gamma, folds):
    return np.vstack(
        [
            Y[held_out] - predict(X[training], Y[training], similarity, gamma, X[held_out])
            for training, held_out in folds
        ]
    )


def compute_loo_residuals(X, Y, similarity, gamma):
    rows = np.arange(len(X))
    return compute_held_out_residuals(X, Y, similarity, gamma, [(rows != i, [i]) for i in rows])
