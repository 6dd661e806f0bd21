"""An audit as a table and as sentences, for `audit` and `benchmark`."""

from evomlp_functions.audit import BIASED_ABOVE, DIMENSION, Audit
from evomlp_report.document import Cell, Number, ReportTable, counted, number


def errors_table(optimizer: str, audit: Audit) -> ReportTable:
    """Returns the mean errors on each function, plain and shifted."""
    rows: list[list[Cell]] = []
    for errors in audit.functions:
        figures = errors.unshifted, errors.shifted, errors.shifted / errors.unshifted, errors.random
        rows.append([errors.name, *(Number(figure, digits=3) for figure in figures)])
    caption = (
        f"{optimizer}: mean error of {counted(audit.runs, 'run')} of {audit.evaluations:,} "
        f"evaluations in {DIMENSION} dimensions"
    )
    header = ["function", "as it is", "shifted", "ratio", "random search"]
    return ReportTable("audit", caption, header, rows)


def sentences(audit: Audit, *, is_quick: bool) -> list[str]:
    """Returns the verdict on centre bias, the margin over random search, and the time taken."""
    if audit.is_biased:
        verdict = "flagged: it does far worse when the optimum is off centre"
    elif is_quick:  # A pull to the centre shows more as a run converges.
        verdict = "not flagged, though only the full audit can clear it"
    else:
        verdict = "clear"
    microseconds = number(audit.seconds_per_evaluation * 1e6, 2)
    return [
        f"Centre bias: {number(audit.centre_bias, 3)}, {verdict} (the limit is {BIASED_ABOVE:g}).",
        f"Against random search: its error is {number(audit.margin, 3)} times lower as a "
        f"geometric mean, and lower on {audit.wins} of {len(audit.functions)} shifted functions.",
        f"Own time: {microseconds} microseconds per evaluation.",
    ]
