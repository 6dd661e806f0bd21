"""Data sets whose files ship inside scikit-learn.

They are read without importing it, which would take longer than a small study does. The tests hold
each against scikit-learn's own loader.
"""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

import evomlp
from evomlp import Column, Table

_SOURCE = "As shipped with scikit-learn."


class Iris(evomlp.Dataset):
    """Three species of iris: 150 rows, 4 inputs."""

    def load(self) -> Table:
        """Returns the flowers' sizes and species."""
        names = ["sepal length (cm)", "sepal width (cm)", "petal length (cm)", "petal width (cm)"]
        credit = "Fisher, R. A. (1936). Iris. UCI Machine Learning Repository. doi:10.24432/C56C76."
        return _classified("iris.csv", names, "species", credit)


class Wine(evomlp.Dataset):
    """Three cultivars of wine: 178 rows, 13 inputs."""

    def load(self) -> Table:
        """Returns the wines' chemistry and cultivars."""
        names = [
            *("alcohol", "malic_acid", "ash", "alcalinity_of_ash", "magnesium", "total_phenols"),
            *("flavanoids", "nonflavanoid_phenols", "proanthocyanins", "color_intensity", "hue"),
            *("od280/od315_of_diluted_wines", "proline"),
        ]
        credit = "Forina, M. et al. Wine. UCI Machine Learning Repository."
        return _classified("wine_data.csv", names, "cultivar", credit)


class Wdbc(evomlp.Dataset):
    """Wisconsin diagnostic breast cancer: 569 rows, 30 inputs."""

    def load(self) -> Table:
        """Returns three statistics of ten features of the cells' nuclei, and the diagnoses."""
        features = [
            *("radius", "texture", "perimeter", "area", "smoothness", "compactness", "concavity"),
            *("concave points", "symmetry", "fractal dimension"),
        ]
        names = [
            form.format(each) for form in ("mean {}", "{} error", "worst {}") for each in features
        ]
        credit = (
            "Wolberg, W., Street, W., Mangasarian, O. (1995). "
            "Breast Cancer Wisconsin (Diagnostic). UCI."
        )
        return _classified("breast_cancer.csv", names, "diagnosis", credit)


class Diabetes(evomlp.Dataset):
    """Progression of diabetes, a regression: 442 rows, 10 inputs."""

    def load(self) -> Table:
        """Returns the patients' measurements, centred and of length 1, and the progression."""
        raw = np.loadtxt(_path("diabetes_data_raw.csv.gz"))
        inputs = (raw - raw.mean(axis=0)) / raw.std(axis=0) / len(raw) ** 0.5
        target = Column.of_numbers("progression", np.loadtxt(_path("diabetes_target.csv.gz")))
        names = ["age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6"]
        credit = (
            "Efron, B., Hastie, T., Johnstone, I., Tibshirani, R. (2004). Least angle regression."
        )
        return Table.from_arrays(inputs, target, names, credit=f"{credit} {_SOURCE}")


def _classified(file: str, names: list[str], target: str, credit: str) -> Table:
    """Reads a file that names its classes after two counts, and ends each row with one's number."""
    header, *lines = _path(file).read_text("utf-8").splitlines()
    rows = np.loadtxt(lines, delimiter=",")
    labels = np.array(header.split(",")[2:])[rows[:, -1].astype(int)]
    classes = Column.of_labels(target, labels)
    return Table.from_arrays(rows[:, :-1], classes, names, credit=f"{credit} {_SOURCE}")


def _path(file: str) -> Path:
    package = find_spec("sklearn")
    assert package and package.origin, "scikit-learn is a dependency"
    return Path(package.origin).parent / "datasets" / "data" / file
