"""Writes and reads the model file.

The file is a zip of model.json and some .npy arrays for each member. It holds no rows and no
code, and loading it runs none but that of the installed plugins, or what the user names.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from evomlp import Array, InputError, Model, Options, Predictor, __version__
from evomlp.errors import cause_of
from evomlp.references import describe, resolve
from evomlp.system.files import replacing
from evomlp.system.privacy import without_folders
from evomlp.usercode import scripts
from evomlp_learn.intervals import Margin
from evomlp_learn.migration import manifest_from_format_1
from evomlp_learn.model import Decision, Member, TrainedModel
from evomlp_learn.outside import Ellipsoid
from evomlp_learn.region import Region
from evomlp_learn.stack import Stack
from evomlp_learn.stored_layers import MarginEntry, StackEntry, arrays_of, entries_of
from evomlp_mlp import MLP
from evomlp_tables import TableSchema
from evomlp_training.assessment import probe
from evomlp_training.encoding import Encoding

FORMAT = "evomlp-model"
VERSION = 2
MAX_UNPACKED_BYTES = 1_000_000_000

Code = str | Path | type[Model] | None
"""Where a model that is not installed comes from."""

_MANIFEST = "model.json"
_ERRORS_OF_A_DAMAGED_FILE = (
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
)


class NeedsCode(InputError):
    """A model file names a class in a script, and the user has not asked to run that."""


class MemberEntry(Options):
    """One predictor. Member i has its point in weights-i.npy, and its state in state-i-j.npy."""

    model: dict[str, Any]
    """The model's name and options."""
    share: float = Field(gt=0, le=1)
    """Of the average."""
    state: tuple[str, ...] = ()
    """The name of each array j of its state."""
    probe: tuple[float, ...] | None = None
    """Its outputs for two made-up rows, which show whether the model's code is still the same."""

    @classmethod
    def of(
        cls, model: dict[str, Any], share: float, state: Mapping[str, Array], outputs: Array | None
    ) -> Self:
        """Returns the entry of a model's JSON, its share, its state, and what `probe` gave."""
        known_outputs = None
        if outputs is not None and np.isfinite(outputs).all():
            known_outputs = tuple(outputs.ravel().tolist())
        return cls(
            model=model | {"name": without_folders(model["name"])},
            share=share,
            state=tuple(state),
            probe=known_outputs,
        )


class Manifest(Options):
    """The content of a model file's model.json."""

    format: Literal["evomlp-model"] = "evomlp-model"
    version: Literal[2] = 2
    written_by: str = Field(default_factory=lambda: f"evomlp {__version__}")
    encoding: Encoding
    members: tuple[MemberEntry | StackEntry, ...] = Field(min_length=1)
    decision: Decision
    reading: TableSchema
    ellipsoid: Ellipsoid | None = None
    margins: tuple[MarginEntry, ...] = ()
    region: Region | None = None
    about: dict[str, Any]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        outputs = self.encoding.target.width
        payoff = self.decision.payoff
        if payoff is not None and np.shape(payoff) != (outputs, outputs):
            raise ValueError("the decision does not fit the classes")
        codes = self.encoding.target_codes
        if len(codes) > 1 and any(code.classes for code in codes):
            raise ValueError("one of several targets has classes")
        if len(self.decision.floors) not in (1, len(codes)):
            raise ValueError("the decision does not fit the targets")
        if self.ellipsoid and not self.ellipsoid.fits(self.encoding):
            raise ValueError("the ellipsoid does not fit the encoding")
        if self.region and not self.region.fits(self.encoding):
            raise ValueError("the region does not fit the encoding")
        if self.margins and (len(self.margins) != len(codes) or codes[0].classes):
            raise ValueError("the intervals do not fit the targets")
        return self


def save_model(model: TrainedModel, path: str | Path) -> None:
    """Writes a model file. The same model always gives the same bytes.

    Args:
        model: The model to save.
        path: Where to write. It holds either its old file or the whole new one at any moment.
    """
    write_model_file(path, *stored_form(model))


def stored_form(model: TrainedModel) -> tuple[Manifest, dict[str, Array]]:
    """Returns a model's manifest, and its arrays by the names of their files."""
    entries: list[MemberEntry | StackEntry] = []
    arrays: dict[str, Array] = {}
    for index, member in enumerate(model.members):
        predictor = member.predictor
        if isinstance(predictor, Stack):
            entries.append(StackEntry(layers=entries_of(predictor), share=member.share))
            arrays |= arrays_of(predictor, f"layer-{index}")
        else:
            outputs = probe(predictor, model.encoding.width)
            entries.append(
                MemberEntry.of(describe(predictor.model), member.share, predictor.state, outputs)
            )
            arrays |= arrays_of_a_predictor(predictor.point, predictor.state, index)
    for index, margin in enumerate(model.margins):
        arrays |= arrays_of(margin.noise, f"margin-{index}")
    manifest = Manifest(
        encoding=model.encoding,
        members=tuple(entries),
        decision=model.decision,
        reading=model.reading,
        ellipsoid=model.ellipsoid,
        margins=tuple(
            MarginEntry(layers=entries_of(margin.noise), per_disagreement=margin.per_disagreement)
            for margin in model.margins
        ),
        region=model.region,
        about=model.about,
    )
    return manifest, arrays


