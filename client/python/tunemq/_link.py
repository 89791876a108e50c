"""Says where an experiment's broker is, and opens sessions with it.

That is either a fleet's address or a state folder. A folder's broker is started when it is needed.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import shlex
import threading
from collections.abc import Iterator
from pathlib import Path

from tunemq._errors import InvalidError, NotFoundError
from tunemq._transport.blobs import BlobClient
from tunemq._transport.connection import load_keys, split_addresses
from tunemq._transport.program import LocalProcess, name_in_shell
from tunemq._transport.session import Session

AnyPath = str | os.PathLike[str]

DEFAULT_FOLDER = ".tunemq"
# A local broker stays up this long after a read, so that a loop over trials starts it only once.
_LINGER_SECONDS = 2.0


def holds_experiments(folder: AnyPath) -> bool:
    return Path(folder, "redis").is_dir()


class Link:
    def __init__(self, broker: str | None, folder: AnyPath | None, key: AnyPath | None) -> None:
        if broker is not None and folder is not None:
            raise InvalidError("give broker or dir, not both")
        if broker is None and folder is None:
            broker = os.environ.get("TUNEMQ_BROKER") or None
        self.broker = broker
        self.folder = Path(folder or DEFAULT_FOLDER).expanduser().absolute()
        key = key or os.environ.get("TUNEMQ_KEY") or None
        self._key = os.path.abspath(key) if key and broker is not None else None
        self._lock = threading.RLock()
        self._open_sessions = 0
        self._local: LocalProcess | None = None
        self._session: Session | None = None
        self._timer: threading.Timer | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Link, (self.broker, self.folder if self.is_local else None, self._key)

    @property
    def is_local(self) -> bool:
        return self.broker is None

    @property
    def flags(self) -> list[str]:
        """The flags with which the `tunemq` program reaches the same broker."""
        if self.is_local:
            return ["--dir", str(self.folder)]
        return ["--broker", str(self.broker), *(["--key", self._key] if self._key else [])]

    def exact_command(self, *words: object) -> str:
        """A command that works from any folder, also if the program is not on PATH."""
        return shlex.join([name_in_shell(), *map(str, words), *self.flags])

    def short_command(self, *words: object) -> str:
        """A command for the user to type, without the flags that are the default."""
        plain = self.is_local and self.folder == Path(DEFAULT_FOLDER).absolute()
        return shlex.join(["tunemq", *map(str, words), *([] if plain else self.flags)])

    @contextlib.contextmanager
    def session(self, create: bool = False, linger: bool = False) -> Iterator[Session]:
        """Sessions may nest. A local broker ends with the outermost one.

        With `linger`, it ends a moment later. With `create`, a missing state folder is made.
        """
        with self._lock:
            if self._timer is not None:
                self._timer.cancel()
            if self._session is None:
                self._session = self._open(create)
            session = self._session
            self._open_sessions += 1
        try:
            yield session
        finally:
            with self._lock:
                self._open_sessions -= 1
                if self._open_sessions == 0 and linger:
                    self._timer = threading.Timer(_LINGER_SECONDS, self._close_if_unused)
                    self._timer.daemon = True
                    self._timer.start()
                else:
                    self._close_if_unused()

    @contextlib.contextmanager
    def blobs(self) -> Iterator[BlobClient]:
        with self.session(linger=True) as session, contextlib.closing(BlobClient(session)) as blobs:
            yield blobs

    def _open(self, create: bool) -> Session:
        if self.broker is not None:
            return Session(split_addresses(self.broker), load_keys(self._key))
        if not create and not holds_experiments(self.folder):
            raise NotFoundError(
                f"there are no experiments in {self.folder}; name their folder with dir=, "
                "or their broker with broker="
            )
        self._local = LocalProcess(self.folder)
        atexit.register(self._close)
        return Session([self._local.address], None)

    def _close_if_unused(self) -> None:
        with self._lock:
            if self._open_sessions == 0:
                self._close()

    def _close(self) -> None:
        atexit.unregister(self._close)
        session, self._session = self._session, None
        local, self._local = self._local, None
        if session is not None:
            session.close()
        if local is not None:
            local.close()
