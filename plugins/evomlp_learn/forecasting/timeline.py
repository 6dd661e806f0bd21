"""The even steps of a series' times: which come next, which are absent, and what a season is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from evomlp import Array, InputError
from evomlp_tables.clocks import Clock
from evomlp_tables.dates import SECONDS_IN_A_DAY

# Durations are in microseconds.
_MILLISECOND = 1000
_SECOND = 10**6
_DAY = SECONDS_IN_A_DAY * _SECOND
_UNIX_TIME_UNITS = {10: _SECOND, 13: _MILLISECOND}
"""The unit of a Unix time, by its number of digits."""

_WEEK = 7 * _DAY
_HALF_A_MONTH = 15 * _DAY
_MOST_DRIFT_IN_A_MONTH = 7 * _DAY
_MAX_OPENINGS = 5000
_MAX_STEPS_IN_A_DAY = 288
_EVEN_STEPS_TO_CONTINUE = 12
"""Uneven times are still continued if this many last steps are even."""
_MAX_SHARE_ABSENT = 0.2
"""If more steps are absent, the rows themselves are the steps."""


@dataclass(frozen=True)
class Timeline:
    """A series' times as ticks, which advance by one step from most rows to the next.

    Attributes:
        unit: What a tick counts. A "number" is the value of a column that is not a date. An
            "opening" is one of the times that recur in a cycle, such as working days or hours.
        ticks: Each row's time in that unit.
        step: The usual number of ticks between rows.
        shift: The microseconds from a tick to the time that is written for it.
        is_month_end: Whether the times are the last days of months. A tick is then the next month.
        separator: What is written between a date and its time of day.
        zone: The time zone as it is written after a time, or "".
        is_rough: Whether the times of months are only about the same day, so that none is written.
        cycle: The microseconds after which the openings recur: a day or a week.
        openings: The microseconds into the cycle of each, in local time.
    """

    unit: Literal["month", "opening", "microsecond", "number"]
    ticks: Array
    step: float
    shift: int = 0
    is_month_end: bool = False
    separator: str = " "
    zone: str = ""
    is_rough: bool = False
    cycle: int = 0
    openings: Sequence[int] = ()

    def positions(self) -> Array | None:
        """Returns each row's number of steps from the first.

        It is None unless all rows lie on whole steps and few steps are absent.
        """
        steps = np.diff(self.ticks) / self.step
        whole_steps = np.rint(steps).astype(np.int64)
        if (whole_steps < 1).any() or np.abs(steps - whole_steps).max() > 1e-3:
            return None
        if len(whole_steps) < (1 - _MAX_SHARE_ABSENT) * whole_steps.sum():
            return None
        return np.append(0, whole_steps.cumsum())

    def next_times(self, count: int) -> list[str] | None:
        """Returns the `count` times after the last as text, or None if the steps are uneven."""
        last_steps = np.diff(self.ticks[-_EVEN_STEPS_TO_CONTINUE - 1 :])
        if self.positions() is None and not np.allclose(last_steps, self.step, atol=0):
            return None
        # The last three known times take part in choosing the precision.
        return self.written(self.ticks[-1] + self._whole_step * np.arange(-2, count + 1))[3:]

    def written(self, ticks: Array) -> list[str]:
        """Returns the times of ticks as text."""
        if self.unit == "number":
            # Twelve digits hide the rounding errors of fractions, but a Unix time in milliseconds
            # has thirteen.
            return [f"{time:.12g}" if time % 1 else f"{time:.0f}" for time in ticks]
        moments = self._moments(ticks)
        if self.is_rough:
            return np.datetime_as_string(moments.astype("datetime64[us]"), "M").tolist()
        precision = _coarsest_precision(moments, has_zone=bool(self.zone))
        texts = np.datetime_as_string(moments.astype("datetime64[us]"), precision)
        return [text.replace("T", self.separator) + self.zone for text in texts]

    def time_after(self, steps: int) -> str:
        """Returns the time so many even steps after the last, as text."""
        return self.written(self.ticks[-1] + self._whole_step * np.array([steps, steps + 1]))[0]

    @property
    def _whole_step(self) -> float:
        return self.step if self.unit == "number" else int(self.step)

    def last_stretch(self) -> Self:
        """Returns it with only the last times, which is all that `next_times` needs."""
        ticks = self.ticks[-_EVEN_STEPS_TO_CONTINUE - 1 :]
        if self.positions() is not None:
            ticks = ticks[-1:] + (self.step * np.arange(-2, 1)).astype(ticks.dtype)
        return replace(self, ticks=ticks)

    def followed_by(self, clock: Clock) -> Self:
        """Returns it with later times added, in their zone. Whether it is even stays as it is."""
        if not len(clock.values):
            return self
        ticks = np.sort(self.ticks_of(clock)).astype(self.ticks.dtype)
        if self.positions() is None:
            later = replace(self, ticks=np.append(self.ticks, ticks))
        else:
            later = replace(self, ticks=self.ticks + (ticks[-1] - self.ticks[-1]))
        if clock.offsets is None or not self.zone:
            return later
        offset = int(clock.offsets[clock.values.argmax()]) * _SECOND
        shift = offset if self._counts_in_utc else self.shift
        return replace(later, shift=shift, zone=_format_zone(offset, self.zone))

    def ticks_of(self, clock: Clock) -> Array:
        """Returns other times in its unit. One between two openings gets a half."""
        if self.unit == "number":
            return clock.values
        utc = _microseconds(clock, is_exact=bool((self.ticks % _MILLISECOND).any()))
        local = utc if clock.offsets is None else utc + clock.offsets.astype(np.int64) * _SECOND
        if self._counts_in_utc:
            if bool(self.zone) != (clock.offsets is not None):
                had = f"the zone {self.zone}" if self.zone else "no zone"
                raise InputError(f"the series' times had {had}; write these the same way")
            return utc
        if self.unit == "microsecond":
            return local
        if self.unit == "month":
            return _nearest_months(local - self.shift)
        cycles, into = np.divmod(local, self.cycle)
        ticks = cycles * len(self.openings) + np.searchsorted(self.openings, into)
        is_open = np.isin(into, self.openings)
        return ticks if is_open.all() else np.where(is_open, ticks, ticks - 0.5)

    @property
    def _counts_in_utc(self) -> bool:
        return self.unit == "microsecond" and self.step % _DAY != 0

    def as_days(self, ticks: Array) -> Array:
        """Returns ticks as days from 1970, or as they are if they count no time."""
        return ticks if self.unit == "number" else self._moments(ticks) / _DAY

    def _moments(self, ticks: Array) -> Array:
        """Returns the times that are written for the ticks, in microseconds from 1970."""
        if self.unit == "month":
            ticks = ticks.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
        elif self.unit == "opening":
            cycles, indices = np.divmod(ticks.astype(np.int64), len(self.openings))
            ticks = cycles * self.cycle + np.take(self.openings, indices)
        if self.is_month_end:
            return ticks + self.shift - _DAY
        return ticks + self.shift

    def steps_in_a_week(self) -> int | None:
        """Returns how many there are, if a step is shorter than a day."""
        if self.unit == "opening":
            return len(self.openings) * _WEEK // self.cycle
        return int(_WEEK // self.step) if self._counts_in_utc else None

    def season(self) -> int | None:
        """Returns the steps in the calendar's cycle that such a series likely follows, or None."""
        if self.positions() is None:
            return None
        if self.unit == "month":
            return 12 // int(self.step) if 12 % self.step == 0 else None
        if self.unit == "opening":
            counts = np.unique(np.array(self.openings) // _DAY, return_counts=True)[1]
            are_days_alike = counts[0] > 1 and not np.ptp(counts)
            return int(counts[0]) if are_days_alike else len(self.openings)
        if self.unit == "microsecond":
            return _season_of_step(self.step)
        # Among numbers, only Unix times tell how long a step is.
        unit = _UNIX_TIME_UNITS.get(len(f"{self.ticks[0]:.0f}"))
        return _season_of_step(self.step * unit) if unit else None


def timeline_of(clock: Clock, last_cell: str) -> Timeline | None:
    """Returns the timeline of a series' times, or None if there are fewer than three.

    Args:
        clock: The times, in rising order.
        last_cell: The last time as the file writes it. Later times are written in its manner.
    """
    if len(clock.values) < 3:
        return None
    if not clock.is_calendar:
        return Timeline("number", clock.values, _usual_step(clock.values))

    utc = _microseconds(clock, is_exact=bool(re.search(r":\d\d[.,]\d{4}", last_cell)))
    if clock.offsets is None:
        offsets = np.zeros(len(utc), np.int64)
        zone = ""
    else:
        offsets = clock.offsets.astype(np.int64) * _SECOND
        zone = _format_zone(int(offsets[-1]), last_cell)

    # Months and days keep their local time when the clocks change, and shorter steps their length.
    local = utc + offsets
    timeline = _monthly_timeline(local) or _timeline_of_openings(local) or _daily_timeline(local)
    if timeline is None:
        timeline = Timeline("microsecond", utc, _usual_step(utc), shift=int(offsets[-1]))
    separator = "T" if re.search(r"\dT\d", last_cell) else " "
    return replace(timeline, separator=separator, zone=zone)


def is_in_order_but_for_summer_time(days: Array) -> bool:
    """Tells whether the times rise, except for one hour a year that comes twice."""
    steps_in_hours = np.diff(days) * 24
    steps_back = steps_in_hours[steps_in_hours <= 0]
    if not 0 < len(steps_back) <= 1 + np.ptp(days) // 365:
        return False
    return bool(np.allclose(steps_back + 1, np.median(steps_in_hours), atol=1e-6))


def _microseconds(clock: Clock, is_exact: bool) -> Array:
    """Days as floats are good to a microsecond at best, so usually they are rounded further."""
    utc = np.rint(clock.values * _DAY).astype(np.int64)
    return utc if is_exact else (utc + _MILLISECOND // 2) // _MILLISECOND * _MILLISECOND


def _monthly_timeline(local: Array) -> Timeline | None:
    """Returns a timeline if all times are equally far into their months, or all at their ends."""
    for is_month_end in (False, True):
        # The day after a month's last is a first.
        moments = (local + _DAY if is_month_end else local).astype("datetime64[us]")
        months = moments.astype("datetime64[M]")
        into_month = (moments - months).astype(np.int64)
        if (into_month == into_month[0]).all():
            ticks = months.astype(np.int64)
            return Timeline("month", ticks, _usual_step(ticks), int(into_month[0]), is_month_end)
    return _roughly_monthly_timeline(local)


def _roughly_monthly_timeline(local: Array) -> Timeline | None:
    """Returns a timeline if the times are near one day of the month, as last working days are."""
    steps = np.diff(local)
    if not np.ptp(steps) or steps.min() < 3 * _WEEK:
        return None
    first = local[:1].astype("datetime64[us]")
    shift = int((first - first.astype("datetime64[M]")).astype(np.int64)[0])
    ticks = _nearest_months(local - shift)
    # A shift past the 28th would spill out of February.
    timeline = Timeline("month", ticks, _usual_step(ticks), min(shift, 27 * _DAY), is_rough=True)
    drifts = local - timeline._moments(ticks)
    return timeline if np.ptp(drifts) <= _MOST_DRIFT_IN_A_MONTH else None


def _nearest_months(moments: Array) -> Array:
    """Returns the months from 1970 whose beginnings are nearest."""
    return (
        (moments + _HALF_A_MONTH).astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
    )


def _timeline_of_openings(local: Array) -> Timeline | None:
    """Returns a timeline if only some of the steps of each week, or else of each day, have rows."""
    step, span = _usual_step(local), local[-1] - local[0]
    cycle = _WEEK if span >= 2 * _WEEK else _DAY
    cycles, into = np.divmod(local, cycle)
    openings, indices = np.unique(into, return_inverse=True)
    if step > _DAY or span < 2 * cycle or not 1 < len(openings) < min(cycle / step, _MAX_OPENINGS):
        return None
    # In a few cycles chance gaps may coincide, but would not leave the same hours on each day.
    days, hours = (len(np.unique(part)) for part in np.divmod(openings, _DAY))
    if len(openings) < days * hours and span < 8 * cycle:
        return None
    ticks = cycles * len(openings) + indices
    timeline = Timeline("opening", ticks, 1, cycle=cycle, openings=openings.tolist())
    return None if timeline.positions() is None else timeline


def _daily_timeline(local: Array) -> Timeline | None:
    """Returns a timeline if all times are whole days apart."""
    if (np.diff(local) % _DAY).any():
        return None
    return Timeline("microsecond", local, _usual_step(local))


def _usual_step(ticks: Array) -> float:
    """Returns the median step, or 1 if that is zero."""
    return float(np.quantile(np.diff(ticks), 0.5, method="lower")) or 1.0


def _season_of_step(microseconds: float) -> int | None:
    """Returns the steps in a week of days, a year of weeks, or a day of shorter steps."""
    if microseconds == _DAY:
        return 7
    if microseconds == 7 * _DAY:
        return 52
    if _DAY % microseconds == 0 and _DAY // microseconds <= _MAX_STEPS_IN_A_DAY:
        return int(_DAY // microseconds)
    return None


def _coarsest_precision(moments: Array, has_zone: bool) -> Literal["D", "s", "ms", "us"]:
    """Returns the largest unit that writes the moments exactly. A zone needs a time of day."""
    if (moments % _MILLISECOND).any():
        return "us"
    if (moments % _SECOND).any():
        return "ms"
    if has_zone or (moments % _DAY).any():
        return "s"
    return "D"


def _format_zone(offset: int, last_cell: str) -> str:
    if offset == 0 and last_cell.upper().endswith("Z"):
        return "Z"
    sign = "-" if offset < 0 else "+"
    hours, minutes = divmod(abs(offset) // (60 * _SECOND), 60)
    return f"{sign}{hours:02}:{minutes:02}"
