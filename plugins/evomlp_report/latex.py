"""Writes a report's tables and text as LaTeX."""

import re
import unicodedata
from collections.abc import Sequence

from evomlp_report.document import Cell, Figure, Number, ReportTable
from evomlp_report.methods import Piece


def _greek_symbol(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMD", "LAMBD")
    command = name.lower() if letter.islower() else name.title()
    return rf"\ensuremath{{\{command}}}"


_GREEK_WITH_SYMBOLS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After the \\ that ends a row, these would be read as its options.
        **{character: f"{{{character}}}" for character in "[]*"},
        **{letter: _greek_symbol(letter) for letter in _GREEK_WITH_SYMBOLS},
        "\N{MICRO SIGN}": r"\ensuremath{\mu}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "²": r"\textsuperscript{2}",
        "–": "--",
        "±": r"\ensuremath{\pm}",
        "\n": " ",
        "\r": " ",
    }
)
_EMPHASIS = {"first": r"\textbf{%s}", "second": r"\underline{%s}", None: "%s"}
_ROWS_PER_FLOAT = 40
_FLOATS_AT_ONCE = 12  # LaTeX can hold only so many back for a later page.


def escape(text: str) -> str:
    """Returns LaTeX that prints the text as it is."""
    # LaTeX would join two hyphens into a dash.
    return "-{}".join(part.translate(_ESCAPES) for part in re.split("-(?=-)", text))


def table(source: ReportTable) -> str:
    """Returns a table as a float, or as several if it is too long for a page."""
    alignment = "".join(_alignment(source, column) for column in range(len(source.header)))
    caption = escape(source.caption)
    if any(isinstance(cell, Number) and cell.emphasis for row in source.rows for cell in row):
        caption += ". First is bold, and second underlined"

    lines = []
    for start in range(0, max(1, len(source.rows)), _ROWS_PER_FLOAT):
        lines.append(r"\begin{table}[htbp]\centering")
        if start == 0:
            lines += [rf"\caption{{{caption}.}}", rf"\label{{tab:{source.name}}}"]
        else:
            lines.append(rf"\caption{{{caption} (continued).}}")
        lines += [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            _row(source.header),
            r"\midrule",
            *map(_row, source.rows[start : start + _ROWS_PER_FLOAT]),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def paragraph(pieces: Sequence[Piece]) -> str:
    """Returns a paragraph from pieces that are either text or the keys of a citation."""
    text = ""
    for piece in pieces:
        if isinstance(piece, str):
            text += escape(piece)
        elif any(piece):
            text += rf"~\cite{{{','.join(piece)}}}"
    return text + "\n"


def main_file(title: str, blocks: Sequence[ReportTable | Figure], all_text: str) -> str:
    """Returns main.tex, a document that includes the methods, the tables and the figures.

    Args:
        title: The document's heading.
        blocks: The tables and figures, in order. A folded table is commented out.
        all_text: The text of the files that it includes, whose characters it must declare.
    """
    body = []
    for count, block in enumerate(blocks, start=1):
        body.append(
            _include_table(block) if isinstance(block, ReportTable) else _include_figure(block)
        )
        if count % _FLOATS_AT_ONCE == 0:
            body.append(r"\clearpage")
    characters = set(all_text + title + "".join(body))
    lines = [
        r"\documentclass{article}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage[margin=2.5cm]{geometry}",
        r"\usepackage{booktabs,graphicx,iftex}",
        r"\ifPDFTeX",
        *(_fallback(character) for character in sorted(characters) if not character.isascii()),
        r"\fi",
        r"\begin{document}",
        rf"\section*{{{escape(title)}}}",
        r"\input{methods}",
        *body,
        r"\clearpage",
        r"\bibliographystyle{plain}",
        r"\bibliography{references}",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _alignment(source: ReportTable, column: int) -> str:
    """Aligns numbers right and text left, and wraps long text."""
    if source.is_numeric(column):
        return "r"
    longest = max((len(str(row[column])) for row in source.rows), default=0)
    if longest < 45:
        return "l"
    if longest < 100:
        return r"p{0.25\linewidth}"
    return r"p{0.5\linewidth}"


def _row(cells: Sequence[Cell]) -> str:
    return " & ".join(map(_cell, cells)) + r" \\"


def _cell(cell: Cell) -> str:
    if isinstance(cell, Number):
        return _EMPHASIS[cell.emphasis] % escape(str(cell))
    return escape(cell)


def _include_table(source: ReportTable) -> str:
    command = rf"\input{{tables/{source.name}}}"
    return f"% {command}" if source.is_folded else command


def _include_figure(source: Figure) -> str:
    return (
        r"\begin{figure}[htbp]\centering"
        r"\includegraphics[width=\linewidth,height=0.85\textheight,keepaspectratio]"
        rf"{{figures/{source.name}}}"
        rf"\caption{{{escape(source.caption)}.}}\end{{figure}}"
    )


def _fallback(character: str) -> str:
    """Returns a declaration that makes pdfLaTeX print a character that it lacks as its code."""
    code = f"{ord(character):04X}"
    return (
        rf"\ifcsname u8:\detokenize{{{character}}}\endcsname"
        rf"\else\DeclareUnicodeCharacter{{{code}}}{{[U+{code}]}}\fi"
    )
