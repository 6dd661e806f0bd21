"""Writes a report's methods, tables and figures as a Word document."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from evomlp_report import layout
from evomlp_report.document import Cell, Document, Exhibit, Figure, Number, Piece, ReportTable
from evomlp_report.references import as_text

_A4 = Mm(210), Mm(297)
_MARGIN = Mm(18)
_TEXT_WIDTH = Mm(174)
_MOST_FOR_A_FIGURE = Mm(235)
_TWIPS_PER_DIGIT = 88  # A twip is a twentieth of a point, and Word's unit in a table.
_TWIPS_OF_A_MARGIN = 70
_MOST_ROWS_KEPT_TOGETHER = 45
_EMPHASIS = {"first": "<w:b/>", "second": '<w:u w:val="single"/>', None: ""}
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_FIXED_TIME = datetime(2000, 1, 1)  # The same results then give the same file.


def manuscript(document: Document, pngs: Mapping[str, bytes], width: float) -> bytes:
    """Returns manuscript.docx, which holds what main.tex does.

    Args:
        document: The report.
        pngs: Each figure's image, by its name.
        width: Of the figures, in millimetres.
    """
    writer = _Writer(pngs, width)
    writer.heading(document.title, level=0)
    writer.heading("Methods")
    for heading, paragraphs in document.methods.items():
        if heading:
            writer.heading(heading, level=2)
        for paragraph in paragraphs:
            writer.methods(paragraph)
    parts = {"Results": document.main_exhibits, "Supplementary material": document.supplement}
    for title, exhibits in parts.items():
        if exhibits:
            writer.heading(title)
        for exhibit in exhibits:
            writer.exhibit(exhibit)
    writer.references(as_text(document.bibliography))
    return writer.to_bytes(document.title)


class _Writer:
    def __init__(self, pngs: Mapping[str, bytes], width: float) -> None:
        self._word = docx.Document()
        self._pngs = pngs
        self._figure_width = min(Mm(width), _TEXT_WIDTH)
        self._numbers = Counter[str]()
        self._cited: list[str] = []
        self._set_page_and_styles()
        # python-docx searches the whole body for its end whenever it adds something.
        self._end = self._word.add_paragraph()

    def heading(self, title: str, level: int = 1) -> None:
        self._end.insert_paragraph_before(_clean(title), f"Heading {level}" if level else "Title")

    def methods(self, pieces: Sequence[Piece]) -> None:
        text = ""
        for piece in pieces:
            if isinstance(piece, str):
                text += piece
            elif any(piece):
                self._cited += [key for key in piece if key and key not in self._cited]
                numbers = [str(self._cited.index(key) + 1) for key in piece if key]
                text += f"\N{NO-BREAK SPACE}[{', '.join(numbers)}]"
        self._end.insert_paragraph_before(_clean(text))

    def exhibit(self, exhibit: Exhibit) -> None:
        if isinstance(exhibit, Figure):
            self._figure(exhibit)
        elif not exhibit.is_folded:
            self._caption("Table", exhibit.full_caption)
            for part in layout.parts(exhibit):
                self._add(_table(part))
                self._add(f"<w:p {nsdecls('w')}><w:pPr><w:pStyle w:val='TableText'/></w:pPr></w:p>")

    def references(self, by_key: Mapping[str, str]) -> None:
        self.heading("References")
        for number, key in enumerate(self._cited, start=1):
            self._end.insert_paragraph_before(_clean(f"[{number}] {by_key.get(key, key)}"))

    def to_bytes(self, title: str) -> bytes:
        properties = self._word.core_properties
        properties.title, properties.author, properties.comments = _clean(title), "", ""
        properties.created = properties.modified = _FIXED_TIME
        saved, result = io.BytesIO(), io.BytesIO()
        self._word.save(saved)
        with zipfile.ZipFile(saved) as source, zipfile.ZipFile(result, "w") as target:
            for name in source.namelist():
                method = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
                entry = zipfile.ZipInfo(name, _FIXED_TIME.timetuple()[:6])
                target.writestr(entry, source.read(name), method)
        return result.getvalue()

    def _figure(self, figure: Figure) -> None:
        paragraph = self._end.insert_paragraph_before()
        paragraph.paragraph_format.keep_with_next = True
        image = io.BytesIO(self._pngs[figure.name])
        picture = paragraph.add_run().add_picture(image, width=self._figure_width)
        if picture.height > _MOST_FOR_A_FIGURE:
            picture.width = Mm(picture.width.mm * _MOST_FOR_A_FIGURE / picture.height)
            picture.height = _MOST_FOR_A_FIGURE
        self._caption("Figure", figure.caption)

    def _caption(self, kind: str, text: str) -> None:
        """The number is a field, so that Word can renumber it and refer to it."""
        self._numbers[kind] += 1
        keep = "<w:keepNext/>" if kind == "Table" else ""
        number = _run(str(self._numbers[kind]), "<w:b/>")
        self._add(
            f'<w:p {nsdecls("w")}><w:pPr><w:pStyle w:val="Caption"/>{keep}</w:pPr>'
            f'{_run(f"{kind} ", "<w:b/>")}<w:fldSimple w:instr=" SEQ {kind} \\* ARABIC ">{number}'
            f"</w:fldSimple>{_run(f'. {text}.')}</w:p>"
        )

    def _add(self, xml: str) -> None:
        self._end._p.addprevious(parse_xml(xml))

    def _set_page_and_styles(self) -> None:
        section = self._word.sections[0]
        section.page_width, section.page_height = _A4
        section.left_margin = section.right_margin = _MARGIN
        section.top_margin = section.bottom_margin = _MARGIN
        styles: Any = self._word.styles
        in_tables = styles.add_style("Table Text", styles["Normal"].type)
        in_tables.base_style = styles["Normal"]
        in_tables.paragraph_format.space_before = in_tables.paragraph_format.space_after = Pt(1)
        in_tables.paragraph_format.line_spacing = 1
        sizes = {"Title": 18, "Heading 1": 13, "Heading 2": 11}
        sizes |= {"Normal": 11, "Caption": 9, "Table Text": 8}
        for name, size in sizes.items():
            font = styles[name].font
            styles[name].element.get_or_add_rPr()._remove_rFonts()  # A theme's font would win.
            font.name, font.size, font.color.rgb = "Times New Roman", Pt(size), RGBColor(0, 0, 0)
        styles["Caption"].font.bold = False
        styles["Caption"].paragraph_format.space_before = Pt(8)
        styles["Caption"].paragraph_format.space_after = Pt(6)


def _table(table: ReportTable) -> str:
    """Returns a table with rules above, below and under the header. python-docx would be slow."""
    widths = [
        _TWIPS_PER_DIGIT * min(digits + 1, layout.PAGE_WIDTH // 2) + 2 * _TWIPS_OF_A_MARGIN
        for digits in layout.column_widths(table)
    ]
    shrinkage = min(1.0, _TEXT_WIDTH.twips / sum(widths))
    widths = [int(width * shrinkage) for width in widths]
    alignments = ["right" if table.is_numeric(column) else "left" for column in range(len(widths))]
    first_of_footer = len(table.rows) - table.footer_rows if table.footer_rows else None
    rows = []
    for index, cells in enumerate([table.header, *table.rows], start=-1):
        rule = _rule("top", 4) if index in (0, first_of_footer) else ""
        keeps = index < len(table.rows) - 1 and len(table.rows) <= _MOST_ROWS_KEPT_TOGETHER
        row = "".join(
            _cell(cell, width, alignment, rule, keeps or index < 0)
            for cell, width, alignment in zip(cells, widths, alignments, strict=True)
        )
        repeats = "<w:tblHeader/>" if index < 0 else ""
        rows.append(f"<w:tr><w:trPr><w:cantSplit/>{repeats}</w:trPr>{row}</w:tr>")
    margins = "".join(
        f'<w:{side} w:w="{_TWIPS_OF_A_MARGIN}" w:type="dxa"/>' for side in ("left", "right")
    )
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f"<w:tblBorders>{_rule('top', 8)}{_rule('bottom', 8)}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )


def _cell(cell: Cell, width: int, alignment: str, rule: str, keeps_with_next: bool) -> str:
    if isinstance(cell, Number):
        text = _run(cell.figure, _EMPHASIS[cell.emphasis])
        if cell.verdict:
            text += _run(f"\N{NO-BREAK SPACE}{cell.sign}")
    else:
        text = _run(cell)
    borders = f"<w:tcBorders>{rule}</w:tcBorders>" if rule else ""
    keep = "<w:keepNext/>" if keeps_with_next else ""
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{borders}</w:tcPr><w:p><w:pPr>'
        f'<w:pStyle w:val="TableText"/>{keep}<w:jc w:val="{alignment}"/></w:pPr>{text}</w:p></w:tc>'
    )


def _rule(side: str, eighths_of_a_point: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths_of_a_point}" w:color="000000"/>'


def _run(text: str, properties: str = "") -> str:
    style = f"<w:rPr>{properties}</w:rPr>" if properties else ""
    return f'<w:r>{style}<w:t xml:space="preserve">{escape(_clean(text))}</w:t></w:r>'


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
