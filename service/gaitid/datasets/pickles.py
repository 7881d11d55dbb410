"""OpenGait's pickled arrays, read without running anything that the file names."""

import io
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitid.errors import Unusable
from gaitid.ingest.files import File


class _Type:
    """Stands in for `numpy.dtype`, whose own unpickling trusts its state."""

    def __init__(self, code: str, *_: object) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code


class _Array:
    """Stands in for `numpy.ndarray`, as protocols up to 4 store it."""

    def __init__(self, *_: object) -> None:
        self.values: NDArray[Any]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        self.values = _from_buffer(data, kind, shape, "F" if fortran else "C")

    def __array__(self, dtype: None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.values


def _from_buffer(data: bytes, kind: _Type, shape: tuple[int, ...], order: Any) -> NDArray[Any]:
    return np.frombuffer(data, kind.code).reshape(shape, order=order)


ADMITTED = {
    ("numpy", "ndarray"): _Array,
    ("numpy", "dtype"): _Type,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): lambda text, _: str.encode(text, "latin-1"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if admitted := ADMITTED.get((module.replace("._core", ".core"), name)):
            return admitted
        raise pickle.UnpicklingError(f"it names {f'{module}.{name}'!r}")


def to_npy(file: File) -> File:
    """From a pickled array, or a list of frames."""
    converted = io.BytesIO()
    try:
        content = _Unpickler(io.BytesIO(file.read())).load()
        frames = content if isinstance(content, list) else [content]
        if not all(isinstance(frame, _Array | np.ndarray) for frame in frames):
            raise pickle.UnpicklingError(f"it holds a {type(content).__name__}")
        np.save(converted, np.asarray(content), allow_pickle=False)
    except Exception as error:  # Unpickling raises a dozen types for a damaged file.
        raise Unusable(
            "bad_array", f"{file.name!r} is not a pickled NumPy array of numbers: {error}."
        ) from error
    return File.of(file.name, converted.getvalue())
