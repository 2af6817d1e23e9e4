"""Kernels whose widths, warps and noise are learnt by the gradient of the evidence, from a searched start."""
