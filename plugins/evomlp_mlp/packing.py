"""The layout in which the C kernel reads rows: a block of them at a time, column by column."""

import numpy as np

from evomlp import Array

_CACHE_LINE_BYTES = 64
_FLOAT_BYTES = 4


def pack(matrix: Array, block_rows: int, padding: float) -> Array:
    """Returns a matrix (rows, columns) as (blocks, columns, block_rows), with the last padded."""
    rows, columns = matrix.shape
    full_blocks, leftover_rows = divmod(rows, block_rows)
    full_rows = rows - leftover_rows
    packed = _aligned_floats(padded(rows, block_rows) * columns).reshape(-1, columns, block_rows)
    blocks = matrix[:full_rows].reshape(full_blocks, block_rows, columns)
    packed[:full_blocks] = blocks.transpose(0, 2, 1)
    packed[full_blocks:] = padding
    packed[full_blocks:, :, :leftover_rows] = matrix[full_rows:].T
    return packed


def padded(rows: int, block_rows: int) -> int:
    """Returns a number of rows rounded up to whole blocks."""
    return rows + -rows % block_rows


def _aligned_floats(size: int) -> Array:
    """Returns an uninitialised float32 vector that starts on a cache line."""
    memory = np.empty(size + _CACHE_LINE_BYTES // _FLOAT_BYTES, np.float32)
    start = (-memory.ctypes.data % _CACHE_LINE_BYTES) // _FLOAT_BYTES
    return memory[start : start + size]
