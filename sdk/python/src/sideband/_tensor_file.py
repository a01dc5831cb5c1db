"""One NumPy array as a safetensors file, as the Rust SDK has it. Only this module needs `sideband[tensors]`."""

import json
from pathlib import Path
from typing import Any

from .errors import SidebandError
from .references import Handle

try:
    import numpy as np
    import safetensors.numpy
    from numpy.typing import NDArray
except ImportError as error:
    raise ImportError("tensors need NumPy and safetensors: pip install 'sideband[tensors]'") from error

_NAME = "tensor"
_MODEL = "model"
# NumPy knows the last three only once `ml_dtypes` is imported.
_NUMPY_NAMES = {
    "BOOL": "bool",
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "C64": "complex64",
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
}
_DTYPES = {name: dtype for dtype, name in _NUMPY_NAMES.items()}


class TensorFile:
    """An array that is ready to be written."""

    def __init__(self, array: NDArray[Any], model: str | None) -> None:
        # The package writes an array's memory as it lies, whatever its strides.
        self._array = np.asarray(array, order="C")
        if self._array.dtype.name not in _DTYPES:
            raise SidebandError("invalid", f"a tensor cannot hold {self._array.dtype}, only {', '.join(_DTYPES)}")
        self._model = model
        self._metadata = None if model is None else {_MODEL: model}

    @property
    def data_bytes(self) -> int:
        return self._array.nbytes

    def handle(self, reference: str) -> Handle:
        return Handle(reference, _DTYPES[self._array.dtype.name], list(self._array.shape), self._model)

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({_NAME: self._array}, self._metadata)

    def write(self, path: Path) -> None:
        try:
            safetensors.numpy.save_file({_NAME: self._array}, path, self._metadata)
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from None


def view(file: memoryview, reference: str) -> tuple[NDArray[Any], Handle]:
    """An array on the file's own memory, and what the file says of it. The package's readers all copy."""
    try:
        data_start = 8 + int.from_bytes(file[:8], "little")
        if data_start > len(file):
            raise ValueError("it has no header")
        header = json.loads(bytes(file[8:data_start]))
        model = (header.pop("__metadata__", None) or {}).get(_MODEL)
        if len(header) != 1:
            raise ValueError(f"it holds {len(header)}")
        [tensor] = header.values()
        array = np.frombuffer(file[data_start:], _numpy_dtype(tensor["dtype"])).reshape(tensor["shape"])
        if tensor["data_offsets"] != [0, array.nbytes] or tensor["shape"] != list(array.shape):
            raise ValueError("its header does not fit its data")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise SidebandError("invalid", f"{reference} is not one tensor in safetensors: {error}") from None
    return array, Handle(reference, tensor["dtype"], tensor["shape"], model)


def _numpy_dtype(dtype: str) -> np.dtype[Any]:
    if (name := _NUMPY_NAMES.get(dtype)) is None:
        raise SidebandError("unreadable", f"NumPy has no {dtype!r:.40}; `get` gives the file")
    try:
        return np.dtype(name).newbyteorder("<")
    except TypeError:
        raise SidebandError("unreadable", f"NumPy has no {dtype} of its own; import ml_dtypes first") from None
