"""The layout in which the C kernel reads rows: blocks of 64, column by column."""

import numpy as np

from evomlp import Array

# These two must agree with the constants of _kernel.c.
_BLOCK_ROWS = 64
_ALIGNMENT_BYTES = 64

_FLOAT_BYTES = 4


def pack_rows(inputs: Array, targets: Array) -> tuple[memoryview, memoryview]:
    """Returns inputs (rows, inputs) and targets (rows, outputs + 1) as the kernel takes them.

    The targets' last column holds the labels. The kernel skips the rows whose label is -1.
    """
    # C opens a memoryview several times faster than an array.
    return _pack(inputs, padding=0).data, _pack(targets, padding=-1).data


def padded(rows: int) -> int:
    """Returns a number of rows rounded up to whole blocks."""
    return rows + -rows % _BLOCK_ROWS


def _pack(matrix: Array, padding: float) -> Array:
    """Returns a matrix (rows, columns) as (blocks, columns, 64), with its last block padded."""
    rows, columns = matrix.shape
    full_blocks, leftover_rows = divmod(rows, _BLOCK_ROWS)
    full_rows = rows - leftover_rows
    packed = _aligned_floats(padded(rows) * columns).reshape(-1, columns, _BLOCK_ROWS)
    blocks = matrix[:full_rows].reshape(full_blocks, _BLOCK_ROWS, columns)
    packed[:full_blocks] = blocks.transpose(0, 2, 1)
    packed[full_blocks:] = padding
    packed[full_blocks:, :, :leftover_rows] = matrix[full_rows:].T
    return packed


def _aligned_floats(size: int) -> Array:
    """Returns an uninitialised float32 vector that starts on a cache line."""
    memory = np.empty(size + _ALIGNMENT_BYTES // _FLOAT_BYTES, np.float32)
    start = (-memory.ctypes.data % _ALIGNMENT_BYTES) // _FLOAT_BYTES
    return memory[start : start + size]
