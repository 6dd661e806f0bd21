"""Writes a report's tables and text as LaTeX."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from evomlp_report import layout
from evomlp_report.document import Cell, Document, Exhibit, Figure, Number, Piece, ReportTable
from evomlp_report.fonts import fonts_for, script_to_shape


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
        "−": r"\ensuremath{-}",
        "±": r"\ensuremath{\pm}",
        "\n": " ",
        "\r": " ",
    }
)
_RIGHT_TO_LEFT = r"[\u0590-\u08ff\u200c]+"
_TO_ESCAPE = re.compile(
    rf"(?P<right_to_left>{_RIGHT_TO_LEFT}(?: {_RIGHT_TO_LEFT})*)|(?P<greek>[\u0370-\u03ff]+)"
    r"|(?P<comma>,(?=[a-z]\w*=))|[^A-Za-z0-9 .]"
)
_EMPHASIS = {"first": r"\textbf{%s}", "second": r"\underline{%s}", None: "%s"}
_ROWS_PER_FLOAT = 68
_ROWS_OF_A_HEADER = 4
_LAST_OF_LATIN = 0x24F
_TEXT_WIDTH = 174  # Millimetres.
_FLOATS_AT_ONCE = 12  # LaTeX can hold only so many back for a later page.


def escape(text: str) -> str:
    """Returns LaTeX that prints the text as it is."""
    text = _TO_ESCAPE.sub(_escaped, text)
    text = re.sub("-(?=-)", "-{}", text)  # LaTeX would join two hyphens into a dash.
    return text.replace("–", "--")


def _escaped(match: re.Match[str]) -> str:
    if match["right_to_left"]:
        return rf"\mbox{{{match[0]}}}"  # Otherwise all of a table's cell would be reversed.
    if match["greek"] and set(match[0]) - set(_GREEK_WITH_SYMBOLS):
        return match[0]  # This is a word, and no formula.
    if match["comma"]:
        return r",\allowbreak{}"  # A line may break between a label's options.
    return match[0].translate(_ESCAPES)


def table(source: ReportTable) -> str:
    """Returns a table as a float. One that is too wide or long for a page is cut into several."""
    floats: list[list[str]] = []
    rows_used = _ROWS_PER_FLOAT
    for rows, tabular in _tabulars(source):
        rows_used += rows + _ROWS_OF_A_HEADER
        if rows_used > _ROWS_PER_FLOAT:
            floats.append([])
            rows_used = rows + _ROWS_OF_A_HEADER
        floats[-1].append(tabular)

    lines = []
    for index, tabulars in enumerate(floats):
        lines.append(r"\begin{table}[!htbp]\centering")
        if index == 0:
            caption = escape(source.full_caption)
            lines += [rf"\caption{{{caption}.}}", rf"\label{{tab:{source.name}}}"]
        else:
            lines.append(r"\addtocounter{table}{-1}\caption{Continued.}")
        lines.append(r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}")
        lines += ["\n\\par\\medskip\n".join(tabulars), r"\end{table}"]
    return "\n".join(lines) + "\n"


def _tabulars(source: ReportTable) -> Iterator[tuple[int, str]]:
    """Yields each piece of a table that fits a page, after its number of rows."""
    for part in layout.parts(source):
        sides = [_alignment(part, column) for column in range(len(part.header))]
        alignment = "".join(sides)
        header = " & ".join(map(_header, layout.header_lines(part), sides)) + r" \\"
        body = [_row(row) for row in part.rows]
        if part.footer_rows:
            body[-part.footer_rows] = "\\midrule\n" + body[-part.footer_rows]
        step = _ROWS_PER_FLOAT - _ROWS_OF_A_HEADER
        for start in range(0, max(1, len(body)), step):
            rows = body[start : start + step]
            lines = [
                # The parts are cut to fit, so this seldom shrinks one, and then by little.
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{alignment}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}}",
            ]
            yield len(rows), "\n".join(lines)


def methods(document: Document) -> str:
    """Returns methods.tex."""
    parts = []
    for heading, paragraphs in document.methods.items():
        if heading:
            parts.append(rf"\subsection*{{{escape(heading)}}}")
        parts += map(_paragraph, paragraphs)
    return "\n".join(parts)


def _paragraph(pieces: Sequence[Piece]) -> str:
    text = ""
    for piece in pieces:
        if isinstance(piece, str):
            text += escape(piece)
        elif any(piece):
            text += rf"~\cite{{{','.join(piece)}}}"
    return text + "\n"


def main_file(document: Document, all_text: str, width: float) -> str:
    """Returns main.tex, which includes the methods, the tables and the figures.

    Args:
        document: The report. A folded table is commented out.
        all_text: The text of the files that it includes, whose characters it must declare.
        width: Of the figures, in millimetres.
    """
    body = [rf"\section*{{{escape(document.title)}}}", r"\input{methods}"]
    body += _included(document.main_exhibits, width)
    if document.supplement:
        body += [r"\clearpage", r"\section*{Supplementary material}"]
        body += _included(document.supplement, width)
    characters = sorted({each for each in all_text + "".join(body) if not each.isascii()})
    lines = [
        r"\documentclass[a4paper]{article}",
        r"\usepackage[T1]{fontenc}",
        r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}",
        r"\usepackage[margin=18mm]{geometry}",
        r"\usepackage{booktabs,graphicx,iftex}",
        r"\extrafloats{200}",
        r"\setlength{\emergencystretch}{3em}",
        r"\ifPDFTeX",
        *map(_fallback, characters),
        r"\fi",
        *_other_scripts(characters),
        r"\begin{document}",
        *body,
        r"\clearpage",
        r"\bibliographystyle{plain}",
        r"\bibliography{references}",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _included(exhibits: Sequence[Exhibit], width: float) -> Iterator[str]:
    for count, exhibit in enumerate(exhibits, start=1):
        if isinstance(exhibit, ReportTable):
            yield _include_table(exhibit)
        else:
            yield _include_figure(exhibit, width)
        if count % _FLOATS_AT_ONCE == 0:
            yield r"\clearpage"


def _other_scripts(characters: Sequence[str]) -> list[str]:
    """Returns what LuaLaTeX needs to print letters that are not Latin, if there are any."""
    letters = "".join(each for each in characters if ord(each) > _LAST_OF_LATIN and each.isalpha())
    if not letters:
        return []
    families = [name for name in fonts_for(letters).families if re.fullmatch(r"[\w .+-]+", name)]
    return [
        "% Some labels are not in Latin letters. Compile with lualatex to print them as they are.",
        r"\ifLuaTeX",
        r"\usepackage{fontspec}",
        r"\usepackage[english,bidi=basic]{babel}",
        r"\directlua{labelfonts = {}}",
        *(_font_if_it_exists(name, script_to_shape(name, letters)) for name in families),
        r'\directlua{luaotfload.add_fallback("labels", labelfonts)}',
        r"\setmainfont{Latin Modern Roman}[RawFeature={fallback=labels}]",
        r"\fi",
    ]


def _font_if_it_exists(family: str, script: str) -> str:
    insertion = f'table.insert(labelfonts, "{family}:mode=harf;script={script.strip()}")'
    return rf"\IfFontExistsTF{{{family}}}{{\directlua{{{insertion}}}}}{{}}"


def _header(lines: list[str], alignment: str) -> str:
    if len(lines) == 1:
        return escape(lines[0])
    side = "r" if alignment == "r" else "l"
    stacked = r"\\".join(map(escape, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"


def _alignment(source: ReportTable, column: int) -> str:
    """Aligns numbers right and text left, and wraps long text."""
    if source.is_numeric(column):
        return "r"
    longest = max((len(str(row[column])) for row in source.rows), default=0)
    if longest < layout.PROSE:
        return "l"
    if longest < 100:
        return r"p{0.25\linewidth}"
    return r"p{0.5\linewidth}"


def _row(cells: Sequence[Cell]) -> str:
    return " & ".join(map(_cell, cells)) + r" \\"


def _cell(cell: Cell) -> str:
    if isinstance(cell, Number):
        figure = _EMPHASIS[cell.emphasis] % escape(cell.figure)
        return f"{figure}~{escape(cell.sign)}" if cell.verdict else figure
    return escape(cell)


def _include_table(source: ReportTable) -> str:
    command = rf"\input{{tables/{source.name}}}"
    return f"% {command}" if source.is_folded else command


def _include_figure(source: Figure, width: float) -> str:
    return (
        r"\begin{figure}[!htbp]\centering"
        rf"\includegraphics[width={min(width, _TEXT_WIDTH):g}mm,"
        r"height=0.9\textheight,keepaspectratio]"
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
