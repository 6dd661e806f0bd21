"""The built-in data sets.

Example:
    >>> table = embedded.Iris().load()
    >>> len(table), len(table.columns), table.target.levels
    (150, 4, ('setosa', 'versicolor', 'virginica'))
"""

import evomlp
from evomlp_datasets import downloads, embedded

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_datasets() -> dict[str, type[evomlp.Dataset]]:
    """Returns this plugin's data sets by the names that specs use."""
    return {
        "xor": embedded.Xor,
        "balloon": embedded.Balloon,
        "sine": embedded.Sine,
        "cosine": embedded.Cosine,
        "iris": embedded.Iris,
        "wine": embedded.Wine,
        "wdbc": embedded.Wdbc,
        "diabetes": embedded.Diabetes,
        "parkinsons": downloads.Parkinsons,
        "ionosphere": downloads.Ionosphere,
        "hepatitis": downloads.Hepatitis,
        "vertebral": downloads.Vertebral,
        "water": downloads.Water,
        "breast-cancer": downloads.BreastCancer,
        "heart": downloads.Heart,
    }