def arrays_of_a_predictor(
    point: Array, state: Mapping[str, Array], member: int
) -> dict[str, Array]:
    """Returns the point and state of the member with this index, by the names of their files."""
    arrays = {f"weights-{member}.npy": point.astype("<f8")}
    for position, array in enumerate(state.values()):
        arrays[f"state-{member}-{position}.npy"] = array
    return arrays


def write_model_file(path: str | Path, manifest: Options, arrays: Mapping[str, Array]) -> None:
    """Writes a manifest with its members' arrays, and so needs no model's code."""
    with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        _write_entry(archive, _MANIFEST, manifest.model_dump_json(indent=1))
        for name, array in arrays.items():
            _write_array(archive, name, array)


def _write_array(archive: zipfile.ZipFile, name: str, array: Array) -> None:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    _write_entry(archive, name, buffer.getvalue())


def _write_entry(archive: zipfile.ZipFile, name: str, content: str | bytes) -> None:
    # A ZipInfo has a fixed date, where a plain name would get the current time.
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


@contextmanager
def open_model_file(path: str | Path) -> Iterator[tuple[dict[str, Any], zipfile.ZipFile]]:
    """Opens a model file of any kind. What fails within the block is blamed on the file.

    Yields:
        The content of its model.json, and the archive.

    Raises:
        InputError: If the file is unreadable, damaged, or not a model file.
    """
    try:
        with Path(path).open("rb") as stream:
            if stream.read(2) != b"PK":
                raise InputError(f"{path} is not an evomlp model file")
            archive = zipfile.ZipFile(stream)
            yield _read_json(archive, path), archive
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except _ERRORS_OF_A_DAMAGED_FILE as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(
            f"{path} is damaged ({cause}); copy it again, or train it again"
        ) from error


def _read_json(archive: zipfile.ZipFile, path: str | Path) -> dict[str, Any]:
    if sum(info.file_size for info in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to more than 1 GB, which is the limit for a model file")
    stored = None
    if _MANIFEST in archive.namelist():
        stored = json.loads(archive.read(_MANIFEST))
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} is not an evomlp model file")
    version = stored.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has the newer format {version}, "
            f"and this evomlp reads up to {VERSION}; upgrade it"
        )
    return manifest_from_format_1(stored) if version == 1 else stored


def read_model(
    manifest: Manifest,
    archive: zipfile.ZipFile,
    path: str | Path,
    code: Code = None,
    prefix: str = "",
) -> TrainedModel:
    """Returns the model that a manifest describes, from the files in an archive with a prefix."""
    encoding, read = manifest.encoding, partial(read_array, archive)
    members = []
    for index, entry in enumerate(manifest.members):
        if isinstance(entry, StackEntry):
            widths = encoding.width, encoding.form.values.shape[1]
            members.append(Member(entry.stack(f"{prefix}layer-{index}", read, widths), entry.share))
            continue
        model = _model_of(entry, path, code)
        predictor = _read_predictor(archive, index, entry, model, encoding)
        _require_the_same_code(predictor, entry, encoding, path)
        members.append(Member(predictor, entry.share))
    margins = [
        Margin(
            own.stack(f"{prefix}margin-{index}", read, (encoding.width + 1, 1)),
            own.per_disagreement,
        )
        for index, own in enumerate(manifest.margins)
    ]
    return TrainedModel(
        encoding,
        members,
        manifest.decision,
        manifest.about,
        manifest.reading,
        manifest.ellipsoid,
        margins,
        manifest.region,
    )


def _model_of(entry: MemberEntry, path: str | Path, code: Code) -> Model:
    """A file from a stranger must not choose what is run, so only the user may name a script."""
    name: Any = entry.model["name"]
    file, _, class_name = name.rpartition(":")
    if isinstance(code, type):
        name = code
    elif code is not None:
        name = scripts.load(str(code) if ".py:" in str(code) else f"{code}:{class_name}")
    elif scripts.names_script(name):
        raise NeedsCode(
            f"{path} needs the class {class_name} of {file}, which is run only if you ask: "
            f"add --code {file}, or in Python code={file!r}"
        )
    try:
        return resolve(Model, entry.model | {"name": name}, folder=None)
    except InputError as error:
        raise InputError(f"{path} needs a model that cannot be built here: {error}") from error


def _read_predictor(
    archive: zipfile.ZipFile, index: int, entry: MemberEntry, model: Model, encoding: Encoding
) -> Predictor:
    point = read_array(archive, f"weights-{index}.npy")
    targets = encoding.form
    dimension = len(point)
    if type(model) is MLP:
        dimension = model.network(encoding.width, targets).dimension
    if point.shape != (dimension,) or point.dtype != "<f8" or not np.isfinite(point).all():
        raise ValueError(f"the weights of member {index} do not fit it")
    state = {
        name: read_array(archive, f"state-{index}-{position}.npy")
        for position, name in enumerate(entry.state)
    }
    return Predictor(model, point, targets, state)


def read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Returns the array in one file of an open model file."""
    return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)


def _require_the_same_code(
    predictor: Predictor, entry: MemberEntry, encoding: Encoding, path: str | Path
) -> None:
    if entry.probe is None:
        return
    try:
        outputs = probe(predictor, encoding.width).ravel()
        cause = "" if np.allclose(outputs, entry.probe, rtol=1e-4, atol=1e-5) else "other outputs"
    except Exception as error:
        cause = cause_of(error)
    if cause:
        raise InputError(
            f"{path} was made with other code for {entry.model['name']}, which now gives {cause}; "
            "use the code that trained it, or train it again"
        )
