"""Decides when the kernel screens networks against their limits, and when it reorders the rows.

The screen meets the hardest rows first, and drops a network once it is sure to lose. The survivors
are then scored in full, on the rows in their own order. So nothing decided here changes a loss.
"""

_SHORTEST_PERIOD = 400  # Networks. Reordering a small table costs as much as scoring 200.
_LONGEST_PERIOD = 6000
_WORTHWHILE_SHARE = 0.97
_NETWORKS_OF_A_TRIAL = 100
_PERIODS_OF_REST = 2


class Screen:
    """The rows in the order of the moment, and an account of what screening has saved.

    Attributes:
        hardest_first: The kernel's setting with the rows in that order; or None, not to screen.
    """

    def __init__(self) -> None:
        self.hardest_first: object | None = None
        self._networks = 0
        self._period_begin = self._period_end = 0
        self._work = 0.0

    def is_due_after(self, networks: int, share_met: float) -> bool:
        """Counts a batch that met this share of the rows. Returns whether to reorder them now."""
        self._networks += networks
        self._work += networks * share_met
        work_unscreened = self._networks - self._period_begin
        is_wasted = self._work > _WORTHWHILE_SHARE * work_unscreened
        if self.hardest_first and is_wasted and work_unscreened >= _NETWORKS_OF_A_TRIAL:
            self.start_period(None)  # Too many survive, as on a plateau, and each is scored twice.
        return self._networks >= self._period_end

    def start_period(self, hardest_first: object | None) -> None:
        """Screens on these rows for a while, or with None rests for longer."""
        # Early in a search the best network, and so the hardest rows, change fastest.
        length = min(max(self._networks // 3, _SHORTEST_PERIOD), _LONGEST_PERIOD)
        if hardest_first is None:
            length *= _PERIODS_OF_REST
        self.hardest_first = hardest_first
        self._period_begin, self._period_end = self._networks, self._networks + length
        self._work = 0.0
