"""The papers' data sets: found in EVOMLP_DATA, or downloaded once, checked by sha256 and cached."""

import hashlib
import io
import os
import tempfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

import evomlp
from evomlp import Column, InputError, Table
from evomlp.encoding import with_positive_class
from evomlp.files import replacing

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_SECONDS_BEFORE_RETRIES = (0.5, 2.0)


@dataclass(frozen=True)
class RemoteFile:
    name: str
    sha256: str
    url: str
    """Of the file, or of a zip archive that holds it."""

    def read(self) -> str:
        import pooch

        cache = Path(os.environ.get("EVOMLP_CACHE") or pooch.os_cache("evomlp"))
        if (folder := os.environ.get("EVOMLP_DATA")) and (path := Path(folder, self.name)).is_file():
            content = path.read_bytes()
            if not self._matches(content):
                raise InputError(
                    f"{path} is not the published {self.name}; it {self._difference(content)}. "
                    f"The original is at {self.url}"
                )
            return content.decode()
        if (cached := cache / self.name).is_file() and self._matches(content := cached.read_bytes()):
            return content.decode()
        content = self._download(cached)
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(cached) as draft:
            draft.write_bytes(content)
        return content.decode()

    def _download(self, cached: Path) -> bytes:
        """A busy server often answers with an error, or with a page that says so, and is well a moment later."""
        for pause in (0, *_SECONDS_BEFORE_RETRIES):
            time.sleep(pause)
            try:
                content = self._fetch()
            except (OSError, KeyError, zipfile.BadZipFile) as error:
                response = getattr(error, "response", None)
                cause = type(error).__name__ if response is None else f"the server answered {response.status_code}"
                continue
            if self._matches(content):
                return content
            cause = f"what arrived {self._difference(content)}"
        state = "is damaged in the cache and " if cached.exists() else ""
        raise InputError(
            f"{self.name} {state}could not be downloaded ({cause}). Get it from {self.url} "
            f"and put it in {cached.parent}, or in a folder that EVOMLP_DATA names."
        )

    def _fetch(self) -> bytes:
        import pooch

        with tempfile.TemporaryFile() as stream:
            pooch.HTTPDownloader(timeout=30)(self.url, stream, None)
            stream.seek(0)
            content = stream.read()
        return zipfile.ZipFile(io.BytesIO(content)).read(self.name) if content.startswith(b"PK") else content

    def _matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _difference(self, content: bytes) -> str:
        """How content that fails the checksum differs from the published file, as far as can be told."""
        if content.lstrip().startswith(b"<"):
            return "is a web page, such as an error or a proxy's login, and not the data"
        plain = content.replace(b"\r\n", b"\n")
        if self._matches(plain) or self._matches(plain.replace(b"\n", b"\r\n")):
            return "has had its line ends changed"
        return f"has other content: its sha256 is not {self.sha256}"


class _Published(evomlp.Dataset):
    """The layout of each file is known, so nothing is inferred. A second file is the data set's own test rows."""

    files: ClassVar[tuple[RemoteFile, ...]]
    credit: ClassVar[str]
    target: ClassVar[int]
    classes: ClassVar[dict[str, str]]
    positive: ClassVar[str]
    """The class that F1 and AUC are about: the disease, where there is one."""
    has_header: ClassVar[bool] = False
    first_is_id: ClassVar[bool] = False

    def load(self) -> Table:
        parts = [
            [line.replace(" ", ",").split(",") for line in file.read().splitlines() if line] for file in self.files
        ]
        names = parts[0].pop(0) if self.has_header else [f"column{place + 1}" for place in range(len(parts[0][0]))]
        cells = np.array([row for part in parts for row in part]).T
        columns = [
            Column.of_numbers(name, np.where(np.isin(values, ("", "?")), "nan", values))
            for place, (name, values) in enumerate(zip(names, cells, strict=True))
            if place != self.target and not (place == 0 and self.first_is_id)
        ]
        target = Column.of_labels(names[self.target], [self.classes[cell] for cell in cells[self.target]])
        test_rows = np.arange(len(parts[0]), cells.shape[1]) if len(parts) > 1 else None
        return Table(
            columns, with_positive_class(target, self.positive), self.groups(cells), test_rows, credit=self.credit
        )

    def groups(self, cells: evomlp.Array) -> evomlp.Array | None:
        return None


class Parkinsons(_Published):
    """Voice recordings of people with and without Parkinson's: 195 rows, 22 inputs, grouped by person."""

    files = (
        RemoteFile(
            "parkinsons.data",
            "a36116c2deac07895b79ce97a2f99a1b3720ac4892995ff5c3b9ccb397ed2bc5",
            f"{_UCI}/parkinsons/parkinsons.data",
        ),
    )
    credit = "Little, M. (2007). Parkinsons. UCI Machine Learning Repository. doi:10.24432/C59C74. CC BY 4.0."
    target, classes, has_header, first_is_id = 17, {"0": "healthy", "1": "Parkinson's"}, True, True
    positive = "Parkinson's"

    def groups(self, cells: evomlp.Array) -> evomlp.Array:
        return np.unique([name.rpartition("_")[0] for name in cells[0]], return_inverse=True)[1]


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
        "Sigillito, V., Wing, S., Hutton, L., Baker, K. (1989). Ionosphere. UCI Machine Learning Repository. "
        "doi:10.24432/C5W01B. CC BY 4.0."
    )
    target, classes = 34, {"g": "good", "b": "bad"}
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
    credit = "Gong, G. (donor). Hepatitis. UCI Machine Learning Repository. doi:10.24432/C5Q59J. CC BY 4.0."
    target, classes = 0, {"1": "die", "2": "live"}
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
    target, classes = 6, {"AB": "abnormal", "NO": "normal"}
    positive = "abnormal"


class Water(_Published):
    """Potability of water: 3,276 rows, 9 inputs, with empty cells."""

    files = (
        RemoteFile(
            "water_potability.csv",
            "904004bde729bfe3d2e195f46343bceead09e32a0eb95bb8184e7e20e029b2bf",
            "https://www.kaggle.com/api/v1/datasets/download/adityakadiwal/water-potability?datasetVersionNumber=3",
        ),
    )
    credit = "Kadiwal, A. Water Quality, version 3. Kaggle. CC0."
    target, classes, has_header = 9, {"0": "not potable", "1": "potable"}, True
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
    target, classes, first_is_id = 10, {"2": "benign", "4": "malignant"}, True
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
            "SPECT.test", "a152d1812a84da3ad18e759ac3433e57f407a6871c2f2fe0dda6779c90d58b82", f"{_UCI}/spect/SPECT.test"
        ),
    )
    credit = (
        "Cios, K., Kurgan, L., Goodenday, L. (2001). SPECT Heart. UCI Machine Learning Repository. "
        "doi:10.24432/C5P304. CC BY 4.0."
    )
    target, classes = 0, {"0": "normal", "1": "abnormal"}
    positive = "abnormal"
