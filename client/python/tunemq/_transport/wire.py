"""Encodes requests and decodes replies. Each is one MessagePack map; see docs/protocol.md."""

from __future__ import annotations

import datetime
import json
import os
from collections.abc import Mapping
from typing import Any

import msgpack

from tunemq._errors import InvalidError, TunemqError

VERSION = 1
MOST_BYTES = 16 << 20

Fields = dict[str, Any]


def _to_plain_data(value: Any) -> object:
    """Converts what users write in a spec, and neither MessagePack nor JSON knows."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    # The message leaves out the value, which may be a token in `env`.
    raise InvalidError(
        f"a {type(value).__name__} cannot be sent: use numbers, text, lists and dicts"
    )


_JSON_ENCODER = json.JSONEncoder(default=_to_plain_data, ensure_ascii=False)


def to_json(value: object) -> str:
    """Raises `InvalidError` for a value that a request could not hold either."""
    return _JSON_ENCODER.encode(value)


def encode_request(kind: str, number: int, fields: Mapping[str, object]) -> bytes:
    try:
        frame: bytes = msgpack.packb(
            {**fields, "v": VERSION, "id": number, "type": kind}, default=_to_plain_data
        )
    except UnicodeEncodeError as error:
        raise InvalidError(f"{error.object!r:.80} cannot be sent: it is not valid text") from None
    if len(frame) > MOST_BYTES:
        raise InvalidError("the request is larger than 16MiB; send it in parts")
    return frame


def decode_message(frame: bytes) -> Fields:
    message: Fields = msgpack.unpackb(frame, unicode_errors="replace")
    if message.get("v") != VERSION:
        raise TunemqError(
            f"the broker speaks wire format {message.get('v')}, and this package {VERSION}; "
            "install the same version of tunemq on both sides"
        )
    return message
