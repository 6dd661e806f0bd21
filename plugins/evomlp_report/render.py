"""Writes sections as report.html and as files for a manuscript."""

import base64
import csv
import io
import logging
import math
import warnings
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
import matplotlib.figure
import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import ConstrainedLayoutEngine

from evomlp.study.folder import MANUSCRIPT, REPORT_FILE, has_lost_its_list
from evomlp.study.products import Products
from evomlp.system.files import as_csv_text
from evomlp.system.forking import map_by_forking
from evomlp_report import latex
from evomlp_report.document import Cell, Figure, Number, ReportTable, Section
from evomlp_report.methods import Piece
from evomlp_report.style import SETTINGS


class NotAllWritten(OSError):
    """Some of a report's files could not be written. All the others were.

    Attributes:
        paths: The files that could not be written.
    """

    def __init__(self, paths: list[Path]) -> None:
        super().__init__(f"could not write {', '.join(map(str, paths))}")
        self.paths = paths


def render(
    folder: Path,
    title: str,
    description: str,
    sections: Sequence[Section],
    methods: Sequence[Piece],
    bibliography: str,
    jobs: int | None = 1,
) -> Path:
    """Writes report.html and the manuscript folder, keeping any file that the user has changed.

    Args:
        folder: The study's folder.
        title: The report's heading.
        description: A line under the heading, or "" for none.
        sections: The report's content.
        methods: The methods paragraph, for methods.tex.
        bibliography: The content of references.bib.
        jobs: How many cores may draw the figures, or None for all.

    Returns:
        The path of report.html.

    Raises:
        NotAllWritten: Some of the files could not be written.
    """
    blocks: list[ReportTable | Figure] = []
    for section in sections:
        blocks += [block for block in section.blocks if isinstance(block, ReportTable | Figure)]

    contents: dict[str, str | bytes] = {**_text_files(title, blocks, methods, bibliography)}
    pngs = {}
    figures = [block for block in blocks if isinstance(block, Figure)]
    for figure, drawn in zip(figures, map_by_forking(_draw, figures, jobs), strict=True):
        pngs[figure.name] = drawn["png"]
        for suffix, content in drawn.items():
            contents[f"figures/{figure.name}.{suffix}"] = content
    unwritten = _write_manuscript(folder, contents)

    page = _html(title, description, sections, pngs)
    products = Products(folder)
    products.write_or_shelve(REPORT_FILE, page)
    if products.unwritten or unwritten:
        raise NotAllWritten([*products.unwritten, *unwritten])
    return folder / REPORT_FILE


def _text_files(
    title: str, blocks: Sequence[ReportTable | Figure], methods: Sequence[Piece], bibliography: str
) -> dict[str, str]:
    """Returns the manuscript's LaTeX, BibTeX and CSV files, by name."""
    texts = {"methods.tex": latex.paragraph(methods), "references.bib": bibliography}
    for block in blocks:
        if isinstance(block, ReportTable):
            texts[f"tables/{block.name}.tex"] = latex.table(block)
            texts[f"tables/{block.name}.csv"] = _csv(block)
    texts["main.tex"] = latex.main_file(title, blocks, "".join(texts.values()))
    return texts


def _html(
    title: str, description: str, sections: Sequence[Section], pngs: Mapping[str, bytes]
) -> str:
    """Returns the report as one page, with its figures embedded."""
    images = {name: base64.b64encode(png).decode() for name, png in pngs.items()}
    source = files("evomlp_report").joinpath("report.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(source).render(
        title=title, description=description, sections=sections, images=images
    )


def _write_manuscript(folder: Path, contents: Mapping[str, str | bytes]) -> list[Path]:
    """Writes the manuscript's files, and returns those that could not be written."""
    manuscript = Products(folder / MANUSCRIPT)
    if has_lost_its_list(manuscript.folder):
        in_the_way = [
            name for name, content in contents.items() if manuscript.is_in_the_way(name, content)
        ]
        manuscript.shelve(in_the_way, folder)
    for name, content in contents.items():
        manuscript.write(name, content)
    manuscript.remove_stale()
    return manuscript.unwritten


def _draw(source: Figure) -> dict[str, bytes]:
    """Returns the content of the figure's files, under the keys "png" and "pdf"."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    contents = {}
    with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout|Attempting to set identical")
        layout = ConstrainedLayoutEngine()
        figure = matplotlib.figure.Figure(layout=layout)
        FigureCanvasAgg(figure)
        source.draw(figure)
        # Left to savefig, the layout would be done for each file, with a trial drawing each time.
        layout.execute(figure)
        figure.set_layout_engine(None)
        for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, metadata=metadata)
            contents[suffix] = buffer.getvalue()
    return contents


def _csv(table: ReportTable) -> str:
    """Returns a table as CSV, in which a column of means with deviations becomes two columns."""
    columns_with_deviations = {
        column
        for column in range(len(table.header))
        if any(_has_deviation(row[column]) for row in table.rows)
    }
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in (table.header, *table.rows):
        cells = []
        for column, cell in enumerate(row):
            cells.append(cell)
            if column in columns_with_deviations:
                cells.append(_deviation_cell(cell))
        writer.writerow(map(_csv_value, cells))
    return text.getvalue()


def _has_deviation(cell: Cell) -> bool:
    return isinstance(cell, Number) and math.isfinite(cell.deviation)


def _deviation_cell(cell: Cell) -> Cell:
    return Number(cell.deviation) if isinstance(cell, Number) else f"{cell} deviation"


def _csv_value(cell: Cell) -> object:
    if isinstance(cell, Number):
        return cell.value if math.isfinite(cell.value) else ""
    return as_csv_text(cell)
