"""The model file: a zip of model.json and one .npy array for each network. It holds no rows and no code."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from evomlp import InputError, Options, __version__
from evomlp.encoding import Encoding
from evomlp.files import replacing
from evomlp_learn.migration import manifest_from_format_1
from evomlp_learn.model import Decision, Member, TrainedModel
from evomlp_learn.outside import Ellipsoid
from evomlp_mlp import Network
from evomlp_tables import TableSchema

FORMAT, VERSION = "evomlp-model", 2
MAX_UNPACKED_BYTES = 1_000_000_000
_MANIFEST = "model.json"


class _MemberEntry(Options):
    network: Network
    share: float = Field(gt=0, le=1)


class Manifest(Options):
    """model.json. The weights of member i are in weights-i.npy."""

    format: Literal["evomlp-model"]
    version: Literal[2]
    written_by: str
    encoding: Encoding
    members: tuple[_MemberEntry, ...] = Field(min_length=1)
    decision: Decision
    reading: TableSchema
    ellipsoid: Ellipsoid | None = None
    about: dict[str, Any]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        ends, payoff = (self.encoding.width, self.encoding.target.width), self.decision.payoff
        if any((member.network.sizes[0], member.network.sizes[-1]) != ends for member in self.members):
            raise ValueError("a network does not fit the encoding")
        if payoff is not None and np.shape(payoff) != (ends[1], ends[1]):
            raise ValueError("the decision does not fit the classes")
        if self.ellipsoid and not self.ellipsoid.fits(self.encoding):
            raise ValueError("the ellipsoid does not fit the encoding")
        return self


def save_model(model: TrainedModel, path: str | Path) -> None:
    """Atomically: the path holds the old file or the whole new one."""
    manifest = Manifest(
        format="evomlp-model",
        version=2,
        written_by=f"evomlp {__version__}",
        encoding=model.encoding,
        members=tuple(_MemberEntry(network=member.network, share=member.share) for member in model.members),
        decision=model.decision,
        reading=model.reading,
        ellipsoid=model.ellipsoid,
        about=model.about,
    )
    with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        # ZipInfo's date is fixed, so the same training gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest.model_dump_json(indent=1), zipfile.ZIP_DEFLATED)
        for place, member in enumerate(model.members):
            np.save(content := io.BytesIO(), member.weights.astype("<f8"), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"weights-{place}.npy"), content.getvalue(), zipfile.ZIP_DEFLATED)


def load_model(path: str | Path) -> TrainedModel:
    try:
        with Path(path).open("rb") as stream:
            if stream.read(2) != b"PK":
                raise InputError(f"{path} is not an evomlp model file")
            return _read(zipfile.ZipFile(stream), path)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        MemoryError,
        OSError,
        RuntimeError,
        TypeError,
        AttributeError,
        ValueError,
    ) as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(f"{path} is damaged ({cause}); copy it again, or train it again") from error


def _read(archive: zipfile.ZipFile, path: str | Path) -> TrainedModel:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to more than 1 GB, which is the limit for a model file")
    given = json.loads(archive.read(_MANIFEST)) if _MANIFEST in archive.namelist() else None
    if not isinstance(given, dict) or given.get("format") != FORMAT:
        raise InputError(f"{path} is not an evomlp model file")
    if isinstance(version := given.get("version"), int) and version > VERSION:
        raise InputError(f"{path} has the newer format {version}, and this evomlp reads up to {VERSION}; upgrade it")
    if version == 1:
        given = manifest_from_format_1(given)
    manifest, members = Manifest.model_validate(given), []
    for place, entry in enumerate(manifest.members):
        weights = np.lib.format.read_array(io.BytesIO(archive.read(f"weights-{place}.npy")), allow_pickle=False)
        if weights.shape != (entry.network.dimension,) or weights.dtype != "<f8" or not np.isfinite(weights).all():
            raise ValueError(f"the weights of network {place} do not fit it")
        members.append(Member(entry.network, weights, entry.share))
    return TrainedModel(
        manifest.encoding, members, manifest.decision, manifest.about, manifest.reading, manifest.ellipsoid
    )
