"""One ZeroMQ socket to one broker, and the CURVE keys that it logs in with."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

import zmq

from tunemq._errors import DeniedError, InvalidError
from tunemq._transport.wire import Fields, decode_message


class Keys(NamedTuple):
    public_key: str
    secret_key: str
    broker_key: str


def load_keys(path: str | os.PathLike[str] | None) -> Keys | None:
    if path is None:
        return None
    try:
        with open(path, "rb") as file:
            fields = json.load(file)
        return Keys(*(fields[name] for name in Keys._fields))
    except OSError as error:
        raise InvalidError(f"cannot read the key file {path}: {error.strerror}") from None
    except (KeyError, TypeError, ValueError):
        raise InvalidError(f"{path} is not a client's key; `tunemq keygen` writes one") from None


def split_addresses(addresses: str) -> list[str]:
    """Splits a list such as `a:7700, tcp://b:7700`, and gives each address its scheme."""
    words = addresses.replace(",", " ").split()
    if not words:
        raise InvalidError("the broker's address is empty; write it as tcp://HOST:PORT")
    return [word if "://" in word else f"tcp://{word}" for word in words]


class Connection:
    def __init__(self, address: str, keys: Keys | None) -> None:
        self.address = address
        self.owner_pid = os.getpid()
        self._socket = socket = zmq.Context.instance().socket(zmq.DEALER)
        self._denials: zmq.Socket[bytes] | None = None
        socket.linger = 0
        # Queue nothing while the broker is down. It would be out of date when it arrived.
        socket.immediate = True
        socket.reconnect_ivl, socket.reconnect_ivl_max = 10, 500
        socket.ipv6 = "[" in address
        try:
            if keys and not address.startswith("ipc://"):
                socket.curve_publickey = keys.public_key.encode()
                socket.curve_secretkey = keys.secret_key.encode()
                socket.curve_serverkey = keys.broker_key.encode()
                self._denials = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
            socket.connect(address)
        except zmq.ZMQError as error:
            self.close()
            raise InvalidError(
                f"cannot connect to {address} ({error.strerror}); "
                "an address is tcp://HOST:PORT or ipc://PATH, and a key is from `tunemq keygen`"
            ) from None

    def send(self, frame: bytes, wait: float = 0) -> bool:
        """False while there is no broker at the other end."""
        self._check_admitted()
        self._socket.poll(round(wait * 1000), zmq.POLLOUT)
        try:
            self._socket.send(frame, zmq.NOBLOCK)
        except zmq.Again:
            return False
        return True

    def receive(self, wait: float) -> Fields | None:
        return (
            decode_message(self._socket.recv()) if self._socket.poll(round(wait * 1000)) else None
        )

    def close(self) -> None:
        # A forked child must not close the sockets of its parent.
        if self.owner_pid != os.getpid() or self._socket.closed:
            return
        if self._denials is not None:
            self._socket.disable_monitor()
            self._denials.close(0)
        self._socket.close()

    def _check_admitted(self) -> None:
        if self._denials is not None and self._denials.poll(0):
            self._denials.recv_multipart()
            raise DeniedError(
                f"the broker at {self.address} does not admit this key; "
                "add it with `tunemq keygen --client NAME`, in the broker's folder of keys"
            )
