"""Test functions as problems, and the audit, which is a study of them."""

import evomlp
from evomlp_functions.classic import CLASSIC

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_problems() -> dict[str, type[evomlp.Problem]]:
    """Returns the classic test functions by name."""
    return dict(CLASSIC)
