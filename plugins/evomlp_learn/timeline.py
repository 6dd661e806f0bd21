"""The even steps of a series' times: which times come next, which are absent, and how many make a season."""

import re
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from evomlp import Array
from evomlp_tables.clocks import Clock
from evomlp_tables.dates import SECONDS_IN_A_DAY

_SECOND = 10**6
_DAY = SECONDS_IN_A_DAY * _SECOND
_A_MONDAY = np.datetime64("1970-01-05")
_MOST_STEPS_IN_A_DAY = 288
_LATEST = 12
"""So many last steps must be even for the times to be continued."""
_MOST_ABSENT = 0.2
"""As a share of the steps. With more, as in a series of office hours, the rows themselves are the steps."""


@dataclass(frozen=True)
class Timeline:
    """Times as ticks, of which most rows advance by one step. A "number" is a column's own."""

    unit: Literal["month", "working day", "microsecond", "number"]
    ticks: Array
    step: float
    shift: int = 0
    """The microseconds from a tick to the time that is written for it."""
    is_month_end: bool = False
    separator: str = " "
    zone: str = ""

    @classmethod
    def of(cls, clock: Clock, last_cell: str) -> Self | None:
        """Takes a clock in rising order. Its times are continued in the manner of its last cell."""
        if len(clock.values) < 3:
            return None
        if not clock.is_calendar:
            return cls("number", clock.values, _usual_step(clock.values))
        utc = np.rint(clock.values * _DAY).astype(np.int64)
        if not re.search(r":\d\d[.,]\d{4}", last_cell):  # Days as floats are good to a microsecond at best.
            utc = (utc + 500) // 1000 * 1000
        offsets = np.zeros(len(utc), np.int64) if clock.offsets is None else clock.offsets.astype(np.int64) * _SECOND
        local, separator = utc + offsets, "T" if re.search(r"\dT\d", last_cell) else " "
        zone = "" if clock.offsets is None else _spell_zone(int(offsets[-1]), last_cell)
        for is_month_end in (False, True):  # The day after a month's last is a first.
            moments = (local + _DAY if is_month_end else local).astype("datetime64[us]")
            months = moments.astype("datetime64[M]")
            into = (moments - months).astype(np.int64)
            if (into == into[0]).all():
                ticks = months.astype(np.int64)
                return cls("month", ticks, _usual_step(ticks), int(into[0]), is_month_end, separator, zone)
        if not (np.diff(local) % _DAY).any():  # Days keep their local time when the clocks change.
            days = (local // _DAY).astype("datetime64[D]")
            if _usual_step(local) == _DAY and len(days) > 10 and np.is_busday(days).all():
                return cls(
                    "working day", np.busday_count(_A_MONDAY, days), 1, int(local[0] % _DAY), False, separator, zone
                )
            return cls("microsecond", local, _usual_step(local), 0, False, separator, zone)
        return cls("microsecond", utc, _usual_step(utc), int(offsets[-1]), False, separator, zone)

    def positions(self) -> Array | None:
        """Returns each row's number of steps from the first, if all lie on whole steps and few steps are absent."""
        steps = np.diff(self.ticks) / self.step
        whole = np.rint(steps).astype(np.int64)
        if (whole < 1).any() or np.abs(steps - whole).max() > 1e-3 or len(whole) < (1 - _MOST_ABSENT) * whole.sum():
            return None
        return np.append(0, whole.cumsum())

    def next_times(self, count: int) -> list[str] | None:
        """Returns the times after the last, if the steps are even."""
        if self.positions() is None and not np.allclose(np.diff(self.ticks[-_LATEST - 1 :]), self.step, atol=0):
            return None
        if self.unit == "number":
            times = self.ticks[-1] + self.step * np.arange(1, count + 1)
            # Twelve digits hide the rounding errors of fractions, but a Unix time in milliseconds has thirteen.
            return [f"{time:.12g}" if time % 1 else f"{time:.0f}" for time in times]
        ticks = self.ticks[-1] + int(self.step) * np.arange(-2, count + 1)
        if self.unit == "month":
            ticks = ticks.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
        if self.unit == "working day":
            ticks = np.busday_offset(_A_MONDAY, ticks).astype("datetime64[us]").astype(np.int64)
        moments = ticks + self.shift - (_DAY if self.is_month_end else 0)
        units: dict[Literal["D", "s", "ms", "us"], int] = {"D": _DAY, "s": _SECOND, "ms": 1000, "us": 1}
        if self.zone:
            del units["D"]
        unit = next(name for name, size in units.items() if not (moments % size).any())
        texts = np.datetime_as_string(moments[3:].astype("datetime64[us]"), unit)
        return [text.replace("T", self.separator) + self.zone for text in texts]

    def season(self) -> int | None:
        """Returns how many steps make the cycle of the calendar that a series like this is likely to follow."""
        if self.positions() is None:
            return None
        if self.unit == "month":
            return 12 // int(self.step) if 12 % self.step == 0 else None
        if self.unit == "working day":
            return 5
        step = self.step
        if self.unit == "number":  # Only Unix times, in seconds or milliseconds, tell how long a step is.
            step *= {10: _SECOND, 13: 1000}.get(len(f"{self.ticks[0]:.0f}"), np.nan)
        if step in (_DAY, 7 * _DAY):
            return 7 if step == _DAY else 52
        return int(_DAY // step) if _DAY % step == 0 and _DAY // step <= _MOST_STEPS_IN_A_DAY else None


def _usual_step(ticks: Array) -> float:
    return float(np.quantile(np.diff(ticks), 0.5, method="lower")) or 1.0


def _spell_zone(offset: int, last_cell: str) -> str:
    if not offset and last_cell.upper().endswith("Z"):
        return "Z"
    hours, minutes = divmod(abs(offset) // (60 * _SECOND), 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"
