"""Requests and replies, across lost messages, restarts and failovers. Threads may share one."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tunemq._connection import Connection, Keys
from tunemq._errors import UnreachableError, refusal
from tunemq._wire import Fields, seal

PATIENCE = 30.0
"""Seconds for which a call goes on when no broker answers."""

_SLICE = 0.1
# A `hello` after this much silence tells a slow request from a dead broker or a standby.
_PROBE_AFTER = 1.0
# The silence after which the next address is tried. It doubles, for an overloaded broker's sake.
_FIRST_SILENCE = 2.0
_LONGEST_SILENCE = 8.0
# The broker that answers the probes may have started after the request was sent.
_RESEND_AFTER = 10.0


def new_key() -> str:
    """Marks a request, so that the broker acts on it once however often it arrives."""
    return os.urandom(16).hex()


@dataclass
class _Request:
    number: int
    frame: bytes
    silence: float
    heard: float
    """When a broker last showed that it serves."""


class Session:
    def __init__(self, addresses: list[str], keys: Keys | None, probes: bool = True) -> None:
        self.keys = keys
        self.patience = PATIENCE
        self.on_connection: Callable[[bool], None] = lambda connected: None
        self._addresses = addresses
        self._probes = probes
        self._leader = 0
        self._numbers = itertools.count(1)
        self._idle: list[Connection] = []

    @property
    def address(self) -> str:
        """Of the broker that answered last."""
        return self._addresses[self._leader]

    def call(self, kind: str, /, **fields: object) -> Fields:
        """The reply to a request. A refusal is raised."""
        number = next(self._numbers)
        silence = _FIRST_SILENCE if self._probes else _LONGEST_SILENCE
        request = _Request(number, seal(kind, number, fields), silence, time.monotonic())
        excuse = None
        for tries in itertools.count(1):
            reply = self._try(request)
            error = reply.get("error") if reply else None
            if reply and (error is None or error["code"] != "unreachable"):
                break
            if error:
                excuse = error["message"]
                time.sleep(2 * _SLICE)
            if time.monotonic() - request.heard > self.patience:
                raise UnreachableError(excuse or self._describe_silence())
            if tries == 1:
                self.on_connection(False)
            self._leader = (self._leader + 1) % len(self._addresses)
            if tries % len(self._addresses) == 0:
                request.silence = min(2 * request.silence, _LONGEST_SILENCE)
        if tries > 1:
            self.on_connection(True)
        assert reply is not None
        if error:
            raise refusal(error)
        answer: Fields = reply["ok"]
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _try(self, request: _Request) -> Fields | None:
        connection = self._take_connection()
        reply = None
        try:
            reply = self._exchange(connection, request)
        finally:
            # A call that fails takes its connection with it, so that nothing of it is sent later.
            if reply is None:
                connection.close()
            else:
                self._idle.append(connection)
        return reply

    def _take_connection(self) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return Connection(self.address, self.keys)
            if connection.owner == os.getpid() and connection.address == self.address:
                return connection
            connection.close()

    def _exchange(self, connection: Connection, request: _Request) -> Fields | None:
        """None if this broker is absent or has gone silent."""
        opened = time.monotonic()
        while not connection.send(request.frame, _SLICE):
            if time.monotonic() - opened > _FIRST_SILENCE:
                return None
        first_sent = sent = probed = time.monotonic()
        while True:
            if reply := connection.receive(_SLICE):
                if reply.get("id") == request.number:
                    return reply
                if "ok" in reply:
                    request.heard = time.monotonic()
            now = time.monotonic()
            if now - max(request.heard, first_sent) > request.silence:
                return None
            if self._probes and now - probed > _PROBE_AFTER:
                connection.send(seal("hello", next(self._numbers), {}))
                probed = now
            if now - sent > max(_RESEND_AFTER, sent - first_sent) and connection.send(
                request.frame
            ):
                sent = now

    def _describe_silence(self) -> str:
        key = "is the broker's" if self.keys else "is given, if the broker needs one"
        return (
            f"no broker answered at {' or '.join(self._addresses)} within {self.patience:g}s; "
            f"check the address, that the broker and its Redis are up, and that the key {key}"
        )


def blob_address(reached: str, hello: Mapping[str, str]) -> str:
    """Where the blob socket is, for a client that reached the broker at `reached`."""
    on_this_host = reached.startswith("ipc://")
    address = (on_this_host and hello["local_blobs"]) or hello["blobs"] or hello["local_blobs"]
    host = "127.0.0.1" if on_this_host else reached.removeprefix("tcp://").rpartition(":")[0]
    return address.replace("tcp://*:", f"tcp://{host}:")
