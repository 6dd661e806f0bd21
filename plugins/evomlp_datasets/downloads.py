"""The papers' data sets that have to be downloaded."""

from typing import ClassVar

import numpy as np

import evomlp
from evomlp import Array, Column, Table
from evomlp_datasets.remote_file import RemoteFile

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_EMPTY_CELLS = ("", "?")


class _Published(evomlp.Dataset):
    """A data set in published files whose layout is known, so that nothing is inferred."""

    files: ClassVar[tuple[RemoteFile, ...]]
    """The file of rows, and then the file of test rows if the data set has one."""
    credit: ClassVar[str]
    """The source and licence, for the report."""
    target_index: ClassVar[int]
    """The index of the target's column."""
    classes: ClassVar[dict[str, str]]
    """The name of the class that each code in the target's column stands for."""
    positive: ClassVar[str]
    """The class that F1 and AUC are about: the disease, where there is one."""
    has_header: ClassVar[bool] = False
    """Whether the first line names the columns."""
    has_id_column: ClassVar[bool] = False
    """Whether the first column identifies the row, and so is not an input."""

    def load(self) -> Table:
        """Returns the table, after downloading any of its files that this machine lacks."""
        rows_by_file = [_split_cells(file.read()) for file in self.files]
        first_rows = rows_by_file[0]
        if self.has_header:
            names = first_rows.pop(0)
        else:
            names = [f"column{index + 1}" for index in range(len(first_rows[0]))]
        cells = np.array([row for rows in rows_by_file for row in rows]).T
        test_rows = None
        if len(self.files) > 1:
            test_rows = np.arange(len(first_rows), cells.shape[1])
        return Table(
            self._input_columns(names, cells),
            self._target_column(names, cells),
            self.groups(cells),
            test_rows,
            credit=self.credit,
        )

    def groups(self, cells: Array) -> Array | None:
        """Returns each row's group from the cells (columns, rows), or None if there are none."""
        return None

    def _input_columns(self, names: list[str], cells: Array) -> list[Column]:
        columns = []
        for index, (name, texts) in enumerate(zip(names, cells, strict=True)):
            is_id = self.has_id_column and index == 0
            if index != self.target_index and not is_id:
                numbers = np.where(np.isin(texts, _EMPTY_CELLS), "nan", texts)
                columns.append(Column.of_numbers(name, numbers))
        return columns

    def _target_column(self, names: list[str], cells: Array) -> Column:
        labels = [self.classes[code] for code in cells[self.target_index]]
        return Column.of_labels(names[self.target_index], labels).with_positive_class(self.positive)


def _split_cells(text: str) -> list[list[str]]:
    """Returns the rows of a text whose cells are separated by commas or by single spaces."""
    return [line.replace(" ", ",").split(",") for line in text.splitlines() if line]


class Parkinsons(_Published):
    """Voices of people with and without Parkinson's: 195 rows, 22 inputs, grouped by person."""

    files = (
        RemoteFile(
            "parkinsons.data",
            "a36116c2deac07895b79ce97a2f99a1b3720ac4892995ff5c3b9ccb397ed2bc5",
            f"{_UCI}/parkinsons/parkinsons.data",
        ),
    )
    credit = (
        "Little, M. (2007). Parkinsons. UCI Machine Learning Repository. doi:10.24432/C59C74. "
        "CC BY 4.0."
    )
    target_index = 17
    classes = {"0": "healthy", "1": "Parkinson's"}
    has_header = True
    has_id_column = True
    positive = "Parkinson's"

    def groups(self, cells: Array) -> Array:
        """Returns the number of each recording's person, from IDs such as phon_R01_S01_1."""
        people = [recording.rpartition("_")[0] for recording in cells[0]]
        return np.unique(people, return_inverse=True)[1]


