"""The `evomlp forecast` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from evomlp_cli import options

if TYPE_CHECKING:
    from evomlp_learn.forecast import Forecast


def command(
    context: typer.Context,
    file: Annotated[Path, Argument(help="A table with one row for each time.", show_default=False)],
    target: Annotated[
        str | None, Option(help="The series, if there are several columns.", metavar="COL")
    ] = None,
    time: Annotated[
        str | None,
        Option(help="Orders the rows. By default the dates, or file order.", metavar="COL"),
    ] = None,
    lags: Annotated[
        int | None,
        Option(
            help="How many past values the network sees. By default 12, or a season.", metavar="N"
        ),
    ] = None,
    horizon: Annotated[int, Option(help="How many steps ahead.", metavar="N")] = 1,
    season: Annotated[
        int | None,
        Option(
            help="Steps in a season; 1 for none. By default from the times.", metavar="N", min=1
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(help="Also write the forecast as CSV.", metavar="FILE")
    ] = None,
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
    from evomlp_tables import ReadOptions

    if out:
        outputs.check_writable(out, file)
    read_options = ReadOptions(**options.given(context, ReadOptions))
    series = read_series(file, read_options, target, time, number or ())
    notes = list(series.notes)
    if season is None:
        season = series.season()
        if season > 1:
            notes.append(f"a season is taken to have {season} steps; --season overrules that")

    choices = Choices(**options.given(context, Choices))
    with terminal.progress("models") as progress:
        result = forecast(series.values, lags, horizon, choices, season, jobs, progress)
    times = series.next_times(horizon)
    steps = _steps(result, times)
    if out:
        _write_csv(steps, out)

    if json:
        errors = {name: by_step.tolist() for name, by_step in result.errors.items()}
        terminal.say_json(
            {
                "read": notes,
                "won": result.won,
                "lags": result.lags,
                "season": season,
                "mean_absolute_error": errors,
                "forecast": steps,
            }
        )
        return
    terminal.say(f"{file.name} was read as:")
    terminal.say_indented(notes)
    terminal.say(f"\nWhat won: {result.won}")
    _show_table(series.name, times, result)
    terminal.say(_verdict(result))
    if out:
        terminal.say(f"\nForecast: {out}")


def _steps(result: "Forecast", times: list[str] | None) -> list[dict[str, Any]]:
    """Returns one record for each step ahead, as the CSV and the JSON hold it."""
    from evomlp_report.document import rounded

    steps = []
    for index in range(len(result.values)):
        step: dict[str, Any] = {"step": index + 1}
        if times:
            step["time"] = times[index]
        step["forecast"] = rounded(result.values[index])
        step["low"] = rounded(result.low[index])
        step["high"] = rounded(result.high[index])
        steps.append(step)
    return steps


def _write_csv(steps: list[dict[str, Any]], path: Path) -> None:
    import csv

    from evomlp_cli import outputs

    # The stream turns each "\n" into the platform's line ending.
    with outputs.writing(path) as draft, draft.open("w", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(steps[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(steps)


def _show_table(series_name: str, times: list[str] | None, result: "Forecast") -> None:
    from evomlp_cli import terminal
    from evomlp_report.document import Cell, Number, ReportTable

    header = ["time" if times else "step", "forecast", "low", "high"]
    header += [f"{name} MAE" for name in result.errors]
    labels = times or [str(index + 1) for index in range(len(result.values))]
    columns = [result.values, result.low, result.high, *result.errors.values()]
    rows: list[list[Cell]] = [
        [label, *map(Number, figures)] for label, *figures in zip(labels, *columns, strict=True)
    ]
    caption = f"{series_name}: the forecast, its 80% band, and past errors"
    terminal.show(ReportTable("", caption, header, rows))


def _verdict(result: "Forecast") -> str:
    """Returns a sentence that compares the model's past errors with the naive forecast's."""
    from evomlp_report.document import number

    model_error = result.mean_error("model")
    rival_error = result.mean_error(result.rival)
    if result.is_clearly_better:
        comparison = "better"
    elif model_error < rival_error:
        comparison = "not clearly better"
    else:
        comparison = "no better"
    return (
        f"Over {result.origins:,} forecasts in the last part of the series, each from earlier "
        f"values alone, the mean absolute error was {number(model_error)}: "
        f"{comparison} than the {result.rival} forecast's {number(rival_error)}."
    )
