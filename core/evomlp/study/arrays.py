"""Named arrays as bytes: each name and then its array, in NumPy's format and never pickled."""

import io
from collections.abc import Mapping

import numpy as np

from evomlp.data import Array


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    """Returns the arrays as bytes that `unpack_arrays` reads."""
    stream = io.BytesIO()
    for name, array in arrays.items():
        stream.write(name.encode() + b"\n")
        np.lib.format.write_array(stream, array, allow_pickle=False)
    return stream.getvalue()


def unpack_arrays(content: bytes) -> dict[str, Array]:
    """Returns the arrays that `pack_arrays` wrote."""
    stream = io.BytesIO(content)
    arrays = {}
    while name := stream.readline():
        arrays[name[:-1].decode()] = np.lib.format.read_array(stream, allow_pickle=False)
    return arrays
