"""The built-in data sets.

Example:
    >>> table = shipped.Iris().load()
    >>> len(table), len(table.columns), table.target.levels
    (150, 4, ('setosa', 'versicolor', 'virginica'))
"""

import evomlp
from evomlp_datasets import downloads, generated, shipped

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_datasets() -> dict[str, type[evomlp.Dataset]]:
    """Returns this plugin's data sets by the names that specs use."""
    return {
        "xor": generated.Xor,
        "balloon": generated.Balloon,
        "sine": generated.Sine,
        "cosine": generated.Cosine,
        "iris": shipped.Iris,
        "wine": shipped.Wine,
        "wdbc": shipped.Wdbc,
        "diabetes": shipped.Diabetes,
        "parkinsons": downloads.Parkinsons,
        "ionosphere": downloads.Ionosphere,
        "hepatitis": downloads.Hepatitis,
        "vertebral": downloads.Vertebral,
        "water": downloads.Water,
        "breast-cancer": downloads.BreastCancer,
        "heart": downloads.Heart,
    }
