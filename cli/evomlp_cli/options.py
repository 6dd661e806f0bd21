"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

if TYPE_CHECKING:
    from pydantic import BaseModel


def _reading(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Reading the file", show_default=False)


def _column(text: str, metavar: str = "COL") -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="The columns", show_default=False)


Encoding = Annotated[str | None, _reading("Such as cp1250.", metavar="NAME")]
Separator = Annotated[str | None, _reading("One character, tab or space.", metavar="CHAR")]
Decimal = Annotated[str | None, _reading("The decimal mark: . or ,", metavar="MARK")]
Dates = Annotated[str | None, _reading("The order of day, month and year.", metavar="dmy|mdy|ymd")]
Header = Annotated[bool | None, _reading("Whether the first row holds names.", "--header/--no-header")]
Sheet = Annotated[str | None, _reading("Of a workbook.", metavar="NAME")]
Missing = Annotated[
    list[str] | None, _reading("A further text or number that means empty; repeatable.", metavar="TEXT")
]

Target = Annotated[str | None, _column("The column to predict: a name, a position, or -1 for the last.")]
Task = Annotated[str | None, _column("classification or regression.", "TASK")]
Positive = Annotated[str | None, _column("The class that F1 and AUC are about.", "CLASS")]
Group = Annotated[str | None, _column("Keep rows that share this on one side of every split.")]
GroupPattern = Annotated[str | None, _column("The part of that column that names the group.", "REGEX")]
Time = Annotated[str | None, _column("Test only on rows that are later in this column.")]
Independent = Annotated[
    bool | None,
    Option("--independent", help="Look for no subjects, copies or order in time.", rich_help_panel="The columns"),
]
Drop = Annotated[list[str] | None, _column("Leave a column out; repeatable.")]
AsNumber = Annotated[list[str] | None, _column("Use as numbers as they are, other cells as empty; repeatable.")]
AsCategory = Annotated[list[str] | None, _column("Use as categories, each spelling a value; repeatable.")]

Folder = Annotated[
    Path | None, Option(help="The study's folder. By default results/NAME.", metavar="DIR", show_default=False)
]
Jobs = Annotated[int | None, Option(help="Cores to use. By default all.", metavar="N", min=1, show_default=False)]
Runs = Annotated[int | None, Option(help="Runs of each optimizer on each data set.", metavar="N", show_default=False)]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Hidden = Annotated[
    str | None, Option(help="Hidden layer sizes, such as 8 or 16,8.", metavar="SIZES", show_default=False)
]
Scheduler = Annotated[str | None, Option(help="Run on this Dask scheduler.", metavar="ADDRESS", show_default=False)]
Device = Annotated[
    str | None, Option(help="Score on this PyTorch device, such as cuda.", metavar="NAME", show_default=False)
]
DryRun = Annotated[bool, Option("--dry-run", help="Only say how many runs are left, and how long they take.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
OptimizerName = Annotated[str, Option(help="auto, or one optimizer to train with.", metavar="NAME")]
Evaluations = Annotated[int | None, Option(help="The budget of each run.", metavar="N", show_default=False)]


def given(context: typer.Context, model: "type[BaseModel]") -> dict[str, Any]:
    """The command's options that were given and are fields of the model."""
    return {
        name: value
        for name, value in context.params.items()
        if name in model.model_fields and value not in (None, (), [])
    }


def task_from(measure: str | None) -> dict[str, Any]:
    """An error in a rating's own units is asked of a quantity, though a few whole numbers are otherwise classes."""
    return {"coded_classes": 2} if measure in ("r2", "mse", "rmse", "mae", "sae") else {}


def layers(hidden: str) -> object:
    sizes = hidden.strip("[]").split(",")
    return [int(size) for size in sizes] if all(size.strip().isdecimal() for size in sizes) else hidden
