"""Writes sections as report.html and as files for a manuscript."""

import base64
import csv
import io
import logging
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
import matplotlib.figure
import matplotlib.style

from evomlp.files import as_csv_text
from evomlp.study.folder import MANUSCRIPT, REPORT_FILE, has_lost_its_list
from evomlp.study.products import Products
from evomlp_report import latex
from evomlp_report.document import Cell, Figure, Number, Section, Table
from evomlp_report.methods import Piece
from evomlp_report.style import SETTINGS


class NotAllWritten(OSError):
    """Some of a report's files could not be written. All the others were."""

    def __init__(self, paths: list[Path]) -> None:
        super().__init__(f"could not write {', '.join(map(str, paths))}")
        self.paths = paths


def render(
    folder: Path, title: str, description: str, sections: Sequence[Section], methods: Sequence[Piece], bibliography: str
) -> Path:
    blocks = [block for section in sections for block in section.blocks if isinstance(block, Table | Figure)]
    texts = {"methods.tex": latex.paragraph(methods), "references.bib": bibliography}
    for block in blocks:
        if isinstance(block, Table):
            texts |= {f"tables/{block.name}.tex": latex.table(block), f"tables/{block.name}.csv": _csv(block)}
    texts["main.tex"] = latex.main_file(title, blocks, "".join(texts.values()))
    drawn = {block.name: _draw(block) for block in blocks if isinstance(block, Figure)}
    pictures = {f"figures/{name}.{kind}": content for name, each in drawn.items() for kind, content in each.items()}
    unwritten = _write_manuscript(folder, {**texts, **pictures})

    images = {name: base64.b64encode(each["png"]).decode() for name, each in drawn.items()}
    source = files("evomlp_report").joinpath("report.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(source).render(
        title=title, description=description, sections=sections, images=images
    )
    products = Products(folder)
    products.write_in_place(REPORT_FILE, page)
    if products.unwritten or unwritten:
        raise NotAllWritten([*products.unwritten, *unwritten])
    return folder / REPORT_FILE


def _write_manuscript(folder: Path, contents: Mapping[str, str | bytes]) -> list[Path]:
    manuscript = Products(folder / MANUSCRIPT)
    if has_lost_its_list(manuscript.folder):
        in_the_way = [name for name, content in contents.items() if manuscript.is_in_the_way(name, content)]
        manuscript.shelve(in_the_way, folder)
    for name, content in contents.items():
        manuscript.write(name, content)
    manuscript.remove_others()
    return manuscript.unwritten


def _draw(source: Figure) -> dict[str, bytes]:
    """The figure as a PNG and as a PDF."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    drawn = {}
    with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout|Attempting to set identical")
        figure = matplotlib.figure.Figure(layout="constrained")
        source.draw(figure)
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            content = io.BytesIO()
            figure.savefig(content, format=kind, metadata=metadata)
            drawn[kind] = content.getvalue()
            figure.set_layout_engine(None)  # Laying out takes as long as drawing.
    return drawn


def _csv(table: Table) -> str:
    """A column of means with deviations becomes two."""
    numbers = ((place, cell) for row in table.rows for place, cell in enumerate(row) if isinstance(cell, Number))
    spread = {place for place, cell in numbers if math.isfinite(cell.deviation)}

    def widened(row: Sequence[Cell]) -> Iterator[Cell]:
        for place, cell in enumerate(row):
            yield cell
            if place in spread:
                yield Number(cell.deviation) if isinstance(cell, Number) else f"{cell} deviation"

    def plain(cell: Cell) -> object:
        if isinstance(cell, Number):
            return cell.value if math.isfinite(cell.value) else ""
        return as_csv_text(cell)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(plain, widened(row)) for row in (table.header, *table.rows))
    return text.getvalue()
