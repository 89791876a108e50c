"""Sends a request until a broker answers it, through lost messages, restarts and failovers."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tunemq._errors import UnreachableError, error_from_reply
from tunemq._transport.connection import Connection, Keys
from tunemq._transport.wire import Fields, encode_request

TIMEOUT = 30.0
"""Seconds for which a call goes on when no broker answers."""

_POLL_INTERVAL = 0.1
# While it waits, a call sends `hello` this often. A leader that is merely slow answers that, and a
# dead broker or a standby does not.
_PROBE_AFTER = 1.0
# With no answer for this long, the next address is tried. The time doubles after each round, so
# that an overloaded broker gets its chance.
_FIRST_FAILOVER_AFTER = 2.0
_LONGEST_FAILOVER_AFTER = 8.0
# The request is sent again after this long, since the broker that answers `hello` may have started
# later and never received it.
_RESEND_AFTER = 10.0


def new_key() -> str:
    """Marks a request, so that the broker acts on it once however often it arrives."""
    return os.urandom(16).hex()


@dataclass
class _Request:
    number: int
    frame: bytes
    failover_after: float
    last_heard: float
    """When a broker last answered a `hello`, or else when the call began."""


class Session:
    """Talks to whichever of `addresses` leads. Threads may share it, and each gets a socket."""

    def __init__(self, addresses: list[str], keys: Keys | None, probes: bool = True) -> None:
        self.keys = keys
        self.timeout = TIMEOUT
        self.on_connection: Callable[[bool], None] = lambda connected: None
        self._addresses = addresses
        self._probes = probes
        self._leader = 0
        self._numbers = itertools.count(1)
        self._idle_connections: list[Connection] = []

    @property
    def address(self) -> str:
        """The address of the broker that answered last."""
        return self._addresses[self._leader]

    def call(self, kind: str, /, **fields: object) -> Fields:
        """Returns the reply to a request, or raises the error that the broker answers with."""
        number = next(self._numbers)
        failover_after = _FIRST_FAILOVER_AFTER if self._probes else _LONGEST_FAILOVER_AFTER
        request = _Request(
            number, encode_request(kind, number, fields), failover_after, time.monotonic()
        )
        broker_message, is_out = None, False
        for tries in itertools.count(1):
            reply = self._try_leader(request)
            error = reply.get("error") if reply else None
            if reply and (error is None or error["code"] != "unreachable"):
                break
            ends_round = tries % len(self._addresses) == 0
            if error:
                broker_message = error["message"]
                time.sleep(2 * _POLL_INTERVAL if ends_round else 0)
            if time.monotonic() - request.last_heard > self.timeout:
                raise UnreachableError(broker_message or self._describe_timeout())
            # To meet a standby on the way to the leader is no outage.
            if not is_out and (ends_round or not error):
                is_out = True
                self.on_connection(False)
            self._leader = (self._leader + 1) % len(self._addresses)
            if ends_round:
                request.failover_after = min(2 * request.failover_after, _LONGEST_FAILOVER_AFTER)
        if is_out:
            self.on_connection(True)
        assert reply is not None
        if error:
            raise error_from_reply(error)
        answer: Fields = reply["ok"]
        return answer

    def close(self) -> None:
        while self._idle_connections:
            self._idle_connections.pop().close()

    def _try_leader(self, request: _Request) -> Fields | None:
        connection = self._take_connection()
        reply = None
        try:
            reply = self._exchange(connection, request)
        finally:
            # Closing the socket discards a request that it has queued, which must not arrive later.
            if reply is None:
                connection.close()
            else:
                self._idle_connections.append(connection)
        return reply

    def _take_connection(self) -> Connection:
        while True:
            try:
                connection = self._idle_connections.pop()
            except IndexError:
                return Connection(self.address, self.keys)
            if connection.owner_pid == os.getpid() and connection.address == self.address:
                return connection
            connection.close()

    def _exchange(self, connection: Connection, request: _Request) -> Fields | None:
        """None if this broker is absent or has gone silent."""
        opened = time.monotonic()
        while not connection.send(request.frame, _POLL_INTERVAL):
            if time.monotonic() - opened > _FIRST_FAILOVER_AFTER:
                return None
        first_sent = sent = probed = time.monotonic()
        while True:
            if reply := connection.receive(_POLL_INTERVAL):
                if reply.get("id") == request.number:
                    return reply
                if "ok" in reply:
                    request.last_heard = time.monotonic()
            now = time.monotonic()
            if now - max(request.last_heard, first_sent) > request.failover_after:
                return None
            if self._probes and now - probed > _PROBE_AFTER:
                connection.send(encode_request("hello", next(self._numbers), {}))
                probed = now
            if now - sent > max(_RESEND_AFTER, sent - first_sent) and connection.send(
                request.frame
            ):
                sent = now

    def _describe_timeout(self) -> str:
        key = "is the broker's" if self.keys else "is given, if the broker needs one"
        return (
            f"no broker answered at {' or '.join(self._addresses)} within {self.timeout:g}s; "
            f"check the address, that the broker and its Redis are up, and that the key {key}"
        )


def blob_address(reached: str, hello: Mapping[str, str]) -> str:
    """Where the blob socket is, for a client that reached the broker at `reached`."""
    on_this_host = reached.startswith("ipc://")
    address = (on_this_host and hello["local_blobs"]) or hello["blobs"] or hello["local_blobs"]
    host = "127.0.0.1" if on_this_host else reached.removeprefix("tcp://").rpartition(":")[0]
    return address.replace("tcp://*:", f"tcp://{host}:")
