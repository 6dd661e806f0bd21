"""Writes a document as one HTML page, which loads nothing from elsewhere."""

import base64
import hashlib
import os
from collections.abc import Mapping
from functools import partial
from importlib.resources import files
from urllib.parse import quote

import jinja2

from evomlp_report import layout
from evomlp_report.document import Document

_DIGITS_ACROSS_A_SCREEN = 130


def html(
    document: Document,
    pngs: Mapping[str, bytes] | None = None,
    figure_percent: int = 100,
    style: str = "",
    script: str = "",
) -> str:
    """Returns the page.

    Args:
        document: Its content.
        pngs: The image of each figure, by its name.
        figure_percent: Their width, as a share of the text's.
        style: Further CSS.
        script: JavaScript of our own. The page lets the browser run no other.
    """
    source = files("evomlp_report").joinpath("report.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(source).render(
        document=document,
        images={name: base64.b64encode(png).decode() for name, png in (pngs or {}).items()},
        parts=partial(layout.parts, page_width=_DIGITS_ACROSS_A_SCREEN),
        figure_percent=figure_percent,
        as_address=lambda path: quote(os.fsencode(path)),
        style=style,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
