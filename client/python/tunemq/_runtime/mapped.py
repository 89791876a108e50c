"""The trial's side of `tunemq.map`: it calls the function on one item, and sends the result."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cloudpickle

from tunemq._trial import set_attrs

INDEX_PARAMETER = "item"
RESULT_ATTRIBUTE = "tunemq.result"
# A pickle up to this size travels in the trial's record, which saves storing and fetching a file.
_LARGEST_IN_RECORD = 16 << 10


def call_on_item(
    params: Mapping[str, int], function: Callable[[Any], object], items: Sequence[object]
) -> bytes | None:
    result = function(items[params[INDEX_PARAMETER]])
    try:
        pickled: bytes = cloudpickle.dumps(result)
    except Exception as error:
        raise TypeError(f"what the function returned cannot be pickled: {error}") from None
    if len(pickled) > _LARGEST_IN_RECORD:
        return pickled
    set_attrs({RESULT_ATTRIBUTE: base64.b64encode(pickled).decode()})
    return None
