"""Test functions, suites and engineering designs as problems; and the audit, a study of some."""

import evomlp
from evomlp_functions.competitions import BBOB, CEC2017, CEC2022
from evomlp_functions.designs import DESIGNS
from evomlp_functions.suites import CLASSIC, ClassicSuite, DesignSuite

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_problems() -> dict[str, type[evomlp.Problem]]:
    """Returns the functions, the designs and the suites by name."""
    return {
        **CLASSIC,
        **DESIGNS,
        "classic": ClassicSuite,
        "design": DesignSuite,
        "cec2017": CEC2017,
        "cec2022": CEC2022,
        "bbob": BBOB,
    }
