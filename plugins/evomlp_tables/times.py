"""Times of day and durations, as counts of their last whole unit: 1:30 is 90, and 1:30:00 is 5400."""

import re
from collections import Counter

_TIME = re.compile(
    r"(?:(?P<days>\d{1,5}) days?,? )?(?P<first>\d{1,5}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?:[.,](?P<fraction>\d{1,9}))?(?: ?(?P<half>[ap])\.?m\.?)?",
    re.I,
)
_WITH_POINTS = re.compile(r"([01]?\d|2[0-4])\.([0-5]\d)\.([0-5]\d)")
SECONDS_IN_A_COUNT = {"h:mm": 60, "h:mm:ss": 1}
"""By the form of the times."""


def looks_like_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell) or _WITH_POINTS.fullmatch(cell))


def as_counts(text: str) -> tuple[str, str]:
    """Returns a column with its times as numbers, and their form; or unchanged, and "", if it is not one of times.

    Any other figure is then no number, since 59:30 beside 1:02:03 may be in minutes or in hours.
    """
    if ":" not in text and not re.search(r"\d\.\d\d\.\d", text[:10_000]):
        return text, ""
    cells = text.split("\n")
    sample = [cell for cell in cells[:: 1 + len(cells) // 1000] if re.search(r"\d", cell)]
    with_points = _are_times_with_points(sample)
    if with_points:
        sample = [cell.replace(".", ":") for cell in sample]
    forms = Counter(_form_of(match) for match in map(_TIME.fullmatch, sample) if match)
    ratios = [cell for cell in sample if re.fullmatch(r"\d+:\d+", cell) and not _TIME.fullmatch(cell)]
    if 2 * forms.total() <= len(sample) or len(ratios) > max(1, 0.05 * len(sample)):  # As the titre 1:80.
        return text, ""
    form = forms.most_common(1)[0][0]
    counts = {cell: _count(cell.replace(".", ":") if with_points else cell, form) for cell in set(cells)}
    return "\n".join(map(counts.__getitem__, cells)), form


def _are_times_with_points(sample: list[str]) -> bool:
    """18.10.05 could be a date too, so many of the cells must have minutes that are no month."""
    minutes = [int(match[2]) for match in map(_WITH_POINTS.fullmatch, sample) if match]
    return len(minutes) >= 0.95 * len(sample) and 4 * sum(not 1 <= each <= 12 for each in minutes) > len(sample)


def _form_of(match: re.Match[str]) -> str:
    return "h:mm:ss" if match["third"] else "h:mm"


def _count(cell: str, form: str) -> str:
    match = _TIME.fullmatch(cell)
    if not match or _form_of(match) != form:
        return re.sub(r"\d", "x", cell)
    first = int(match["first"]) + 24 * int(match["days"] or 0)
    if match["half"]:
        first = first % 12 + (12 if match["half"].lower() == "p" else 0)
    count = 60 * first + int(match["second"])
    if match["third"]:
        count = 60 * count + int(match["third"])
    # An exponent, unlike a point, cannot be taken for a mark of thousands.
    return f"{count}{match['fraction']}e-{len(match['fraction'])}" if match["fraction"] else str(count)
