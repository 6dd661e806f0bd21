"""The `evomlp train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from evomlp_cli import options

if TYPE_CHECKING:
    from evomlp_learn.recipes import Choices


def command(
    context: typer.Context,
    file: Annotated[
        Path,
        Argument(
            help="A table: CSV or other text, a workbook, ARFF or Parquet.", show_default=False
        ),
    ],
    out: Annotated[
        Path | None, Option(help="The model file. By default FILE.model, here.", metavar="MODEL")
    ] = None,
    metric: Annotated[
        str | None,
        Option(help="Such as f1, or my.py:function. By default accuracy or r2.", metavar="NAME"),
    ] = None,
    cost: Annotated[
        list[str] | None,
        Option(
            help="The cost of a mistake, as the measure; others cost 1. Repeatable.",
            metavar="TRUE:SAID=N",
        ),
    ] = None,
    simple: Annotated[
        bool, Option("--simple", help="Keep only one small network, which the blend has taught.")
    ] = False,
    optimizer: options.OptimizerName = "auto",
    hidden: options.Hidden = None,
    activation: Annotated[str | None, Option(help="sigmoid, tanh or relu.", metavar="NAME")] = None,
    evaluations: options.Evaluations = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only say how the file is understood, column by column.")
    ] = False,
    json: options.Json = False,
    target: options.Target = None,
    task: options.Task = None,
    positive: options.Positive = None,
    weight: options.Weight = None,
    group: options.Group = None,
    group_pattern: options.GroupPattern = None,
    time: options.Time = None,
    independent: options.Independent = None,
    drop: options.Drop = None,
    number: options.AsNumber = None,
    category: options.AsCategory = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Train and validate a model on your own table."""
    from dataclasses import replace

    from evomlp import InputError
    from evomlp_cli import outputs, terminal, training_summary
    from evomlp_learn import save_model
    from evomlp_learn.measures import cost_matrix
    from evomlp_learn.training import train
    from evomlp_tables import TableFile

    if cost and metric not in (None, "cost"):
        raise InputError("give --metric or --cost, not both")
    terminal.warn_of_plugins()
    choices = _choices(context, hidden)
    table_options = options.given(context, TableFile)
    loaded = TableFile(path=file, **table_options, **options.task_from(metric)).read(weight)
    table = loaded.table
    if not json:
        terminal.say(f"{file.name} was read as:")
        terminal.say_indented(table.notes)
    if dry_run:
        training_summary.show_columns(table.notes, loaded.columns, json)
        return

    if cost:
        choices = choices.model_copy(update={"metric": cost_matrix(cost, table.target.levels)})
    out = out or Path(f"{file.stem}.model")
    outputs.check_writable(out, file)
    dependence = loaded.dependence
    independent_table = loaded.independent if dependence and dependence.random else None
    with terminal.progress("models") as progress:
        training = train(table, choices, jobs, progress, independent_table)
    with outputs.writing(out) as draft:
        save_model(replace(training.model, reading=loaded.schema), draft)

    if json:
        summary = training_summary.as_json(training, dependence)
        terminal.say_json({"model": str(out), "read": list(table.notes)} | summary)
    else:
        training_summary.show(training, dependence)
        terminal.say(f"\nModel: {out}")


def _choices(context: typer.Context, hidden: str | None) -> "Choices":
    from evomlp_learn.recipes import Choices

    given = options.given(context, Choices)
    if hidden:
        given["hidden"] = options.layers(hidden)
    return Choices.model_validate(given)
