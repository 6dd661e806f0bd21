"""The options that say how to read a file, and the error that asks for one."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evomlp import InputError, Options

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

_SEPARATORS_BY_NAME = {"tab": "\t", "\\t": "\t", "space": " "}
_Separator = Annotated[
    str,
    BeforeValidator(lambda given: _SEPARATORS_BY_NAME.get(str(given), given)),
    Field(pattern=r"^[^\"\r\n]$"),
]


class ReadOptions(Options):
    """How to read a table. Whatever is not given is found from the file.

    Example:
        >>> ReadOptions(separator="space", decimal=",").separator
        ' '
    """

    encoding: str | None = None
    """The encoding of a text file, such as "utf-8" or "cp1252"."""
    separator: _Separator | None = None
    """The character between cells, or "tab" or "space"."""
    decimal: DecimalMark | None = None
    """The decimal mark of columns whose numbers, like 1.234, do not show it."""
    dates: DateOrder | None = None
    """The order of day, month and year, where the dates do not show it."""
    header: bool | None = None
    """Whether the file has a row of column names."""
    sheet: str | None = None
    """The sheet of a workbook. By default it is the first visible one with the named columns."""
    missing: tuple[str, ...] = ()
    """Further texts or numbers that mean empty."""


class ReadError(InputError):
    """A column cannot be read.

    Args:
        cause: What is wrong. It is kept as the attribute `cause`, so that a caller without a
            command line can add advice that suits it.
        advice: What to do about it, in terms of the command line's options.
    """

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause
