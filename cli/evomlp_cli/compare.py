from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from evomlp_cli import options

DATASETS = ["iris", "wdbc", "diabetes"]
OPTIMIZERS = ["dgco", "dgco-greedy", "mvo", "gwo", "pso", "ga", "bp", "random"]


def command(
    context: typer.Context,
    data: Annotated[
        list[str] | None, Argument(help=f"Names or files. By default {', '.join(DATASETS)}.", show_default=False)
    ] = None,
    optimizers: Annotated[
        list[str] | None,
        Option(
            help=r"Such as gwo,pso\[population=30],my.py:Mine. By default eight.", metavar="A,B", show_default=False
        ),
    ] = None,
    runs: options.Runs = None,
    evaluations: options.Evaluations = None,
    population: Annotated[int | None, Option(help="For every optimizer that has one.", metavar="N")] = None,
    hidden: options.Hidden = None,
    fitness: Annotated[str | None, Option(help="What to train on. By default mse.", metavar="NAME")] = None,
    metrics: Annotated[str | None, Option(help="What to report; the first ranks.", metavar="A,B")] = None,
    seed: options.Seed = 0,
    time_limit: Annotated[float | None, Option(help="For one run.", metavar="SECONDS")] = None,
    out: options.Folder = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
    target: options.Target = None,
    task: options.Task = None,
    positive: options.Positive = None,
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
    """Compare optimizers at training networks, and write a report."""
    from evomlp import Fitness
    from evomlp.references import resolve, split_list
    from evomlp.spec import load_spec
    from evomlp_cli import studies, terminal

    line_up = [name for text in optimizers or () for name in split_list(text)] if optimizers else OPTIMIZERS
    if not optimizers and fitness and not resolve(Fitness, fitness).has_derivative:
        terminal.note(f"bp is left out, since {fitness} has no gradient.")
        line_up = [name for name in line_up if name != "bp"]
    settings = {
        "runs": runs,
        "budget": None if evaluations is None else {"evaluations": evaluations},
        "population": population,
        "model": hidden and {"hidden": options.layers(hidden)},
        "fitness": fitness,
        "metrics": metrics and split_list(metrics),
        "time_limit": time_limit,
    }
    entries = _entries(data or DATASETS, context, options.task_from(metrics and split_list(metrics)[0]))
    spec = {"name": "compare", "seed": seed, "datasets": entries, "optimizers": line_up}
    studies.conduct(
        load_spec(spec | {key: value for key, value in settings.items() if value is not None}), context.params
    )


def _entries(data: list[str], context: typer.Context, implied: dict[str, int]) -> list[Any]:
    from evomlp import Dataset, InputError
    from evomlp.registry import installed
    from evomlp.scripts import names_script
    from evomlp_tables import TableFile

    def is_file(name: str) -> bool:
        if names_script(name) or (name in installed().tables[Dataset] and not (table and Path(name).is_file())):
            return False
        return Path(name).is_file() or ("[" not in name and bool(Path(name).suffix or Path(name).parent.name))

    table = options.given(context, TableFile)
    has_files = any(map(is_file, data))
    if not has_files and (misplaced := [option for option in table if option != "positive"]):
        raise InputError(
            f"--{misplaced[0].replace('_', '-')} is for a file, and none of these is one: {', '.join(data)}"
        )
    if not has_files and table:
        return [{"name": name, **table} for name in data]
    options_of_files, stems = table | implied, [Path(name).stem for name in data]
    return [
        {"path": name, **options_of_files} | ({"label": name} if stems.count(stem) > 1 else {})
        if is_file(name)
        else name
        for name, stem in zip(data, stems, strict=True)
    ]
