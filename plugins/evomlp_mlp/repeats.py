"""Decides when the kernel looks for repeated networks, whose sums it then copies."""

from evomlp import Array
from evomlp.sums import Sum

FEWEST_NETWORKS = 16
"""A smaller batch is not worth the search."""
_MOST_BYTES = 1 << 26
_COST_IN_ROWS = 15  # Keeping and searching a batch takes as long as scoring it on this many rows.
_BATCHES_OF_REST = 12


class LastBatch:
    """The networks that were scored last, kept for as long as enough of them come again.

    Args:
        rows: How many the table has.
    """

    def __init__(self, rows: int) -> None:
        self._worthwhile_share = 1 - _COST_IN_ROWS / rows
        self._kept: dict[Sum, tuple[Array, Array]] = {}
        self._rest = 0

    def of_kind(self, kind: Sum) -> tuple[Array, Array] | tuple[()]:
        """Returns the points and their sums of this kind, or nothing."""
        return self._kept.get(kind, ())

    def replace(self, kind: Sum, points: Array, totals: Array, share_scored: float) -> None:
        """Takes in a batch, of which this share had to be scored."""
        if self._kept and share_scored > self._worthwhile_share:
            self._rest = _BATCHES_OF_REST
        if self._rest > 0 or points.nbytes > _MOST_BYTES:
            self._rest -= 1
            self._kept = {}
        else:
            self._kept = {kind: (points.copy(), totals.copy())}
