from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from evomlp_cli import options

if TYPE_CHECKING:
    from evomlp_learn.forecast import Forecast


def command(
    context: typer.Context,
    file: Annotated[Path, Argument(help="A table with one row for each time.", show_default=False)],
    target: Annotated[str | None, Option(help="The series, if there are several columns.", metavar="COL")] = None,
    time: Annotated[
        str | None, Option(help="Orders the rows. By default the dates, or file order.", metavar="COL")
    ] = None,
    lags: Annotated[
        int | None, Option(help="How many past values the network sees. By default 12, or a season.", metavar="N")
    ] = None,
    horizon: Annotated[int, Option(help="How many steps ahead.", metavar="N")] = 1,
    season: Annotated[
        int | None, Option(help="Steps in a season; 1 for none. By default from the times.", metavar="N", min=1)
    ] = None,
    out: Annotated[Path | None, Option(help="Also write the forecast as CSV.", metavar="FILE")] = None,
    optimizer: options.OptimizerName = "auto",
    evaluations: options.Evaluations = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    json: options.Json = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    number: options.AsNumber = None,
) -> None:
    """Forecast a series, beside the naive forecast."""
    from evomlp_cli import outputs, terminal
    from evomlp_learn.forecast import forecast
    from evomlp_learn.recipes import Choices
    from evomlp_learn.series import read_series
    from evomlp_report.document import rounded
    from evomlp_tables import ReadOptions

    if out:
        outputs.check_writable(out, file)
    series = read_series(file, ReadOptions(**options.given(context, ReadOptions)), target, time, number or ())
    notes = list(series.notes)
    if season is None:
        season = series.season()
        if season > 1:
            notes.append(f"a season is taken to have {season} steps; --season overrules that")
    choices = Choices(**options.given(context, Choices))
    with terminal.progress("models") as progress:
        found = forecast(series.values, lags, horizon, choices, season, jobs, progress)
    times = series.next_times(horizon)
    figures = {"forecast": found.values, "low": found.low, "high": found.high}
    ahead = [
        {"step": place + 1}
        | ({"time": times[place]} if times else {})
        | {name: rounded(values[place]) for name, values in figures.items()}
        for place in range(horizon)
    ]
    if out:
        with outputs.writing(out) as draft:
            lines = [",".join(ahead[0]), *(",".join(map(str, step.values())) for step in ahead)]
            draft.write_text("\n".join(lines) + "\n")
    if json:
        errors = {name: each.tolist() for name, each in found.errors.items()}
        terminal.say_json(
            {
                "read": notes,
                "won": found.won,
                "lags": found.lags,
                "season": season,
                "mean_absolute_error": errors,
                "forecast": ahead,
            }
        )
        return
    terminal.say(f"{file.name} was read as:")
    terminal.say_indented(notes)
    _show(series.name, times, found)
    if out:
        terminal.say(f"\nForecast: {out}")


def _show(name: str, times: list[str] | None, found: "Forecast") -> None:
    from evomlp_cli import terminal
    from evomlp_report.document import Cell, Number, Table, number

    columns = [found.values, found.low, found.high, *found.errors.values()]
    steps = times or [str(step + 1) for step in range(len(found.values))]
    rows: list[list[Cell]] = [[step, *map(Number, row)] for step, *row in zip(steps, *columns, strict=True)]
    header = ["time" if times else "step", "forecast", "low", "high", *(f"{each} MAE" for each in found.errors)]
    terminal.say(f"\nWhat won: {found.won}")
    terminal.show(Table("", f"{name}: the forecast, its 80% band, and past errors", header, rows))
    own, rivals = (found.mean_error(each) for each in ("model", found.rival))
    verdict = "better" if found.is_clearly_better else "not clearly better" if own < rivals else "no better"
    terminal.say(
        f"Over {found.origins:,} forecasts in the last part of the series, each from earlier values alone, "
        f"the mean absolute error was {number(own)}: {verdict} than the {found.rival} forecast's {number(rivals)}."
    )
