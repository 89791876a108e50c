"""The connection over which a trial's process reaches the program that called `optimize`.

Each side proves that it knows a random key before anything is unpickled. Trials get the key and the
addresses in a variable of their environment, which readers of the experiment do not see.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import socket
import threading
from collections.abc import Callable
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from typing import Any

import cloudpickle

from tunemq._errors import SetupError
from tunemq._runtime.unpickling import Unpickler

VARIABLE = "TUNEMQ_OPTUNA_CALLER"
HOST_VARIABLE = "TUNEMQ_OPTUNA_HOST"
_SECONDS_TO_CONNECT = 5.0


def send(connection: Connection, message: object) -> None:
    connection.send_bytes(cloudpickle.dumps(message))


def load(pickled: bytes) -> Any:
    return Unpickler(io.BytesIO(pickled)).load()


class Listener:
    """Hands each trial's connection to `on_trial`, with the number of its trial in tunemq."""

    def __init__(self, broker: str | None, on_trial: Callable[[int, Connection], None]) -> None:
        self._key = os.urandom(32)
        self._on_trial = on_trial
        self._socket = socket.create_server((_own_address(broker), 0))
        threading.Thread(target=self._accept_all, daemon=True).start()

    @property
    def variables(self) -> dict[str, str]:
        return {VARIABLE: json.dumps([*self._socket.getsockname(), self._key.hex()])}

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)  # This wakes the thread in `accept`.
        self._socket.close()

    def _accept_all(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                peer = self._socket.accept()[0]
                threading.Thread(target=self._greet, args=[peer], daemon=True).start()

    def _greet(self, peer: socket.socket) -> None:
        connection = _as_connection(peer)
        try:
            deliver_challenge(connection, self._key)
            answer_challenge(connection, self._key)
            number = load(connection.recv_bytes())
        except (AuthenticationError, EOFError, OSError):
            connection.close()
        else:
            self._on_trial(number, connection)


def connect(number: int) -> Connection:
    if VARIABLE not in os.environ:
        raise SetupError("this trial runs only while its program is in study.optimize")
    host, port, key = json.loads(os.environ[VARIABLE])
    try:
        connection = _as_connection(socket.create_connection((host, port), _SECONDS_TO_CONNECT))
        answer_challenge(connection, bytes.fromhex(key))
        deliver_challenge(connection, bytes.fromhex(key))
    except (AuthenticationError, EOFError, OSError) as error:
        raise SetupError(
            f"the trial cannot reach the program that called study.optimize, at {host}:{port} "
            f"({error}). That program must still run, and if agents know its machine by another "
            f"address, give it that one in {HOST_VARIABLE}"
        ) from None
    send(connection, number)
    return connection


def _as_connection(peer: socket.socket) -> Connection:
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    peer.setblocking(True)
    return Connection(peer.detach())


def _own_address(broker: str | None) -> str:
    """The address of this machine on the network that leads to the broker."""
    first = (broker or "").partition(",")[0].strip()
    if broker is not None and (stated := os.environ.get(HOST_VARIABLE)):
        return stated
    if not first or first.startswith("ipc://"):
        return "127.0.0.1"
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        # Connecting a datagram socket sends nothing. It only picks the route.
        probe.connect((first.removeprefix("tcp://").partition(":")[0], 1))
        return str(probe.getsockname()[0])