class Ionosphere(_Published):
    """Radar returns from the ionosphere: 351 rows, 34 inputs."""

    files = (
        RemoteFile(
            "ionosphere.data",
            "46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd",
            f"{_UCI}/ionosphere/ionosphere.data",
        ),
    )
    credit = (
        "Sigillito, V., Wing, S., Hutton, L., Baker, K. (1989). Ionosphere. "
        "UCI Machine Learning Repository. doi:10.24432/C5W01B. CC BY 4.0."
    )
    target_index = 34
    classes = {"g": "good", "b": "bad"}
    positive = "bad"


class Hepatitis(_Published):
    """Survival of hepatitis: 155 rows, 19 inputs, with empty cells."""

    files = (
        RemoteFile(
            "hepatitis.data",
            "9971f9d18abb4fc9dd6749eefb0f864b36fa7bdd59f54188c0b148a5c28214bc",
            f"{_UCI}/hepatitis/hepatitis.data",
        ),
    )
    credit = (
        "Gong, G. (donor). Hepatitis. UCI Machine Learning Repository. doi:10.24432/C5Q59J. "
        "CC BY 4.0."
    )
    target_index = 0
    classes = {"1": "die", "2": "live"}
    positive = "die"


class Vertebral(_Published):
    """Normal and abnormal vertebral columns: 310 rows, 6 inputs."""

    files = (
        RemoteFile(
            "column_2C.dat",
            "79cab246a0d4a1863c27095e30729aea5ce2b5e7241e5c01d7e31a55173cf6d2",
            f"{_UCI}/00212/vertebral_column_data.zip",
        ),
    )
    credit = (
        "Barreto, G., Neto, A. (2005). Vertebral Column. UCI Machine Learning Repository. "
        "doi:10.24432/C5K89B. CC BY 4.0."
    )
    target_index = 6
    classes = {"AB": "abnormal", "NO": "normal"}
    positive = "abnormal"


class Water(_Published):
    """Potability of water: 3,276 rows, 9 inputs, with empty cells."""

    files = (
        RemoteFile(
            "water_potability.csv",
            "904004bde729bfe3d2e195f46343bceead09e32a0eb95bb8184e7e20e029b2bf",
            "https://www.kaggle.com/api/v1/datasets/download/adityakadiwal/water-potability"
            "?datasetVersionNumber=3",
        ),
    )
    credit = "Kadiwal, A. Water Quality, version 3. Kaggle. CC0."
    target_index = 9
    classes = {"0": "not potable", "1": "potable"}
    has_header = True
    positive = "potable"


class BreastCancer(_Published):
    """Wisconsin breast cancer, the original: 699 rows, 9 inputs, with empty cells."""

    files = (
        RemoteFile(
            "breast-cancer-wisconsin.data",
            "402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64",
            f"{_UCI}/breast-cancer-wisconsin/breast-cancer-wisconsin.data",
        ),
    )
    credit = (
        "Wolberg, W. (1990). Breast Cancer Wisconsin (Original). UCI Machine Learning Repository. "
        "doi:10.24432/C5HP4Z. CC BY 4.0."
    )
    target_index = 10
    classes = {"2": "benign", "4": "malignant"}
    has_id_column = True
    positive = "malignant"


class Heart(_Published):
    """SPECT images of the heart: 80 rows and 187 to test, 22 inputs."""

    files = (
        RemoteFile(
            "SPECT.train",
            "0fd0258bfc8eb986623a45890676465ee92e738a95fdc01a6aef893d9c920115",
            f"{_UCI}/spect/SPECT.train",
        ),
        RemoteFile(
            "SPECT.test",
            "a152d1812a84da3ad18e759ac3433e57f407a6871c2f2fe0dda6779c90d58b82",
            f"{_UCI}/spect/SPECT.test",
        ),
    )
    credit = (
        "Cios, K., Kurgan, L., Goodenday, L. (2001). SPECT Heart. UCI Machine Learning Repository. "
        "doi:10.24432/C5P304. CC BY 4.0."
    )
    target_index = 0
    classes = {"0": "normal", "1": "abnormal"}
    positive = "abnormal"
