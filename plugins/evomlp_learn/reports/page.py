"""Turns a report's sections into one HTML file that needs no network."""

from collections.abc import Sequence
from importlib.resources import files

from evomlp_report.document import Document, Section
from evomlp_report.page import html


def resource(name: str) -> str:
    """Returns the text of one of this package's files."""
    return files("evomlp_learn.reports").joinpath(name).read_text("utf-8")


def page_of(title: str, description: str, sections: Sequence[Section], script: str = "") -> str:
    """Returns the page, with this package's style and perhaps a script."""
    document = Document(title, description, sections, methods={}, bibliography="")
    return html(document, style=resource("style.css"), script=script)
