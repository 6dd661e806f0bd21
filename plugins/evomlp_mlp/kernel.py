"""The evaluator that runs on the C kernel, and the layout in which the kernel reads rows."""

from functools import cached_property

import numpy as np

from evomlp import Array, Samples
from evomlp.sums import Sum
from evomlp_mlp.network import Network
from evomlp_mlp.numpy_evaluator import NumPyEvaluator

try:
    from evomlp_mlp import _kernel

    INSTRUCTION_SETS = _kernel.instruction_sets()
    """The kernel's variants that this processor runs, slowest first; empty if it was not built."""
except ImportError:
    INSTRUCTION_SETS = ()

# These four must agree with the constants and enums of _kernel.c.
_BLOCK_ROWS = 64
_ALIGNMENT_BYTES = 64
_ACTIVATIONS = ("sigmoid", "tanh", "relu", "linear", "softmax")
_KINDS = ("outputs", "squared_error", "absolute_error", "log_loss", "confusion")

_FLOAT_BYTES = 4


class KernelEvaluator(NumPyEvaluator):
    """Scores a whole population in one call of the C kernel, in float32.

    Gradients are inherited: they are of one network at a time, which BLAS does well.

    Args:
        network: The shape of the networks to score.
        samples: The rows to score them on, in float32.
        instructions: One of `INSTRUCTION_SETS`. The default is the fastest.
    """

    def __init__(self, network: Network, samples: Samples, instructions: str | None = None) -> None:
        super().__init__(network, samples)
        instructions = instructions or INSTRUCTION_SETS[-1]
        self.name = f"kernel ({instructions})"
        self._variant = INSTRUCTION_SETS.index(instructions)

    def outputs(self, points: Array) -> Array:
        """Returns the outputs (n, rows, outputs) of the networks `points` (n, dimension)."""
        rows = len(self.samples)
        outputs = np.empty((len(points), self.network.sizes[-1], _padded(rows)), np.float32)
        self._run_kernel("outputs", points, outputs)
        return outputs[:, :, :rows].transpose(0, 2, 1)

    def reduce(self, points: Array, kind: Sum) -> Array | None:
        """Returns each network's sum over the rows, or None if the logits cannot give it."""
        if not self.network.can_fuse(kind):
            return None
        totals = self._zero_totals(len(points), kind)
        self._run_kernel(kind, points, totals)
        return totals

    def _run_kernel(self, kind: str, points: Array, results: Array) -> None:
        """Writes the outputs into `results`, or adds the sums to it."""
        points = np.ascontiguousarray(points, dtype=np.float32)
        _kernel.score(self._variant, _KINDS.index(kind), points, *self._fixed_arguments, results)

    @cached_property
    def _fixed_arguments(self) -> tuple[Array, Array, int, Array, int, int, float, float]:
        """The arguments of `_kernel.score` that are the same in every call."""
        network = self.network
        targets = self.samples.targets
        return (
            _pack(self.samples.inputs, padding=0),
            # The kernel skips the rows whose label is -1.
            _pack(np.column_stack([targets.values, targets.labels]), padding=-1),
            len(self.samples),
            np.array(network.sizes, np.int32),
            _ACTIVATIONS.index(network.activation),
            _ACTIVATIONS.index(network.output),
            network.slant,
            network.logit_of(targets.threshold),
        )


def _padded(rows: int) -> int:
    """Returns a number of rows rounded up to whole blocks."""
    return rows + -rows % _BLOCK_ROWS


def _pack(matrix: Array, padding: float) -> Array:
    """Returns a matrix (rows, columns) as (blocks, columns, 64), with its last block padded."""
    rows, columns = matrix.shape
    full_blocks, leftover_rows = divmod(rows, _BLOCK_ROWS)
    full_rows = rows - leftover_rows
    packed = _aligned_floats(_padded(rows) * columns).reshape(-1, columns, _BLOCK_ROWS)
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
