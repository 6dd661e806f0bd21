"""Holds the two papers as ordinary specs, with their published figures and the verdicts on them."""

from importlib.resources import files

from evomlp import InputError
from evomlp.errors import suggest

PAPERS = ("dgco-2024", "mvo-2019")


def require_paper(name: str) -> None:
    """Raises InputError unless the name is one of `PAPERS`."""
    if name not in PAPERS:
        raise InputError(f"unknown paper {name!r}. {suggest(name, PAPERS)}")


def spec_text(paper: str, fair: bool = False) -> str:
    """Returns the spec that reruns a paper's experiment.

    Args:
        paper: One of `PAPERS`.
        fair: Whether to give the fair comparison instead of the paper's protocol.

    Returns:
        The spec as JSON text.

    Example:
        >>> import json
        >>> json.loads(spec_text("mvo-2019"))["reference"]
        'mvo-2019'
    """
    require_paper(paper)
    name = f"{paper}-fair.json" if fair else f"{paper}.json"
    return files(__name__).joinpath(name).read_text("utf-8")
