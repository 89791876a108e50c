"""Uploads and downloads files, and reads logs, over the broker's blob socket."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Iterator, Sequence
from typing import IO

from tunemq._errors import NotFoundError, TunemqError, UnreachableError
from tunemq._transport.session import Session, blob_address, new_key
from tunemq._transport.wire import Fields

_CHUNK_BYTES = 1 << 20
_KEYS_PER_REQUEST = 1000
_TRIES = 4


class BlobClient:
    def __init__(self, broker: Session) -> None:
        self._broker = broker
        self._session: Session | None = None

    def upload(self, file: IO[bytes]) -> Fields:
        """Stores a file under its hash, unless it is there already. Returns the reference."""
        digest = hashlib.sha256()
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
        size, sha256 = file.tell(), digest.hexdigest()
        key, upload_id, offset = f"shared/{sha256}", new_key(), 0
        stored = self._call("blob_find", key=key)["found"]
        while not stored:
            file.seek(offset)
            data = file.read(_CHUNK_BYTES)
            last = {"sha256": sha256} if offset + len(data) == size else {}
            reply = self._call(
                "blob_put", upload=upload_id, key=key, offset=offset, data=data, **last
            )
            stored, offset = reply["stored"], reply["received"]
        return {"key": key, "size": size, "sha256": sha256}

    def download(self, blob: Fields) -> Iterator[bytes]:
        """Yields a blob in chunks, and checks its hash after the last one."""
        digest, offset = hashlib.sha256(), 0
        while offset < blob["size"]:
            if not (data := self._call("blob_get", key=blob["key"], offset=offset)["data"]):
                break
            digest.update(data)
            offset += len(data)
            yield data
        if digest.hexdigest() != blob["sha256"]:
            raise TunemqError(f"the blob {blob['key']} is damaged in the broker's store")

    def read_log(self, key: str) -> str:
        return _join_log(self._with_later_pieces(key, []))

    def read_logs(self, keys: Sequence[str]) -> Iterator[str]:
        """Yields each of these logs. Small ones come many to a request."""
        done = 0
        while done < len(keys):
            logs = self._call("log_read_many", keys=keys[done : done + _KEYS_PER_REQUEST])["logs"]
            for log in logs:
                pieces = log["pieces"]
                yield _join_log(
                    self._with_later_pieces(keys[done], pieces) if log["more"] else pieces
                )
                done += 1

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
        self._session = None

    def _with_later_pieces(self, key: str, pieces: list[Fields]) -> list[Fields]:
        with contextlib.suppress(NotFoundError):  # It has printed nothing.
            while True:
                offset = pieces[-1]["offset"] + len(pieces[-1]["data"]) if pieces else 0
                if not (piece := self._call("log_read", key=key, offset=offset))["data"]:
                    break
                pieces.append(piece)
        return pieces

    def _call(self, kind: str, /, **fields: object) -> Fields:
        """Sends one request. A failover moves the blob socket, so each retry asks where it is."""
        for tries_left in reversed(range(_TRIES)):
            if self._session is None:
                hello = self._broker.call("hello")
                address = blob_address(self._broker.address, hello)
                self._session = Session([address], self._broker.keys, probes=False)
                self._session.timeout /= _TRIES
            try:
                return self._session.call(kind, **fields)
            except UnreachableError as error:
                self.close()
                if not tries_left:
                    raise UnreachableError(
                        f"cannot use the broker's blob socket: {error}. If a firewall or a "
                        "container is in between, give the broker a fixed --blob-port and open it"
                    ) from None
        raise AssertionError("the last try returns or raises")


def _join_log(pieces: Sequence[Fields]) -> str:
    parts, offset = [], 0
    for piece in pieces:
        if dropped := piece["offset"] - offset:
            parts.append(f"\n[tunemq: {dropped} bytes dropped here]\n".encode())
        parts.append(piece["data"])
        offset = piece["offset"] + len(piece["data"])
    return b"".join(parts).decode(errors="replace")
