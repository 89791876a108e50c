"""Takes arrays, data frames and tensors apart for hashing. Nothing here imports their libraries.

Their pickles will not do, since those depend on how the numbers happen to lie in memory.
"""

from __future__ import annotations

import hashlib
import sys
from typing import Any

# An array that is not contiguous is copied for hashing, this many elements at a time.
_ELEMENTS_AT_ONCE = 1 << 20


def array_parts(thing: Any) -> list[object] | None:
    """Simpler values that are equal where the content is. None for any other kind of object."""
    numpy, pandas, torch = map(sys.modules.get, ("numpy", "pandas", "torch"))
    if numpy and type(thing) in (numpy.ndarray, numpy.memmap, numpy.recarray):
        return [str(thing.dtype), thing.shape, _elements(numpy, numpy.asarray(thing))]
    if pandas and isinstance(thing, pandas.DataFrame):
        columns = [_column(pandas, column) for _, column in thing.items()]
        return [thing.columns, thing.index, columns]
    if pandas and isinstance(thing, pandas.Series):
        return [thing.name, thing.index, _column(pandas, thing)]
    if pandas and isinstance(thing, pandas.Index):
        return [list(thing.names), _column(pandas, thing)]
    if torch and isinstance(thing, torch.Tensor):
        flat = thing.detach().cpu().to_dense().contiguous().reshape(-1)
        return [str(thing.dtype), tuple(thing.shape), flat.view(torch.uint8).numpy()]
    return None


def _elements(numpy: Any, array: Any) -> object:
    if array.dtype.names:  # The bytes between its fields are arbitrary.
        return [array[name] for name in array.dtype.names]
    if array.dtype.hasobject:
        return array.ravel().tolist()
    digest = hashlib.sha256()
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    for start in range(0, array.size, _ELEMENTS_AT_ONCE):
        digest.update(flat[start : start + _ELEMENTS_AT_ONCE].view(numpy.uint8))
    return digest.digest()


def _column(pandas: Any, values: Any) -> object:
    if str(values.dtype) == "object":
        return values.tolist()
    return str(values.dtype), pandas.util.hash_pandas_object(values, index=False).to_numpy()
