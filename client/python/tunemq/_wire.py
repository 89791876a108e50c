"""The envelope of a message: one MessagePack map. See docs/protocol.md."""

from __future__ import annotations

import datetime
import os
from collections.abc import Mapping
from typing import Any

import msgpack

from tunemq._errors import InvalidError, TunemqError

VERSION = 1
MOST_BYTES = 16 << 20

Fields = dict[str, Any]


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InvalidError(f"{value!r:.80} cannot be sent: use numbers, text, lists and dicts")


def seal(kind: str, number: int, fields: Mapping[str, object]) -> bytes:
    try:
        frame: bytes = msgpack.packb(
            {**fields, "v": VERSION, "id": number, "type": kind}, default=_plain
        )
    except UnicodeEncodeError as error:
        raise InvalidError(f"{error.object!r:.80} cannot be sent: it is not valid text") from None
    if len(frame) > MOST_BYTES:
        raise InvalidError("the request is larger than 16MiB; send it in parts")
    return frame


def unseal(frame: bytes) -> Fields:
    message: Fields = msgpack.unpackb(frame, unicode_errors="replace")
    if message.get("v") != VERSION:
        raise TunemqError(
            f"the broker speaks wire format {message.get('v')}, and this package {VERSION}; "
            "install the same version of tunemq on both sides"
        )
    return message
