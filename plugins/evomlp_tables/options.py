"""What a user may say about a file, and the error that asks for it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evomlp import InputError, Options

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
_SPELT_OUT = {"tab": "\t", "\\t": "\t", "space": " "}


class ReadOptions(Options):
    """How to read a table. Whatever is not given is found from the file."""

    encoding: str | None = None
    separator: (
        Annotated[str, BeforeValidator(lambda given: _SPELT_OUT.get(str(given), given)), Field(pattern=r"^[^\"\r\n]$")]
        | None
    ) = None
    """One character, or "tab" or "space"."""
    decimal: DecimalMark | None = None
    """For columns whose numbers, like 1.234, do not show it."""
    dates: DateOrder | None = None
    """The order of day, month and year, where the dates do not show it."""
    header: bool | None = None
    sheet: str | None = None
    """Of a workbook; by default the first visible one that has the named columns."""
    missing: tuple[str, ...] = ()
    """Further texts or numbers that mean empty."""


class ReadError(InputError):
    """A column that cannot be read. `advice` names options, so a caller that has none can give its own."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause
