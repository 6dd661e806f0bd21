"""Joins the past and the future of the other columns, and requires that the horizon is covered."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evomlp import Column, InputError
from evomlp_learn.forecasting.forecast import MAX_HORIZON
from evomlp_learn.forecasting.later_rows import Ending, LaterRows
from evomlp_report.document import counted


def with_future(
    others: Sequence[Column],
    known: int,
    ending: Ending,
    future: LaterRows | None,
    horizon: int | None,
    usual: int,
) -> tuple[list[Column], int]:
    """Returns the other columns up to the end of the horizon, and that horizon.

    An empty number in the past is filled from its neighbours.

    Args:
        others: The columns. After the steps of the series, they may have future values.
        known: How many steps the series has.
        ending: Where it ends.
        future: Their future values from another file, which replace those.
        horizon: How many steps the user wants. By default as many as have future values.
        usual: The default without other columns.

    Raises:
        InputError: If a future value is lacking.
    """
    if not others:
        return [], usual if horizon is None else horizon
    if future:
        others = [
            _joined(past.take(slice(known)), later)
            for past, later in zip(others, future.others, strict=True)
        ]
    is_empty = np.array([column.missing[known:] for column in others])
    given = np.flatnonzero(~is_empty.all(axis=0)).max(initial=-1) + 1
    horizon = int(np.clip(given, 1, MAX_HORIZON)) if horizon is None else horizon
    if given < horizon:
        names = ", ".join(column.name for column in others)
        raise InputError(
            f"the forecast needs the future values of {names} "
            f"up to step {horizon:,}{ending.after(horizon)}, and has them for "
            f"{counted(given, 'step')}. "
            "Give them with --future FILE, or in rows below the series' last value."
        )
    for column, own in zip(others, is_empty[:, :horizon], strict=True):
        if own.any():
            step = int(own.argmax()) + 1
            raise InputError(
                f"{column.name!r} has no future value for step {step}{ending.after(step)}"
            )
    return [filled(column.take(slice(known + horizon))) for column in others], horizon


def _joined(first: Column, second: Column) -> Column:
    codes = second.values
    if first.kind == "category":
        codes = np.where(second.missing, -1, codes + len(first.levels))
    return replace(
        first, values=np.append(first.values, codes), levels=first.levels + second.levels
    )


def filled(column: Column) -> Column:
    """Returns a column whose empty numbers lie on a line between their neighbours."""
    if column.kind == "category" or column.missing.all():
        return column
    times = np.arange(len(column.values))
    return replace(
        column, values=np.interp(times, times[~column.missing], column.values[~column.missing])
    )
