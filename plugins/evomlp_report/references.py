"""Turns BibTeX into plain references, for Word."""

from contextlib import suppress

from pybtex.database import Entry, parse_string
from pybtex.exceptions import PybtexError
from pybtex.richtext import Text

_VENUES = ("journal", "booktitle", "institution", "school", "publisher", "howpublished", "note")


def as_text(bibliography: str) -> dict[str, str]:
    """Returns each entry as one line, by its key. One that is not sound BibTeX is left out.

    Example:
        >>> as_text("@book{h, author = {Holland, J.}, title = {Adaptation}, year = {1992}}")
        {'h': 'Holland, J. (1992). Adaptation.'}
    """
    references = {}
    for source in bibliography.split("\n\n@"):
        with suppress(PybtexError, UnicodeError):  # A plugin's entry must not cost the report.
            for key, entry in parse_string(
                "@" + source.removeprefix("@"), "bibtex"
            ).entries.items():
                references[key] = _line(entry)
    return references


def _line(entry: Entry) -> str:
    fields = {name.lower(): _plain(value) for name, value in entry.fields.items()}
    authors = ", ".join(_plain(str(person)) for person in entry.persons.get("author", ()))
    if "year" in fields:
        authors += f" ({fields['year']})"
    venue = next((fields[name] for name in _VENUES if name in fields), "")
    volume = fields.get("volume", "") + (f"({fields['number']})" if "number" in fields else "")
    where = ", ".join(filter(None, [venue, volume, fields.get("pages")]))
    doi = f"doi:{entry.fields['doi']}" if "doi" in fields else ""
    sentences = [authors.strip(), fields.get("title", ""), where, doi]
    return " ".join(text if text[-1] in ".?!" else f"{text}." for text in sentences if text)


def _plain(latex: str) -> str:
    return str(Text.from_latex(latex))
