"""The `evomlp predict` command."""

from pathlib import Path
from typing import Annotated

import typer

from evomlp_cli import options


def command(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="A model file.", show_default=False)],
    file: Annotated[
        Path,
        typer.Argument(help="A table with the model's columns, in any order.", show_default=False),
    ],
    out: Annotated[
        Path | None,
        typer.Option(help="The CSV to write. By default, standard output.", metavar="FILE"),
    ] = None,
    code: Annotated[
        Path | None,
        typer.Option(help="The Python file of a model that is not installed.", metavar="FILE"),
    ] = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Predict each row of a table."""
    import io
    import sys

    from evomlp_cli import outputs, terminal
    from evomlp_learn import load_model
    from evomlp_learn.prediction import predict_file
    from evomlp_tables import ReadOptions

    if out:
        outputs.check_writable(out, model, file)
    trained_model = load_model(model, code)
    read_options = ReadOptions(**options.given(context, ReadOptions))
    predictions = predict_file(trained_model, file, read_options)
    terminal.note(f"{file.name} was read as:")
    terminal.say_indented(predictions.notes, stderr=True)
    if not out:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # Labels are data, whatever the locale.
        predictions.write_csv(sys.stdout)
        return
    with outputs.writing(out) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        predictions.write_csv(stream)
    terminal.say(f"Predictions: {out}")
